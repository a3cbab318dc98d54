"""A caller hears soon after its deadline, whatever the workers are doing."""

import asyncio
import contextlib
from datetime import timedelta

import pytest
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import ActivityInboundInterceptor, Interceptor, Worker

import scenecall
from scenecall import wire
from scenecall.client import call_watch
from scenecall.errors import Unavailable
from scenecall.ledger import tables
from scenecall.testing import Reply
from tests.deployment import eventually, http_client
from tests.integration.watching_flow import CallElsewhere
from tests.silent_proxy import SilentProxy

HEAR_WITHIN = 15


@pytest.fixture
async def bare_client(deployment, tmp_path, monkeypatch):
    """A client with no config and no ledger."""
    monkeypatch.chdir(tmp_path)
    client = await Client.connect(deployment.address)
    return await scenecall.connect(client=client, task_queue=deployment.queue)


async def last_event(handle):
    return [event async for event in handle.events()][-1]


@pytest.mark.long
async def test_every_kind_of_caller_hears_when_the_only_worker_is_killed(
    deployment, simulator, bare_client
):
    deployment.scene(deadline_seconds=6)
    worker, server = await asyncio.gather(deployment.spawn(), deployment.serve())
    scenes = await deployment.connect()
    http = await deployment.stack.enter_async_context(http_client(server.url))
    flows = {"task_queue": f"{deployment.queue}-flows"}
    plugins = [scenecall.ScenecallPlugin(serve=False)]
    flow_worker = Worker(scenes.client, workflows=[CallElsewhere], plugins=plugins, **flows)
    await deployment.stack.enter_async_context(flow_worker)
    simulator.script(*[Reply(delay=600)] * 3)
    keyed = {"key": "k", "tenant": deployment.tenant}

    flow = await scenes.client.start_workflow(
        CallElsewhere.run, deployment.queue, id=deployment.queue, **flows
    )
    await eventually(lambda: simulator.requests)
    async with asyncio.timeout(6 + HEAR_WITHIN):
        plain = await bare_client.start("ask", {"text": "plain"}, stream=True)
        with_key = await scenes.start("ask", {"text": "keyed"}, **keyed)
        await eventually(lambda: len(simulator.requests) == 3)
        worker.kill()
        posted = await http.post("/v1/calls", json={"scene": "ask", "input": {"text": "x"}})
        unplanned = await scenes.start("ask", {"text": "never planned"})
        by_id = bare_client.handle(plain.call_id)
        waits = [h.result() for h in (plain, with_key, unplanned, by_id)] + [last_event(plain)]
        endings = await asyncio.gather(*waits, return_exceptions=True)
        assert await flow.result() == "DeadlineExceeded"
        state = (await http.get(f"/v1/calls/{posted.json()['call_id']}")).json()

    assert [type(ending) for ending in endings] == [scenecall.DeadlineExceeded] * 5
    assert state["status"] == "failed" and "deadline" in state["error"]["message"]
    assert [await h.status() for h in (by_id, with_key, unplanned)] == ["failed"] * 3

    again = await scenes.start("ask", {"text": "keyed"}, **keyed)
    await deployment.start()
    assert (await again.result()).call_id != with_key.call_id
    await eventually(lambda: "pending" not in deployment.outcomes())
    assert len(simulator.requests) == 4
    deployment.assert_ledger_balances()


class AfterAttempt(Interceptor):
    """Runs `then` between an attempt's record in the ledger and its report to Temporal."""

    def __init__(self, then):
        self.then = then

    def intercept_activity(self, next):
        then = self.then

        class Inbound(ActivityInboundInterceptor):
            async def execute_activity(self, input):
                result = await super().execute_activity(input)
                if activity.info().activity_type == wire.ATTEMPT:
                    await then()
                return result

        return Inbound(next)


async def test_a_worker_returns_an_answer_that_reached_only_the_ledger(deployment, bare_client):
    deployment.scene(deadline_seconds=4)
    await deployment.start(
        interceptors=[AfterAttempt(lambda: asyncio.sleep(5))],
        graceful_shutdown_timeout=timedelta(seconds=0.1),
    )

    result = await bare_client.call("ask", {"text": "hi"})

    assert [result.call_id] == [row.call_id for row in deployment.rows()]


@pytest.mark.long
async def test_a_paid_answer_is_returned_with_no_worker_left(
    deployment, simulator, bare_client, monkeypatch
):
    """One answer is in the workflow's history, and the other only in the ledger."""
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    deployment.scene(deadline_seconds=5)
    stopping, answered = asyncio.Event(), []

    async def hold_back():
        answered.append(activity.info().workflow_id)
        is_first = len(answered) == 1
        await stopping.wait()
        await asyncio.sleep(1)  # By now, the worker takes no workflow tasks.
        if not is_first:
            raise Unavailable("The worker stopped here.")

    async with await deployment.worker(interceptors=[AfterAttempt(hold_back)]):
        scenes = await deployment.connect()
        in_history = await scenes.start("ask", {"text": "hi"})
        await eventually(lambda: answered)
        in_ledger = await scenes.start("ask", {"text": "hi"})
        await eventually(lambda: len(answered) == 2)
        stopping.set()

    with monkeypatch.context() as no_ledger:
        no_ledger.delenv("SCENECALL_DATABASE_URL")
        assert (await bare_client.handle(in_history.call_id).result()).attempts == 1
    assert (await in_ledger.result()).attempts == 1
    assert [await in_history.status(), await in_ledger.status()] == ["succeeded"] * 2


async def test_the_ledgers_deadline_counts_from_the_start_of_the_call(deployment, monkeypatch):
    deployment.scene(deadline_seconds=60)
    handle = await (await deployment.connect()).start("ask", {"text": "hi"})
    await asyncio.sleep(1)
    write, failures = deployment.database.write, [Unavailable("The ledger is away.")] * 2

    async def write_later(work, *args, **kwargs):
        if activity.in_activity() and failures:
            raise failures.pop()
        return await write(work, *args, **kwargs)

    monkeypatch.setattr(deployment.database, "write", write_later)
    scenes = await deployment.start()
    await handle.result()

    (call,) = deployment.select(tables.requests)
    run = await scenes.client.get_workflow_handle(handle.workflow_id).describe()
    # Here, both clocks are this machine's. The plan ran at least 2.5 s late.
    assert (call.deadline_at - run.start_time).total_seconds() == pytest.approx(60, abs=1.2)


async def test_a_caller_hears_when_temporal_itself_goes_silent(deployment, simulator, monkeypatch):
    monkeypatch.setattr(call_watch, "GRACE_SECONDS", 0)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    await deployment.start()
    simulator.always(lambda body: Reply("late", delay=600 if "hang" in str(body) else 0.5))
    with contextlib.closing(SilentProxy(f"temporal://{deployment.address}")) as proxy:
        client = await Client.connect(proxy.url.removeprefix("temporal://"))
        async with await scenecall.connect(deployment.save(), client=client) as scenes:
            answered = await scenes.start("ask", {"text": "x"}, deadline=4)
            hung = await scenes.start("ask", {"text": "hang"}, deadline=4)
            proxy.silence(new_too=True)

            async with asyncio.timeout(4 + HEAR_WITHIN):
                endings = await asyncio.gather(
                    answered.result(), hung.result(), return_exceptions=True
                )

    assert endings[0].text == "late" and isinstance(endings[1], scenecall.DeadlineExceeded)
