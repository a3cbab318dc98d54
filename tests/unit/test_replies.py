"""Replies as real servers give them, through the ledger and back into the next request."""

import json
from enum import Enum

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import RootModel

import scenecall
from scenecall.calls import chat_request
from scenecall.contract.results import build_result
from scenecall.ledger import attempts
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.chat.history import messages_for
from scenecall.providers.chat.streams import StreamReader
from scenecall.providers.faults import Fault
from scenecall.providers.kinds import PROFILES
from scenecall.providers.replies import WholeBodyReader
from scenecall.providers.routes import ProviderConfig, resolve_route
from scenecall.testing import Reply

OPENAI = PROFILES["openai"]
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
TOOLS = [{"name": "look", "parameters": {"type": "object"}}, {"name": "refund"}]
SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}


def completion(finish="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": USAGE}


def whole(finish="stop", **message):
    return read_completion(OPENAI, 200, {}, json.dumps(completion(finish, **message)).encode())


def stream(*choices, on_text=lambda _: None):
    reader = StreamReader(OPENAI, on_text)
    for choice in choices:
        reader.feed(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
    return reader.reply(200, {})


def streamed(finish="stop", **delta):
    return stream({"delta": delta}, {"delta": {}, "finish_reason": finish})


def tool_call(call_id="a", name="look", arguments="{}", **more):
    return {"id": call_id, "function": {"name": name, "arguments": arguments}, **more}


@pytest.mark.parametrize("read", [whole, streamed])
@pytest.mark.parametrize(
    ("reasons", "fault"),
    [
        (["stop", "STOP", "eos", "eos_token", "end_turn", "stop_sequence", "normal"], None),
        (["abort", "cancelled", "timeout", {"type": "abort"}, "some_new_word"], Fault.CUT),
        (["SAFETY", "content_filter", "recitation"], Fault.MODERATION),
        (["MALFORMED_FUNCTION_CALL"], Fault.GARBLED),
    ],
)
def test_only_a_known_ending_is_a_success(read, reasons, fault):
    assert {read(reason, content="The refund is").fault for reason in reasons} == {fault}


def test_the_output_cap_has_one_name_and_a_gateways_stop_does_not_hide_it():
    first, last = {"delta": {"content": "The"}, "finish_reason": "null"}, {"finish_reason": "stop"}

    assert stream(first, {"finish_reason": "MAX_TOKENS"}, last).finish_reason == "length"
    assert stream(first, {"finish_reason": "abort"}, last).fault is Fault.CUT
    assert stream(first).fault is Fault.CUT


@pytest.mark.parametrize("read", [whole, streamed])
@pytest.mark.parametrize(
    "thought",
    [
        {"type": "thinking", "thinking": "hm"},
        {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]},
        {"type": "reasoning", "text": "hm"},
    ],
)
def test_content_may_be_a_list_of_parts(read, thought):
    reply = read(content=[thought, {"type": "text", "text": "您"}, {"type": "text", "text": "好"}])

    assert (reply.fault, reply.text, reply.reasoning) == (None, "您好", "hm")


@pytest.mark.parametrize(
    "chunk",
    [
        {"error": {"code": "data_inspection_failed"}},
        {"code": "DataInspectionFailed", "message": "Output may be inappropriate."},
        {"choices": [{"error": {"code": "sensitive_words_detected"}, "finish_reason": "error"}]},
    ],
)
def test_an_error_inside_a_stream_has_its_own_code(chunk):
    reader = StreamReader(OPENAI, lambda _: None)
    for data in ({"choices": [{"delta": {"content": "The"}}], "usage": USAGE}, chunk):
        reader.feed(f"data: {json.dumps(data)}\n\n".encode())

    reply = reader.reply(200, {})

    assert (reply.fault, reply.usage.output_tokens) == (Fault.MODERATION, 5)


def test_an_emoji_may_be_split_between_chunks():
    halves = ({"delta": {"content": half}} for half in "\ud83d\ude00")
    passed = []

    reply = stream(*halves, {"finish_reason": "stop"}, on_text=passed.append)

    assert (reply.text, passed) == ("😀", ["😀"])


def test_a_streams_usage_may_be_in_its_choice():
    reply = stream({"delta": {"content": "hi"}, "finish_reason": "stop", "usage": USAGE})

    assert reply.usage.input_tokens == 10


