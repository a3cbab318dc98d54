"""One call's schema, validator or template harms only that call."""

import asyncio
import threading

import pytest
from pydantic import BaseModel

import scenecall
from scenecall.testing import Reply
from tests.deployment import CITY, eventually

SENTENCE = "The quick brown fox jumps over the lazy dog and then runs far away"


@pytest.fixture
def release():
    """Return an event that stuck code waits for. It is set when the test ends."""
    event = threading.Event()
    yield event
    event.set()


async def test_a_backtracking_pattern_reasks_and_then_accepts(deployment, simulator):
    deployment.scene(output_schema={"type": "string", "pattern": "^([A-Za-z0-9]+ ?)*$"})
    scenes = await deployment.start()
    simulator.script(Reply(f'"{SENTENCE}."'), Reply(f'"{SENTENCE}"'))

    assert (await scenes.call("ask", {"text": "hi"})).output == SENTENCE

    assert "does not match" in simulator.requests[1].body["messages"][-1]["content"]
    assert deployment.outcomes() == ["invalid_output", "ok"]


async def test_stuck_validators_use_up_no_pool(deployment, simulator, no_definitions, release):
    stuck = []

    @scenecall.register_schema
    class Slow(BaseModel):
        def model_post_init(self, _):
            stuck.append(self)
            release.wait()

    deployment.scene("slow", output_schema="Slow")
    scenes = await deployment.start()
    count = 33  # Python's default pool has 32 threads at most.
    slow = asyncio.gather(*(scenes.call("slow", {"text": "hi"}) for _ in range(count)))
    try:
        await eventually(lambda: len(stuck) == count)
        assert (await scenes.call("ask", {"text": "hi"}, output_schema=CITY)).output
        assert not slow.done()
    finally:
        release.set()
    assert [result.attempts for result in await slow] == [1] * count


async def test_a_stuck_helper_holds_no_transaction(deployment, no_definitions, release):
    stuck = []
    scenecall.register_helper(lambda text: stuck.append(text) or release.wait(), "stuck")
    deployment.write("prompts/slow.prompt", "{{stuck text}}")
    deployment.scene("slow", prompt="slow", version=None)
    scenes = await deployment.start()
    slow = asyncio.ensure_future(scenes.call("slow", {"text": "hi"}, deadline=4))
    await eventually(lambda: stuck)

    assert (await scenes.call("ask", {"text": "hi"})).text

    with pytest.raises(scenecall.DeadlineExceeded):
        await slow
    assert deployment.outcomes() == ["ok"]


async def test_nested_loops_are_refused_before_any_spend(deployment, simulator):
    deployment.write("prompts/loops.prompt", "{{#each @root.rows}}" * 5 + "{{/each}}" * 5)
    deployment.scene("loops", prompt="loops", version=None)
    scenes = await deployment.start()

    with pytest.raises(scenecall.InvalidInput, match=r"prompt loops took over its limit of 1\.0 s"):
        await scenes.call("loops", {"rows": [0] * 100})

    assert not simulator.requests
