"""Past capacity, the excess is refused before it costs anything."""

import asyncio
from dataclasses import replace

import pytest
from temporalio.client import Client

import scenecall
from scenecall.activities import plan
from scenecall.client import backlog
from scenecall.client.backlog import QueueStats
from scenecall.ledger import tables
from scenecall.testing import Reply


@pytest.mark.parametrize(
    ("stats", "refused"),
    [
        (QueueStats(tasks=5000, oldest_seconds=40, taken_per_second=50), True),
        (QueueStats(tasks=1000, oldest_seconds=40, taken_per_second=50), False),  # It is clearing.
        (QueueStats(tasks=5000, oldest_seconds=5, taken_per_second=5), False),  # A new burst.
        (QueueStats(tasks=5000, oldest_seconds=40, taken_per_second=0), False),  # No worker.
    ],
)
def test_only_a_lasting_backlog_is_too_long(stats, refused):
    assert stats.is_too_long_for(deadline_seconds=100) == refused


@pytest.mark.parametrize(("starts", "tasks"), [(50, 130), (20, 100), (0, 100)])
def test_a_backlog_grows_by_the_starts_that_workers_have_not_kept_up_with(starts, tasks):
    stats = QueueStats(tasks=100, oldest_seconds=40, taken_per_second=10)
    assert stats.after(seconds=2, starts=starts).tasks == tasks


async def test_a_client_counts_its_own_starts_until_temporal_has_new_figures(
    deployment, monkeypatch
):
    """Temporal's figures are scripted. They leave room for five more calls."""
    reported = QueueStats(tasks=2, oldest_seconds=3000, taken_per_second=0.003)

    async def describe(self, kind):
        return reported

    monkeypatch.setattr(backlog.Backlog, "_describe", describe)
    monkeypatch.setattr(backlog, "REFRESH_SECONDS", 0)
    deployment.scene("patient", deadline_seconds=3600)
    scenes = await deployment.connect()
    await scenes.start("patient", {"text": "This one fetches the figures."})

    for _ in range(5):
        await scenes.start("patient", {"text": "in time"})
    with pytest.raises(scenecall.Unavailable, match="too far behind"):
        await scenes.start("patient", {"text": "one too many"})

    reported = replace(reported, oldest_seconds=3005)
    await scenes.start("patient", {"text": "The workers have taken some."})


@pytest.mark.parametrize("has_config", [True, False])
async def test_a_client_refuses_what_would_wait_too_long(
    deployment, simulator, tmp_path, monkeypatch, has_config
):
    """One slot and slow answers make a worker that serves at most two calls a second."""
    deployment.scene("urgent", critical=True)
    deployment.scene("patient", deadline_seconds=3600)
    simulator.always(Reply(delay=0.5))
    scenes = await deployment.start(max_concurrent_activities=1)
    if not has_config:
        monkeypatch.chdir(tmp_path)
        client = await Client.connect(deployment.address)
        scenes = await scenecall.connect(client=client, task_queue=deployment.queue)
    keyed = {"key": "k", "tenant": deployment.tenant}
    paid = await scenes.call("ask", {"text": "paid"}, **keyed)

    burst = [await scenes.start("ask", {"text": "burst"}) for _ in range(30)]
    refused = None
    async with asyncio.timeout(60):
        while refused is None:
            await burst.pop(0).result()
            try:
                burst.append(await scenes.start("ask", {"text": "more"}))
                await scenes.start("ask", {"text": "hurried"}, deadline=3)
            except scenecall.Unavailable as error:
                refused = error

    assert "too far behind" in str(refused) and refused.call_id is None
    await (await scenes.start("patient", {"text": "in no hurry"})).cancel()
    await scenes.start("urgent", {"text": "critical"}, deadline=3)
    again = await scenes.start("ask", {"text": "paid"}, deadline=3, **keyed)
    assert (await again.result()).call_id == paid.call_id


async def test_a_worker_refuses_a_call_that_has_waited_too_long(deployment, simulator, monkeypatch):
    monkeypatch.setattr(plan, "LAST_SHARE", 599 / 600)  # Or the test would take nine minutes.
    deployment.scene("urgent", critical=True)
    scenes = await deployment.connect()
    late, urgent = [await scenes.start(scene, {"text": "hi"}) for scene in ("ask", "urgent")]
    await asyncio.sleep(plan.LEAST_WAIT_SECONDS)
    await deployment.start()

    with pytest.raises(scenecall.Unavailable, match="Nothing was spent") as refused:
        await late.result()

    assert refused.value.cost == 0
    await urgent.result()
    errors = {call.call_id: call.error for call in deployment.select(tables.requests)}
    assert errors == {late.call_id: "Unavailable", urgent.call_id: None}
