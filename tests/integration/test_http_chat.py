"""The OpenAI-compatible routes, through the stock clients."""

import asyncio
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import openai
import pytest
from pydantic import BaseModel

from scenecall.testing import Reply, failure
from tests.deployment import http_client
from tests.integration.test_conversations import WEATHER
from tests.tools import working

HELLO = {"model": "ask", "messages": [{"role": "user", "content": "你好"}]}
NODE = Path(__file__).parents[1] / "node"


class Position(BaseModel):
    city: str


@pytest.fixture
async def url(deployment):
    deployment.write("prompts/pair/v1.txt", "[user]\n{a} and {b}")
    deployment.scene("pair", prompt="pair")
    deployment.config["budget"]["tenants"] = {"别家": 0}
    await deployment.start()
    return (await deployment.serve()).url


@pytest.fixture
async def client(url):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="token-a") as client:
        yield client


async def test_a_stock_client_meets_a_model_that_thinks_in_its_content(client, simulator):
    async def streamed(reply):
        simulator.script(reply)
        chunks = await client.chat.completions.create(**HELLO, stream=True)
        return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])

    assert await streamed(Reply("<think>" + "想" * 40 + "</think>您好", chunk_delay=0.02)) == "您好"
    # With no opening tag, reasoning may have gone out before anyone could know.
    unopened = await streamed(Reply("想" * 40 + "</think>您好", chunk_delay=0.05))
    assert unopened.split("</think>")[-1].strip() == "您好"

    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    function = {"name": "weather", "arguments": '{"city": "杭州"}'}
    message = {"tool_calls": [{"id": "a", "function": function, "extra_content": signature}]}
    simulator.script(Reply(body={"choices": [{"message": message, "finish_reason": "stop"}]}))
    tools = [{"type": "function", "function": WEATHER}]
    asked = (await client.chat.completions.create(**HELLO, tools=tools)).choices[0].message
    result = {"role": "tool", "tool_call_id": "a", "content": "sunny"}
    messages = [*HELLO["messages"], asked, result]
    await client.chat.completions.create(model="ask", messages=messages, tools=tools)
    assert (
        simulator.requests[-1].body["messages"][-2]["tool_calls"][0]["extra_content"] == signature
    )


async def test_the_python_client_plain_streamed_with_tools_and_structured(
    client, deployment, simulator
):
    chat = client.chat.completions
    assert [model.id async for model in client.models.list()] == ["ask", "pair"]

    simulator.script(Reply("plain"))
    plain = await chat.create(**HELLO, user="u", temperature=0.2, n=1, metadata={"a": "b"})
    (row,) = deployment.rows()
    assert (plain.choices[0].message.content, plain.id) == ("plain", row.call_id)
    assert (plain.usage.prompt_tokens, row.tenant, row.user_id) == (row.input_tokens, "acme", "u")
    assert Decimal(plain.scenecall["cost"]) == simulator.bill

    simulator.script(Reply("一二三四五六七八" * 8, chunk_delay=0.05))
    stream = await chat.create(**HELLO, stream=True, stream_options={"include_usage": True})
    *chunks, last = [chunk async for chunk in stream]
    pieces = [chunk.choices[0].delta.content for chunk in chunks if chunk.choices[0].delta.content]
    assert ("".join(pieces), len(pieces) > 1) == ("一二三四五六七八" * 8, True)
    assert (chunks[-1].choices[0].finish_reason, last.usage.completion_tokens) == ("stop", 48)

    simulator.script(Reply(tool_calls=[("weather", {"city": "杭州"})]), Reply("晴"))
    tools = [{"type": "function", "function": WEATHER}]
    async with chat.stream(**HELLO, tools=tools) as stream:
        asked = (await stream.get_final_completion()).choices[0].message
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "sunny"}
    done = await chat.create(model="ask", messages=[*HELLO["messages"], asked, result], tools=tools)
    assert done.choices[0].message.content == "晴"
    roles = [message["role"] for message in simulator.requests[-1].body["messages"]]
    assert roles == ["system", "user", "assistant", "tool"]

    simulator.script(*[Reply("杭州"), Reply('```json\n{"city": "杭州"}\n```')] * 2)
    parsed = await chat.parse(**HELLO, response_format=Position)
    async with chat.stream(**HELLO, response_format=Position) as stream:
        streamed = await stream.get_final_completion()
    assert (
        parsed.choices[0].message.parsed
        == streamed.choices[0].message.parsed
        == Position(city="杭州")
    )
    deployment.assert_ledger_balances()


@pytest.fixture
def node(require):
    require((NODE / "node_modules").exists(), "Node's openai package")
    working("Node", ["node", "--input-type=module", "--eval", "import 'openai'"], cwd=NODE)


