"""`attempt_mode: local`: a call's first try is a local activity, and all else is as before."""

import asyncio
import contextlib
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.worker import WorkerTuner

import scenecall
from scenecall.calls import local_plans
from scenecall.client import waiting
from scenecall.ledger import tables
from scenecall.testing import Reply, failure
from tests.agents import assert_replays, sent
from tests.deployment import CITY, DEEPSEEK, FLAT, eventually
from tests.integration.test_crash_points import DYING_WORKER
from tests.integration.test_crashes import RECOVERY_SECONDS, start_slow_calls

LOCAL = {"attempt_mode": "local"}


async def activities_of(scenes, call_id):
    """How many activities the call put on a task queue. Its history must replay too."""
    workflow_id = scenes.handle(call_id).workflow_id
    await assert_replays(scenes.client, workflow_id)
    events = (await scenes.client.get_workflow_handle(workflow_id).fetch_history()).events
    return sum(event.HasField("activity_task_scheduled_event_attributes") for event in events)


@pytest.mark.parametrize(
    ("replies", "outcomes", "activities"),
    [
        ([], ["ok"], 0),
        ([failure("server_error")], ["provider_error", "ok"], 1),
        ([Reply("no JSON")], ["invalid_output", "ok"], 1),
        ([failure("bad_key")], ["provider_error", "ok"], 1),
    ],
    ids=["answered", "retry", "re-ask", "failover"],
)
async def test_only_the_first_try_is_local(deployment, simulator, replies, outcomes, activities):
    deployment.scene(routes=[DEEPSEEK, FLAT], output_schema=CITY, **LOCAL)
    simulator.script(*replies)
    scenes = await deployment.start()

    result = await scenes.call("ask", {"text": "x"})

    assert [row.outcome for row in deployment.rows() if row.sent] == outcomes
    assert await activities_of(scenes, result.call_id) == activities
    deployment.assert_ledger_balances()


async def test_the_providers_wait_is_kept(deployment, simulator):
    deployment.scene(**LOCAL)
    simulator.script(replace(failure("server_error"), headers={"Retry-After": "1"}))
    scenes = await deployment.start()

    await scenes.call("ask", {"text": "x"})

    first, second = deployment.rows()
    assert (second.started_at - first.settled_at).total_seconds() >= 0.9


async def test_a_call_that_must_queue_does_so_in_an_activity(deployment, simulator):
    deployment.scene(**LOCAL)
    deployment.provider("deepseek", max_concurrent=1)
    await deployment.start()
    scenes, (first,) = await start_slow_calls(deployment, 1, delay=2)

    second = await scenes.call("ask", {"text": "x"})

    assert await activities_of(scenes, (await first.result()).call_id) == 0
    assert await activities_of(scenes, second.call_id) == 1
    assert deployment.outcomes() == ["ok", "ok"] and not deployment.select(tables.waiters)


@pytest.mark.parametrize(
    "slots",
    [{"max_concurrent_workflow_tasks": 12}, {"tuner": WorkerTuner.create_fixed(workflow_slots=12)}],
    ids=["number", "tuner"],
)
async def test_slow_local_calls_leave_slots_for_other_calls(deployment, slots):
    deployment.scene(**LOCAL)
    await deployment.start(**slots)
    scenes, _ = await start_slow_calls(deployment, 12)

    await asyncio.wait_for(scenes.call("ask", {"text": "quick"}), 60)

    assert deployment.outcomes().count("pending") == 12


async def test_a_deadline_ends_a_local_try(deployment, simulator):
    deployment.scene(**LOCAL)
    simulator.script(Reply("late", delay=600))
    scenes = await deployment.start()

    with pytest.raises(scenecall.DeadlineExceeded):
        await scenes.call("ask", {"text": "x"}, deadline=4)

    await eventually(lambda: simulator.requests[0].abandoned)
    deployment.assert_ledger_balances()


@pytest.mark.parametrize("ending", ["cancel", "terminate"])
async def test_an_ended_call_closes_its_connection(deployment, simulator, ending):
    deployment.scene(**LOCAL)
    await deployment.start()
    scenes, (handle,) = await start_slow_calls(deployment, 1)

    await getattr(scenes.client.get_workflow_handle(handle.workflow_id), ending)()

    with pytest.raises(scenecall.CallCancelled):
        await handle.result()
    await eventually(lambda: simulator.requests[0].abandoned)
    await eventually(lambda: deployment.outcomes() == ["cancelled"])
    deployment.assert_ledger_balances()