ONE, TWO = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    ("pieces", "arguments"),
    [
        ([(0, "a", "t", ONE), (0, "b", "t", TWO)], [ONE, TWO]),
        ([(0, "a", "t", ""), (0, "", "", ONE), (0, "b", "t", ""), (0, "", "", TWO)], [ONE, TWO]),
        ([(0, "a", "t", ""), (0, "b", "t", ""), (0, "a", "", ONE), (0, "b", "", TWO)], [ONE, TWO]),
        ([(0, "a", "t", ""), (1, "a", "t", ""), (0, "", "", ONE), (1, "", "", TWO)], [ONE, TWO]),
        ([(0, "", "t", ONE), (0, "", "t", TWO)], [ONE, TWO]),
        ([(0, "", "t", ONE), (0, "", "t", ""), (0, "", "", TWO)], [ONE, TWO]),
        ([(0, "a", "t", ONE), (0, "b", "", ""), (0, "", "t", ""), (0, "", "", TWO)], [ONE, TWO]),
        ([(0, "a", "t", ONE), (0, "a", "u", ONE)], [ONE, ONE]),
        ([(0, "a", "t", ONE), (0, "a", "t", "")], [ONE]),
        ([(None, "a", "t", ONE), (None, "b", "t", ""), (None, "", "", TWO)], [ONE, TWO]),
        ([(0, "a", "t", ONE), (0, "b", "t", ONE)], [ONE, ONE]),
        ([(0, "a", "t", '{"n":'), (0, "b", "", " 1}")], [ONE]),
        ([(0, "a", "t", '{"n":'), (0, "a", "t", "{}"), (0, "a", "t", "}")], ['{"n":{}}']),
        ([(0, "a", "t", "{}"), (0, "", "", ONE)], [ONE]),
        ([(0, "a", "t", '{"n":'), (0, "", "", " 1}"), (0, "a", "t", ONE)], [ONE]),
    ],
)
def test_streamed_tool_calls_are_told_apart(pieces, arguments):
    deltas = ({"tool_calls": [tool_call(*rest, index=index)]} for index, *rest in pieces)

    reply = stream(*({"delta": delta} for delta in deltas), {"finish_reason": "tool_calls"})

    assert [call["arguments"] for call in reply.tool_calls] == arguments
    assert len({call["id"] for call in reply.tool_calls}) == len(arguments)


NAMES = ("content", "type", "text", "tool_calls", "function", "name", "arguments", "extra_content")
SHAPES = st.recursive(
    st.none() | st.floats() | st.sampled_from(["text", "thinking", "{}", "\x00\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=8,
)


@given(st.fixed_dictionaries({"content": SHAPES, "tool_calls": st.lists(SHAPES, max_size=2)}))
def test_a_message_of_any_shape_can_be_stored(message):
    for reply in (whole(**message), streamed(**message)):
        kept = [reply.text, reply.reasoning, reply.tool_calls, reply.provider_fields]
        assert b"\x00" not in json.dumps(kept, allow_nan=False, ensure_ascii=False).encode()


async def test_the_draft_in_the_reasoning_is_not_the_answer(calls, simulator):
    simulator.script(Reply('<think>```json\n{"n": 1}\n```</think>{"n": 2}'))
    plan = await calls.plan(output_schema={"type": "object"})

    answer = await calls.attempt(plan)

    kept = await calls.database.read(attempts.exchange, plan.call_id, 1)
    assert build_result(answer, None).output == {"n": 2}
    assert '{"n": 1}' in kept.reasoning


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<|DSML|tool_calls><|DSML|invoke>"),
        Reply("Let me look.", finish_reason="tool_calls"),
    ],
)
async def test_a_tool_call_that_was_not_parsed_is_retried(calls, simulator, reply):
    simulator.script(reply, Reply("done"))
    plan = await calls.plan(tools=TOOLS)

    assert (await calls.retry(plan)).text == "done"
    assert [row.error_class for row in await calls.rows(plan)] == ["garbled_answer", None]
    assert not (await calls.status())["failures"]


@pytest.mark.parametrize(
    ("choice", "wrong", "right"),
    [
        ("required", Reply("I would look."), Reply(tool_calls=[("look", {})])),
        ("look", Reply(tool_calls=[("refund", {})]), Reply(tool_calls=[("look", {})])),
        ("none", Reply(tool_calls=[("refund", {})]), Reply("No.")),
    ],
)
async def test_a_reply_that_ignores_tool_choice_is_reasked(calls, simulator, choice, wrong, right):
    calls.configure(provider={"base_url": simulator.url("openai")})
    simulator.script(wrong, right, kind="openai")
    plan = await calls.plan(tools=TOOLS, tool_choice=choice)

    with pytest.raises(scenecall.InvalidOutput):
        await calls.attempt(plan)
    answer = await calls.attempt(plan, reask=1)

    *_, said, correction = simulator.requests[1].body["messages"]
    assert said["content"] and "tool" in correction["content"]
    assert [call.name for call in answer.tool_calls] == [name for name, _ in right.tool_calls]


async def after_a_tool_round(calls, simulator, message):
    """Return the answer that called a tool, and what was sent back for its turn and its result."""
    calls.configure(provider={"base_url": simulator.url("openai")})
    simulator.script(Reply(body=completion("tool_calls", **message)), Reply("done"), kind="openai")
    first = await calls.attempt(await calls.plan(tools=TOOLS))
    results = [{"role": "tool", "tool_call_id": "a", "content": "found"}]
    await calls.attempt(await calls.plan(values={}, conversation=first.call_id, messages=results))
    return first, *simulator.requests[-1].body["messages"][-2:]


