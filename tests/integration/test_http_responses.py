"""The Responses API, and what both of OpenAI's protocols share, through the stock client."""

import asyncio
import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from scenecall.ledger import audit
from scenecall.testing import Reply
from tests.deployment import CITY, PROMPT, eventually, http_client
from tests.integration.test_conversations import WEATHER

PREFIX = PROMPT.split("\n")[1]
TOOLS = [{"type": "function", "strict": False, **WEATHER}]
IMAGE = "data:image/png;base64,AAAA"
HELLO = {"model": "bot", "messages": [{"role": "user", "content": "你好"}]}


@pytest.fixture
async def url(deployment):
    deployment.scene("bot", caller_system="append")
    _, server = await asyncio.gather(deployment.start(), deployment.serve())
    return server.url


@pytest.fixture
async def client(url):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="token-a") as client:
        yield client


def last_sent(simulator):
    return [(m["role"], m["content"]) for m in simulator.requests[-1].body["messages"]]


async def test_responses_plain_streamed_with_tools_and_continued(client, url, simulator):
    create = client.responses.create
    simulator.script(
        Reply(tool_calls=[("weather", {"city": "杭州"})]), Reply("晴"), Reply("不客气")
    )
    asked = await create(model="bot", instructions="Be kind.", input="天气？", tools=TOOLS)
    (call,) = Response.model_validate(asked.to_dict()).output
    assert last_sent(simulator) == [("system", f"{PREFIX}\n\nBe kind."), ("user", "天气？")]
    output = [{"type": "function_call_output", "call_id": call.call_id, "output": "sunny"}]
    answered = await create(model="bot", input=output, previous_response_id=asked.id, tools=TOOLS)
    await create(model="bot", input="谢谢", previous_response_id=answered.id)
    assert (answered.output_text, json.loads(call.arguments)) == ("晴", {"city": "杭州"})
    assert [text for _, text in last_sent(simulator)] == [
        PREFIX,
        "天气？",
        "",
        "sunny",
        "晴",
        "谢谢",
    ]

    simulator.script(Reply("看" * 30, tool_calls=[("weather", {"city": "杭州"})], chunk_delay=0.03))
    parts = [{"type": "input_text", "text": "哪里？"}, {"type": "input_image", "image_url": IMAGE}]
    question = [{"role": "user", "content": parts}]
    async with client.responses.stream(model="bot", input=question, tools=TOOLS) as stream:
        deltas = [e.delta async for e in stream if e.type == "response.output_text.delta"]
        final = await stream.get_final_response()
    assert "".join(deltas) == final.output_text == "看" * 30 and len(deltas) > 1
    assert final.output[1].name == "weather" and IMAGE in str(last_sent(simulator))

    simulator.script(Reply("杭州"), Reply('```json\n{"city": "杭州"}\n```'), Reply("长" * 99))
    text = {"format": {"type": "json_schema", "name": "place", "schema": CITY}}
    events = [e async for e in await create(model="bot", input="哪里？", text=text, stream=True)]
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert json.loads(events[-1].response.output_text) == {"city": "杭州"}
    cut = await create(model="bot", input="x", max_output_tokens=6)
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")

    simulator.script(Reply("半" * 80, chunk_delay=0.03, hang_up=True), Reply("整"))
    with pytest.raises(openai.APIError, match="after part of its answer"):
        [event async for event in await create(model="bot", input="x", stream=True)]
    async with http_client(url, "token-b") as other:
        body = {"model": "bot", "input": "x", "previous_response_id": answered.id}
        assert "no conversation" in (await other.post("/v1/responses", json=body)).text


async def test_a_flows_cap_binds_its_own_tenant_only(client, url, deployment, simulator):
    headers = {"Scenecall-Flow": "%E8%B7%91-1", "Scenecall-Flow-Budget": "0.02"}
    simulator.always(Reply("长" * 1000))
    answered = 0
    with pytest.raises(openai.RateLimitError, match="flow '跑-1'"):
        for _ in range(10):
            await client.chat.completions.create(**HELLO, extra_headers=headers)
            answered += 1
            headers.pop("Scenecall-Flow-Budget", None)
    assert 1 < answered == len(simulator.requests) and simulator.bill <= 0.02

    async with http_client(url, "token-b") as other:
        done = await other.post(
            "/v1/responses", json={"model": "bot", "input": "x"}, headers=headers
        )
        assert done.status_code == 200
        for wrong in ({"Scenecall-Flow-Budget": "1"}, headers | {"Scenecall-Flow-Budget": "NaN"}):
            refused = await other.post("/v1/chat/completions", json=HELLO, headers=wrong)
            assert refused.status_code == 400 and "flow-budget" in refused.text.lower()
    assert {row.root_flow for row in deployment.rows()} == {"跑-1"}
    assert await deployment.database.read(audit.suspects) == []


async def test_a_stock_clients_retry_is_not_paid_for(client, deployment, simulator):
    simulator.script(Reply("one", delay=2.5), Reply("two", delay=2.5), Reply("three"))
    impatient = client.with_options(timeout=1, max_retries=20).chat.completions

    together = await asyncio.gather(impatient.create(**HELLO), impatient.create(**HELLO))
    again = await client.chat.completions.create(**HELLO)

    texts = [reply.choices[0].message.content for reply in (*together, again)]
    assert texts[2] == "three" and set(texts[:2]) <= {"one", "two"}
    await eventually(lambda: deployment.outcomes() == ["ok"] * 3)
    assert len(simulator.requests) == 3