async def test_a_call_that_is_cancelled_but_paid_for_shows_its_cost(deployment):
    deployment.scene(**LOCAL)
    await deployment.start()
    scenes, (handle,) = await start_slow_calls(deployment, 1, delay=2)

    await handle.cancel()

    with contextlib.suppress(scenecall.CallCancelled):
        await handle.result()
    workflow = scenes.client.get_workflow_handle(handle.workflow_id)
    shown = await workflow.query("__temporal_workflow_metadata", result_type=WorkflowMetadata)
    assert "Nothing was sent" not in shown.current_details and "Cost" in shown.current_details
    await assert_replays(scenes.client, handle.workflow_id)
    deployment.assert_ledger_balances()


async def test_a_ledger_that_keeps_no_text_keeps_no_plan(deployment, caplog):
    deployment.scene(**LOCAL)
    deployment.config["privacy"] = {"store_messages": False}
    scenes = await deployment.start()

    result = await scenes.call("ask", {"text": "x"})

    assert await activities_of(scenes, result.call_id) == 1
    assert deployment.select(tables.requests)[0].plan is None
    assert "its attempts run as activities" in caplog.text


async def test_a_stopping_worker_gives_up_a_local_try_after_its_grace(deployment):
    deployment.scene(**LOCAL)
    async with await deployment.worker(graceful_shutdown_timeout=timedelta(seconds=0.5)):
        _, (handle,) = await start_slow_calls(deployment, 1)
    assert deployment.outcomes() == ["lost"]

    await deployment.start()
    assert (await handle.result()).attempts == 2


@pytest.mark.long
@pytest.mark.parametrize(
    ("step", "failed_reads", "outcomes"),
    [("_send", 0, ["lost", "ok"]), ("_settle_until_recorded", 2, ["ok"])],
)
async def test_a_killed_workers_call_keeps_its_plan_under_a_deploy_without_its_scene(
    deployment, simulator, monkeypatch, step, failed_reads, outcomes
):
    find, failures = local_plans.find, [scenecall.Unavailable("The ledger is away.")] * failed_reads

    def find_unless_away(tx, call_id):
        if failures:
            raise failures.pop()
        return find(tx, call_id)

    monkeypatch.setattr(local_plans, "find", find_unless_away)
    deployment.scene(**LOCAL)
    deployment.write("dying.py", DYING_WORKER)
    dying = await deployment.spawn("dying.py", step, "after")
    handle = await (await deployment.connect()).start("ask", {"text": "x"})
    assert await asyncio.to_thread(dying.wait, 30) == 9

    shutil.rmtree(deployment.root / "prompts")
    deployment.write("prompts/other/v2.txt", "[system]\nNew.\n[user]\n{text}")
    deployment.config["scenes"].clear()
    deployment.scene("other", prompt="other", version="v2")
    await deployment.start()
    result = await asyncio.wait_for(handle.result(), RECOVERY_SECONDS)

    assert (result.prompt_version, deployment.outcomes()) == ("v1", outcomes)
    assert sent(simulator, "system") == sent(simulator, "system", 0)
    deployment.assert_ledger_balances()


@pytest.mark.long
@pytest.mark.parametrize("step", ["_send", "_settle_until_recorded"])
async def test_a_caller_does_not_give_up_a_local_try_whose_worker_died(
    deployment, monkeypatch, step
):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    monkeypatch.setattr(waiting, "WORKER_WAIT_SECONDS", 2)
    deployment.scene(**LOCAL)
    deployment.write("dying.py", DYING_WORKER)
    dying = await deployment.spawn("dying.py", step, "after")
    scenes = await deployment.connect()
    calling = asyncio.create_task(scenes.call("ask", {"text": "x"}))
    assert await asyncio.to_thread(dying.wait, 30) == 9

    if step == "_send":  # Otherwise the answer is in the ledger, and it needs no worker.
        await asyncio.sleep(5)
        await deployment.start()

    assert (await calling).cost == deployment.total > 0
