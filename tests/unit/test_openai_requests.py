"""What stock clients send, and what then reaches the provider."""

import json
from dataclasses import replace
from datetime import timedelta

import pydantic
import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

import scenecall
from scenecall.calls import composing
from scenecall.contract.options import build_request
from scenecall.ledger import attempts, client_retries, tables
from scenecall.server.openai_api import responses
from scenecall.server.openai_api.chat_request import ChatRequest
from scenecall.server.openai_api.responses_request import ResponsesRequest
from scenecall.server.problems import UnsupportedParameter
from scenecall.testing import Reply
from tests.ledger import hash_key

USER = {"role": "user", "content": "你好"}
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("look", "refund")]


@pytest.fixture
def appending(calls, simulator):
    calls.configure({"base_url": simulator.url("openai")}, scene={"caller_system": "append"})
    return calls


async def answer_to(calls, request):
    options = request.options(calls.context.project.scene("ask"))
    return await calls.attempt(await calls.plan(values={}, **options))


def test_each_parameter_of_the_stock_client_is_taken_or_refused_on_purpose():
    refused = {"audio", "function_call", "functions", "moderation", "web_search_options"}
    known = {*ChatRequest.model_fields, *ChatRequest.NEUTRAL, *refused}

    assert CompletionCreateParamsStreaming.__annotations__.keys() <= known


async def test_what_changes_the_answer_reaches_the_provider(appending, simulator):
    passed = {
        "seed": 0,
        "frequency_penalty": 0.5,
        "presence_penalty": -1,
        "parallel_tool_calls": False,
    }
    hints = {"prompt_cache_key": "k", "store": True, "service_tier": "auto", "n": 1}
    messages = [{"role": "developer", "content": "Be kind."}, USER | {"name": "小王"}]
    request = ChatRequest(
        model="ask", messages=messages, tools=TOOLS, safety_identifier="u", **passed, **hints
    )
    simulator.script(Reply(tool_calls=[("look", {}), ("refund", {})]), kind="openai")

    answer = await answer_to(appending, request)

    body = simulator.requests[0].body
    assert passed.items() <= body.items() and not hints.keys() & body.keys()
    assert body["messages"] == [{"role": "system", "content": "Be kind."}, messages[1]]
    assert [call.name for call in answer.tool_calls] == ["look"]
    (row,) = await appending.database.read(attempts.of_call, answer.call_id)
    assert row.user_id == "u"


async def test_a_callers_system_text_is_erasable_and_is_sent_once(appending, simulator):
    messages = [{"role": "system", "content": "The user is 小王."}]
    first = await appending.attempt(await appending.plan(messages=messages, instructions="Rhyme."))
    await appending.attempt(await appending.plan(messages=messages, conversation=first.call_id))

    systems = [request.body["messages"][0]["content"] for request in simulator.requests]
    assert systems == ["Rhyme.\n\nThe user is 小王.", "The user is 小王."]
    prefixes = await appending.database.read(lambda tx: tx.execute(tables.prefixes.select()).all())
    assert [row.content for row in prefixes] == [""]


@pytest.mark.parametrize(
    "options", [{"instructions": "x"}, {"messages": [{"role": "system", "content": "x"}]}]
)
async def test_a_worker_refuses_a_system_message_by_default(calls, options):
    with pytest.raises(scenecall.InvalidInput, match="caller_system: append"):
        await calls.plan(**options)


