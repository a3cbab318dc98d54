import asyncio
from datetime import UTC, datetime, timedelta

import pytest

import scenecall
from scenecall.ledger.database import Database
from scenecall.testing import Reply, failure
from tests.deployment import eventually
from tests.postgres import on_both_databases


@pytest.fixture
def keyed(deployment):
    return {"key": "order-17", "tenant": deployment.tenant}


@on_both_databases
async def test_duplicates_share_one_request_during_the_call_and_after(deployment, simulator, keyed):
    scenes = await deployment.start()
    simulator.script(Reply(delay=1))

    results = await asyncio.gather(
        *(scenes.call("ask", {"text": "hi"}, **keyed) for _ in range(10))
    )
    later = await scenes.call("ask", {"text": "hi"}, tags={"retry": "yes"}, **keyed)

    assert all(result == later for result in results)
    assert len(simulator.requests) == 1


@on_both_databases
async def test_a_key_with_another_request_conflicts(deployment, simulator, keyed):
    deployment.scene("other")
    scenes = await deployment.start()
    simulator.script(Reply(delay=1))

    calls = (scenes.call("ask", {"text": text}, **keyed) for text in "abcde")
    results = await asyncio.gather(*calls, return_exceptions=True)

    assert sum(isinstance(result, scenecall.IdempotencyConflict) for result in results) == 4
    with pytest.raises(scenecall.IdempotencyConflict):
        await scenes.call("other", {"text": "a"}, **keyed)
    assert len(simulator.requests) == 1


async def test_keys_are_scoped_by_tenant(deployment, simulator, keyed):
    scenes = await deployment.start()

    first = await scenes.call("ask", {"text": "hi"}, **keyed)
    second = await scenes.call("ask", {"text": "hi"}, key=keyed["key"], tenant="another")

    assert first.call_id != second.call_id and len(simulator.requests) == 2


@pytest.mark.parametrize("text", ["hi", "corrected"])
async def test_a_key_whose_call_failed_may_be_used_again(deployment, simulator, keyed, text):
    scenes = await deployment.start()
    simulator.script(failure("bad_request"))
    with pytest.raises(scenecall.RoutesExhausted) as raised:
        await scenes.call("ask", {"text": "hi"}, **keyed)

    result = await scenes.call("ask", {"text": text}, **keyed)

    assert result.attempts == 1 and result.call_id != raised.value.call_id


async def test_a_key_whose_call_was_terminated_may_be_used_again(deployment, simulator, keyed):
    scenes = await deployment.start()
    simulator.script(Reply(delay=600), Reply("second"))
    handle = await scenes.start("ask", {"text": "hi"}, **keyed)
    await eventually(lambda: simulator.requests)
    await scenes.client.get_workflow_handle(handle.workflow_id).terminate()

    assert (await scenes.call("ask", {"text": "hi"}, **keyed)).text == "second"


async def test_a_key_is_forgotten_after_its_lifetime(deployment, simulator, keyed):
    now = datetime.now(UTC)
    database = Database(deployment.database_url, clock=lambda: now)
    deployment.stack.callback(database.close)
    scenes = await deployment.start(database)

    for days, requests in [(0, 1), (29, 1), (2, 2)]:
        now += timedelta(days=days)
        await scenes.call("ask", {"text": "hi"}, **keyed)
        assert len(simulator.requests) == requests


async def test_a_duplicate_stops_waiting_at_its_own_deadline(deployment, simulator):
    simulator.script(Reply(delay=3))
    scenes = await deployment.start()
    keyed = {"key": "k", "tenant": deployment.tenant}
    first = await scenes.start("ask", {"text": "x"}, **keyed)
    with pytest.raises(scenecall.DeadlineExceeded):
        await scenes.call("ask", {"text": "x"}, deadline=0.2, **keyed)
    assert (await first.result()).attempts == 1


async def test_a_handle_is_of_one_call_even_if_its_key_is_used_again(deployment, simulator):
    simulator.script(failure("moderation"))
    scenes = await deployment.start()
    keyed = {"key": "k", "tenant": deployment.tenant}
    with pytest.raises(scenecall.ContentRefused) as refused:
        await scenes.call("ask", {"text": "x"}, **keyed)
    second = await scenes.call("ask", {"text": "x"}, **keyed)

    assert await scenes.handle(refused.value.call_id).status() == "failed"
    assert await scenes.handle(second.call_id).status() == "succeeded"
    for unknown in (second.call_id[:-6] + "zzzzzz", "no-such.call", '"'):
        with pytest.raises(scenecall.UnknownCall):
            await scenes.handle(unknown).cancel()