@pytest.mark.parametrize("arguments", ['{"id": 7', "[7]", '{"n": NaN}'])
async def test_the_history_holds_only_arguments_that_a_server_can_parse(
    calls, simulator, arguments
):
    message = {"tool_calls": [tool_call(arguments=arguments)]}

    first, turn, result = await after_a_tool_round(calls, simulator, message)

    assert turn["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "not valid JSON" in result["content"] and result["content"].endswith("found")
    assert first.tool_calls[0].arguments == arguments and arguments in first.tool_calls[0].problem


@pytest.mark.parametrize(
    "own",
    [
        {"reasoning_content": "hm"},
        {"reasoning": "hm", "reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}]},
        {"content": "<think>\nhm\n</think>\n\n"},
    ],
)
async def test_a_route_gets_back_what_it_wrote_with_a_tool_call(calls, simulator, own):
    message = {"tool_calls": [tool_call(extra_content=SIGNATURE)], **own}

    first, turn, _ = await after_a_tool_round(calls, simulator, message)

    sent_call = tool_call(extra_content=SIGNATURE, type="function")
    assert turn == {"role": "assistant", "content": ""} | own | {"tool_calls": [sent_call]}
    assert (first.text, first.tool_calls[0].extra_content) == ("", SIGNATURE)


def test_a_streamed_signature_is_kept():
    reply = streamed(tool_calls=[tool_call(index=0, extra_content=SIGNATURE)])

    assert reply.provider_fields["tool_calls"] == {"a": {"extra_content": SIGNATURE}}


@pytest.mark.parametrize(
    ("model", "settings", "added"),
    [
        ("other", {}, ([], [])),
        ("kimi", {"reasoning_filler": "."}, (["reasoning_content"], [])),
        ("gemini-3", {}, ([], ["extra_content"])),
    ],
)
def test_another_route_gets_none_of_it(model, settings, added):
    fields = {
        "reasoning_in": "reasoning_content",
        "tool_calls": {"a": {"extra_content": SIGNATURE}},
    }
    turn = {"role": "assistant", "content": "", "tool_calls": [tool_call()]}
    written = {"provider": "p", "model": "first", "reasoning_content": "secret thought"}
    models = {model: {"price": {"input": 1, "output": 1}, "always_thinks": True}}
    providers = {"p": ProviderConfig(kind="openai", models=models, **settings)}
    route = resolve_route(f"p/{model}", providers, "CNY")

    history = [turn | written | {"provider_fields": fields}]
    (sent,) = messages_for(route, history, thinking=False, has_tools=True)

    assert (list(sent.keys() - turn), list(sent["tool_calls"][0].keys() - tool_call())) == added
    assert "secret" not in str(sent) and "c2lnbmVk" not in str(sent)


class Label(Enum):
    SPAM, HAM = "spam", "ham"


async def test_a_bare_label_is_an_answer(calls, simulator):
    simulator.script(Reply("spam"))
    plan = await calls.plan(output_schema=RootModel[Label].model_json_schema())

    answer = await calls.attempt(plan)

    assert "response_format" not in simulator.requests[0].body
    assert build_result(answer, None).output == answer.text == "spam"
    assert build_result(answer, RootModel[Label]).output.root is Label.SPAM
    assert await calls.attempt(plan) == answer  # As it is read back from the ledger.


async def test_json_with_no_schema_gets_json_mode(calls, simulator):
    simulator.script(Reply("{}"))

    await calls.attempt(await calls.plan(output_schema={}))

    assert simulator.requests[0].body["response_format"] == {"type": "json_object"}


async def test_references_in_a_circle_are_refused_before_any_request(calls):
    schema = {"properties": {"a": {"$ref": "#/properties/b"}, "b": {"$ref": "#/properties/a"}}}

    with pytest.raises(scenecall.InvalidInput, match="does not lead"):
        await calls.plan(output_schema=schema)


@pytest.mark.parametrize("step", ["feed", "reply"])
async def test_a_bug_in_reading_a_reply_is_billed_and_buys_nothing_more(
    calls, simulator, monkeypatch, step
):
    monkeypatch.setattr(WholeBodyReader, step, lambda *_: 1 / 0)
    plan = await calls.plan()

    for run in (1, 2):
        with pytest.raises(scenecall.RoutesExhausted, match="ZeroDivisionError"):
            await calls.attempt(plan, activity_attempt=run)

    (row,) = await calls.rows(plan)
    assert row.cost_nanos and len(simulator.requests) == 1


async def test_a_bug_in_our_own_checks_keeps_the_bill_and_buys_nothing_more(
    calls, simulator, monkeypatch
):
    monkeypatch.setattr(chat_request, "judge_answer", lambda *_: 1 / 0)
    plan = await calls.plan()

    for run in (1, 2):
        with pytest.raises(scenecall.RoutesExhausted, match="ZeroDivisionError"):
            await calls.attempt(plan, activity_attempt=run)

    (row,) = await calls.rows(plan)
    assert (row.outcome, row.cost_estimated, len(simulator.requests)) == (
        "invalid_output",
        False,
        1,
    )
