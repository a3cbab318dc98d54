"""What a project that comes from Genkit meets, through each kind of caller."""

import json

import pytest

from scenecall import UnknownScene
from tests.deployment import http_client
from tests.flows import WithHistory

HISTORY = [{"role": "model", "content": [{"text": "您好！"}]}]


async def test_every_caller_sends_its_history_and_hears_why_a_prompt_failed(deployment, simulator):
    deployment.write("prompts/broken.prompt", "{{#if text}}")
    scenes = await deployment.start(workflows=[WithHistory])
    server = await deployment.serve()
    call = {"scene": "ask", "input": {"text": "x"}, "messages": HISTORY}

    await (await deployment.run_flow(scenes, WithHistory, HISTORY)).result()
    await deployment.cli(
        "call", "ask", "--input", '{"text": "x"}', "--messages", json.dumps(HISTORY)
    )
    async with http_client(server.url) as http:
        started = await http.post("/v1/calls", json=call)
        await scenes.handle(started.json()["call_id"]).result()
        refused = await http.post("/v1/calls", json={"scene": "broken"})

    turns = [request.body["messages"][1] for request in simulator.requests]
    assert turns == [{"role": "assistant", "content": "您好！"}] * 3
    assert refused.status_code == 404 and "is never closed" in refused.text
    with pytest.raises(UnknownScene, match=r"broken\.prompt:1: .* is never closed"):
        await scenes.call("broken")