async def test_a_responses_history_becomes_chat_messages(appending, simulator):
    call = {"type": "function_call", "name": "look", "arguments": "{}", "id": "fc_1"}
    said = {"role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]}
    results = [{"type": "function_call_output", "call_id": n, "output": "found"} for n in "ab"]
    calls = [call | {"call_id": n} for n in "ab"]
    items = [USER, {"type": "reasoning", "summary": []}, calls[0], said, calls[1], *results]
    tools = [{"type": "function", **tool["function"], "parameters": None} for tool in TOOLS]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"name": "look"}]}

    await answer_to(
        appending, ResponsesRequest(model="ask", input=items, tools=tools, tool_choice=choice)
    )

    body = simulator.requests[0].body
    assert [m["content"] for m in body["messages"]] == ["你好", "Looking.", "found", "found"]
    assert [call["id"] for call in body["messages"][1]["tool_calls"]] == ["a", "b"]
    assert body["tools"] == TOOLS[:1]


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        (ResponsesRequest, {"tools": [{"type": "web_search"}]}, "web_search"),
        (ResponsesRequest, {"tool_choice": {"type": "file_search"}}, "file_search"),
        (ResponsesRequest, {"instructions": "x"}, "caller_system"),
        (ResponsesRequest, {"input": [USER | {"content": [{"type": "input_file"}]}]}, "input_file"),
        (ResponsesRequest, {"input": [{"type": "computer_call_output"}]}, "computer_call_output"),
        (ResponsesRequest, {"input": [{"id": "msg_1"}]}, "previous_response_id"),
        (ResponsesRequest, {"reasoning": {"effort": "high"}}, "thinking"),
        (ResponsesRequest, {"background": True}, "background"),
        (ChatRequest, {"messages": [USER | {"role": "system"}]}, "caller_system"),
        (ChatRequest, {"tools": [{"type": "custom"}]}, "custom"),
        (ChatRequest, {"reasoning_effort": "high"}, "thinking"),
        (ChatRequest, {"logit_bias": {"1": 100}}, "logit_bias"),
        (ChatRequest, {"verbosity": "low"}, "verbosity"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(calls, kind, body, words):
    with pytest.raises((UnsupportedParameter, pydantic.ValidationError), match=words):
        kind(model="ask", **body).options(calls.context.project.scene("ask"))


async def test_a_formats_description_reaches_the_model(appending, simulator):
    named = {"name": "n", "description": "In 简体.", "schema": {"type": "object"}}
    wanted = {"type": "json_schema", "json_schema": named}

    await answer_to(appending, ChatRequest(model="ask", messages=[USER], response_format=wanted))

    assert "In 简体." in json.dumps(simulator.requests[0].body, ensure_ascii=False)


def format_of(name):
    return {"format": {"type": "json_schema", "schema": {"type": "object", "title": name}}}


async def continued(calls, simulator, first, then, *more):
    """Answer a tool call through previous_response_id, and return the provider's request."""
    simulator.script(Reply(tool_calls=[("look", {})]), Reply("{}"), kind="openai")
    tools = [{"type": "function", "name": "look"}]
    asked = await answer_to(calls, ResponsesRequest(model="ask", input="?", tools=tools, **first))
    output = {"type": "function_call_output", "call_id": asked.tool_calls[0].id, "output": "ok"}
    previous = f"resp_{asked.call_id}"
    request = ResponsesRequest(
        model="ask", input=[output, *more], previous_response_id=previous, **then
    )
    await answer_to(calls, request)
    return simulator.requests[-1].body


async def test_a_handoff_leaves_the_tools_and_instructions_behind(appending, simulator):
    body = await continued(appending, simulator, {"instructions": "Rhyme."}, {})

    assert body["tool_choice"] == "none" and "Rhyme." not in str(body)


@pytest.mark.parametrize("first", [{}, {"text": format_of("Old")}])
async def test_the_model_reads_a_schema_that_comes_with_tool_results(appending, simulator, first):
    body = await continued(appending, simulator, first, {"text": format_of("New")})

    system = body["messages"][0]["content"]
    assert "New" in system and "Old" not in system


async def test_a_question_after_tool_results_starts_a_new_turn(appending, simulator):
    body = await continued(appending, simulator, {"text": format_of("Old")}, {}, USER)

    assert [m["role"] for m in body["messages"]] == ["user", "assistant", "tool", "user"]


async def test_an_agent_may_speak_before_it_calls_a_tool(appending, simulator):
    call = {"id": "a", "function": {"name": "look", "arguments": "{}"}}
    messages = [
        USER,
        {"role": "assistant", "content": "My plan."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "found"},
    ]

    await answer_to(appending, ChatRequest(model="ask", messages=messages))

    sent = simulator.requests[0].body["messages"]
    assert [m["content"] for m in sent] == ["你好", "My plan.", "", "found"]


async def test_a_question_keeps_its_images_detail_and_its_texts_apart(calls):
    image = {"type": "image_url", "image_url": {"url": "https://a.test/b.png", "detail": "low"}}
    parts = [{"type": "text", "text": "1"}, image, {"type": "text", "text": "2"}]
    options = {"chat": True, "messages": [USER | {"content": parts}]}
    request = build_request("ask", None, None, options)

    content = composing.new_turn(calls.context.project.scene("ask"), request, [], "strict")

    assert [m["content"] for m in content.turn] == ["1\n2", [image]]


@pytest.mark.parametrize("value", ["NaN", "[" * 99 + "]" * 99])
async def test_what_a_response_could_not_repeat_is_refused_before_the_call(calls, value):
    request = ResponsesRequest(model="ask", tools=[{"name": "a", "other": json.loads(value)}])

    with pytest.raises(scenecall.InvalidInput, match="JSON"):
        await responses.respond(request, service=calls.context, caller=None, allowed=None)


async def test_each_retry_finds_its_own_first_try_while_that_is_recent(calls):
    async def key(retries, body="same"):
        return await calls.database.write(client_retries.key_for, body, retries, hash_key, 600)

    first, second = await key(0), await key(0)
    assert first != second and {await key(1), await key(1)} == {first, second}
    assert await key(1, "another") not in (first, second)

    await calls.attempt(await calls.plan(key=second))
    assert [await key(2), await key(2)] == [first, second]  # The one still running comes first.
    calls.now += client_retries.AFTER_THE_ANSWER + timedelta(seconds=1)
    assert await key(3) == first and await key(3) not in (first, second)


async def test_a_worker_sends_nothing_for_a_plan_with_an_option_that_it_lacks(calls, simulator):
    plan = replace(await calls.plan(), options={"of_a_later_release": 1})

    with pytest.raises(scenecall.Unavailable, match="of_a_later_release"):
        await calls.attempt(plan)

    assert not simulator.requests


async def test_a_stock_clients_run_stays_on_one_side_of_a_canary(calls, tmp_path):
    (tmp_path / "prompts" / "ask.new.prompt").write_text("New: {{text}}")
    calls.configure(scene={"canary": {"variant": "new", "percent": 50}})

    async def variants(**options):
        keys = (f"{client_retries.KEY_PREFIX}{options}{number}" for number in range(12))
        return {(await calls.plan(key=key, **options)).variant for key in keys}

    assert (len(await variants(flow="run")), len(await variants())) == (1, 2)
