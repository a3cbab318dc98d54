"""Processes die, freeze and lose their database. Calls end all the same, and the books balance."""

import asyncio
import shutil
import signal

import pytest

import scenecall
from scenecall.calls import attempt
from scenecall.client import waiting
from scenecall.ledger.database import Database
from scenecall.testing import Reply
from tests.deployment import eventually
from tests.postgres import on_both_databases, on_both_databases_slowly

RECOVERY_SECONDS = 20  # The documented bound. It comes from timeouts, not from a machine's speed.


async def start_slow_calls(deployment, count, delay=600):
    scenes = await deployment.connect()
    deployment.simulator.script(*[Reply("first", delay=delay)] * count)
    handles = [await scenes.start("ask", {"text": f"call {n}"}) for n in range(count)]
    await eventually(lambda: len(deployment.simulator.requests) == count)
    return scenes, handles


@on_both_databases_slowly
@pytest.mark.long
async def test_calls_finish_after_kill_9_even_on_a_deploy_without_their_prompt(deployment):
    deployment.scene(attempts_per_route=1)
    worker = await deployment.spawn()
    _, handles = await start_slow_calls(deployment, 5)

    worker.kill()
    shutil.rmtree(deployment.root / "prompts")
    deployment.write("prompts/ask/v2.txt", "[system]\nNew.\n[user]\n{text}")
    deployment.scene(version="v2")
    await deployment.spawn()
    async with asyncio.timeout(RECOVERY_SECONDS):
        results = await asyncio.gather(*(handle.result() for handle in handles))

    for result in results:
        assert deployment.outcomes(result.call_id) == ["lost", "ok"]
        assert result.prompt_version == "v1"
    assert len({r.body["messages"][0]["content"] for r in deployment.simulator.requests}) == 1
    assert deployment.breaker() is None
    deployment.assert_ledger_balances()


@pytest.mark.long
async def test_a_lost_request_counts_toward_max_attempts(deployment):
    deployment.scene(max_attempts=1)
    worker = await deployment.spawn()
    _, (handle,) = await start_slow_calls(deployment, 1)

    worker.kill()
    await deployment.start()

    with pytest.raises(scenecall.RoutesExhausted, match="max_attempts of 1"):
        await handle.result()
    deployment.assert_ledger_balances()


async def test_a_terminated_calls_row_is_closed_by_its_worker(deployment, simulator):
    await deployment.start()
    scenes, (handle,) = await start_slow_calls(deployment, 1)

    await scenes.client.get_workflow_handle(handle.workflow_id).terminate()

    with pytest.raises(scenecall.CallCancelled):
        await handle.result()
    await eventually(lambda: deployment.outcomes() == ["cancelled"], RECOVERY_SECONDS)
    await eventually(lambda: simulator.requests[0].abandoned)
    deployment.assert_ledger_balances()


@pytest.mark.long
async def test_a_row_with_no_workflow_and_no_worker_is_swept(deployment):
    deployment.scene(attempt_timeout_seconds=3)
    worker = await deployment.spawn()
    scenes, (handle,) = await start_slow_calls(deployment, 1)

    worker.kill()
    await scenes.client.get_workflow_handle(handle.workflow_id).terminate()
    await deployment.start()

    await eventually(lambda: deployment.outcomes() == ["lost"], 60)
    deployment.assert_ledger_balances()


@pytest.mark.slow
async def test_a_frozen_worker_that_settles_late_cannot_change_the_answer(deployment, simulator):
    worker = await deployment.spawn()
    scenes = await deployment.connect()
    simulator.script(Reply("late", delay=2), Reply("winner"))
    keyed = {"key": "k", "tenant": deployment.tenant}
    handle = await scenes.start("ask", {"text": "hi"}, **keyed)
    await eventually(lambda: simulator.requests)

    worker.send_signal(signal.SIGSTOP)
    await deployment.start()
    assert (await handle.result()).text == "winner"
    assert deployment.outcomes() == ["lost", "ok"]
    worker.send_signal(signal.SIGCONT)

    await eventually(lambda: deployment.outcomes() == ["ok", "ok"])
    assert (await scenes.call("ask", {"text": "hi"}, **keyed)).text == "winner"
    assert deployment.total == simulator.bill


@on_both_databases
async def test_an_attempt_run_again_after_its_settlement_buys_nothing(deployment, monkeypatch):
    run, runs = attempt.Attempt.run, []

    async def die_before_reporting(self):
        runs.append(await run(self))
        if len(runs) == 1:
            raise RuntimeError("crashed after the commit")
        return runs[-1]

    monkeypatch.setattr(attempt.Attempt, "run", die_before_reporting)
    scenes = await deployment.start()

    await scenes.call("ask", {"text": "hi"})

    assert len(runs) == 2 and runs[0] == runs[1]
    assert deployment.outcomes() == ["ok"]
    deployment.assert_ledger_balances()


@pytest.mark.parametrize("mode", ["activity", "local"])
async def test_sigterm_lets_a_request_in_flight_finish(deployment, mode):
    deployment.scene(attempt_mode=mode)
    worker = await deployment.spawn()
    _, (handle,) = await start_slow_calls(deployment, 1, delay=3)

    worker.terminate()
    assert await asyncio.to_thread(worker.wait) == 0
    await deployment.start()

    assert (await handle.result()).text == "first"
    assert deployment.outcomes() == ["ok"]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_with_the_database_down_nothing_is_sent_or_bought_twice(
    deployment, simulator, postgres, caplog
):
    deployment.scene(attempts_per_route=1)
    await deployment.start()
    scenes, (answered,) = await start_slow_calls(deployment, 1, delay=2)

    await asyncio.to_thread(postgres.stop)
    try:
        held = await scenes.start("ask", {"text": "hi"})
        with pytest.raises(scenecall.Unavailable, match="ledger"):
            await scenes.call("ask", {"text": "hi"}, deadline=2)
        await eventually(lambda: "will record its reply later" in caplog.text)
        assert len(simulator.requests) == 1
    finally:
        await asyncio.to_thread(postgres.start)

    assert (await answered.result()).text == "first"
    await held.result()
    assert deployment.outcomes() == ["ok", "ok"]
    deployment.assert_ledger_balances()


async def test_workers_on_one_queue_with_two_ledgers_are_reported(deployment, tmp_path, caplog):
    other = Database(f"sqlite:///{tmp_path / 'other.db'}")
    deployment.stack.callback(other.close)
    await deployment.start()
    await deployment.start(other)

    await eventually(lambda: "with another ledger than ours" in caplog.text)


async def test_a_call_that_no_worker_takes_is_withdrawn(deployment, simulator, monkeypatch):
    monkeypatch.setattr(waiting, "WORKER_WAIT_SECONDS", 1)
    scenes = await deployment.connect()

    with pytest.raises(scenecall.Unavailable, match="scenecall worker") as raised:
        await scenes.call("ask", {"text": "hi"})
    queued = await scenes.start("ask", {"text": "hi"})
    with pytest.raises(scenecall.Unavailable):
        await queued.result()

    assert await scenes.handle(raised.value.call_id).status() == "cancelled"
    assert await queued.status() == "running"


@pytest.mark.long
async def test_a_call_that_has_begun_is_never_abandoned(deployment, monkeypatch):
    monkeypatch.setattr(waiting, "WORKER_WAIT_SECONDS", 0.5)
    worker = await deployment.spawn()
    _, (handle,) = await start_slow_calls(deployment, 1)
    result = asyncio.create_task(handle.result(withdraw=True))

    worker.kill()
    await asyncio.sleep(3)
    await deployment.start()

    assert (await result).attempts == 2