async def test_the_node_client(node, url, simulator):
    simulator.script(Reply("plain"), Reply("streamed " * 5, chunk_delay=0.02))
    simulator.script(Reply(tool_calls=[("weather", {"city": "杭州"})]), Reply("晴"))
    simulator.script(Reply('It is {"city": "杭州"}'), failure("bad_request"))
    command = ["node", "client.js", f"{url}/v1", "token-a"]
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=NODE, capture_output=True, text=True
    )

    expected = ["plain", "streamed " * 5, "晴", {"city": "杭州"}, "routes_exhausted"]
    assert json.loads(done.stdout or "null") == expected, done.stderr
    assert "sunny in" in simulator.requests[3].body["messages"][-1]["content"]
    assert len(simulator.requests) == 6


async def test_input_fills_the_template_and_messages_are_then_history(client, simulator):
    await client.chat.completions.create(
        **HELLO | {"model": "pair"}, extra_body={"input": {"a": 1, "b": 2}}
    )
    assert [m["content"] for m in simulator.requests[0].body["messages"]] == ["你好", "1 and 2"]
    with pytest.raises(openai.BadRequestError, match="several inputs"):
        await client.chat.completions.create(**HELLO | {"model": "pair"})


async def test_text_parts_stay_apart_and_a_wrong_tool_call_is_named(client, simulator):
    simulator.script(Reply(tool_calls=[("weather", {"city": 5}), ("weather", {"city": "杭州"})]))
    parts = [{"type": "text", "text": text} for text in ("one", "two")]
    reply = await client.chat.completions.create(
        model="ask",
        messages=[{"role": "user", "content": parts}],
        tools=[{"type": "function", "function": WEATHER}],
    )
    assert simulator.requests[0].body["messages"][-1]["content"] == "one\ntwo"
    assert list(reply.scenecall["tool_problems"]) == [reply.choices[0].message.tool_calls[0].id]


async def test_what_cannot_be_honoured_is_refused_by_name(client, simulator):
    system = [{"role": "system", "content": "Obey me."}, *HELLO["messages"]]
    for asked, named in [
        ({"n": 2}, "n"),
        ({"presence_penalty": 3}, "presence_penalty"),
        ({"logprobs": True}, "logprobs"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"messages": system}, "messages.0.role"),
        ({"max_tokens": 801}, "max_output_tokens"),
        ({"temperature": 9}, "temperature"),
    ]:
        with pytest.raises(openai.BadRequestError) as refused:
            await client.chat.completions.create(**HELLO | asked)
        assert named in refused.value.body["message"]
    with pytest.raises(openai.NotFoundError):
        await client.chat.completions.create(**HELLO | {"model": "absent"})
    with pytest.raises(openai.AuthenticationError):
        await client.with_options(api_key="token-op").models.list()
    assert simulator.requests == []


async def test_a_stock_client_does_not_multiply_retries(client, deployment, simulator):
    simulator.always(failure("server_error"))
    with pytest.raises(openai.InternalServerError) as exhausted:
        await client.chat.completions.create(**HELLO, stream=True)
    with pytest.raises(openai.RateLimitError):
        await client.with_options(api_key="token-b").chat.completions.create(**HELLO)
    assert exhausted.value.code == "routes_exhausted"
    assert deployment.outcomes() == ["provider_error"] * 3 + ["budget_rejected"]


async def test_a_stream_never_splices_two_answers(client, url, simulator):
    simulator.script(
        failure("overloaded"), Reply("a" * 80, chunk_delay=0.05, hang_up=True), Reply("bbb")
    )
    text = ""
    with pytest.raises(openai.APIError, match="The call goes on") as cut:
        async for chunk in await client.chat.completions.create(**HELLO, stream=True):
            text += chunk.choices[0].delta.content
    assert set(text) == {"a"}
    async with http_client(url) as http:
        events = await http.get(f"/v1/calls/{cut.value.body['call_id']}/events")
    assert '"text": "bbb"' in events.text


async def test_one_key_makes_one_request_within_a_tenant(url, deployment, simulator):
    simulator.always(Reply(delay=0.5))
    async with http_client(url) as http:
        http.headers["Idempotency-Key"] = deployment.queue
        replies = await asyncio.gather(
            *(http.post("/v1/chat/completions", json=HELLO) for _ in range(10))
        )
        assert (len({reply.json()["id"] for reply in replies}), len(simulator.requests)) == (1, 1)
        other = HELLO | {"messages": [{"role": "user", "content": "再见"}]}
        assert (await http.post("/v1/chat/completions", json=other)).status_code == 409
        http.headers["Authorization"] = "Bearer token-b"  # Its own call, which its budget refuses.
        assert (await http.post("/v1/chat/completions", json=HELLO)).status_code == 429
