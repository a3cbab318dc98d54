"""More callers wait than there are long polls for. Each hears of its own call, and quietly."""

import asyncio
import collections
import logging

import pytest
from temporalio import workflow
from temporalio.client import Client, Interceptor, OutboundInterceptor
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

import scenecall
from scenecall.client import endings, long_polls, outage, start_limiter, waiting, waiting_line
from scenecall.runtime import embedded
from scenecall.testing import Reply
from tests.deployment import eventually

SERVER_POLLS = 25  # Of each kind. The polls of workers, the server's own among them, must fit.
CLIENT_POLLS = 3


@pytest.fixture(scope="module")
def temporal_address(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        others = [each for each in embedded._SETTINGS if "namespaceCount" not in each]
        patch.setattr(embedded, "_SETTINGS", [*others, f"frontend.namespaceCount={SERVER_POLLS}"])
        server = embedded.EmbeddedServer(tmp_path_factory.mktemp("server"))
        address = server.join().address
    yield address
    server.leave()


class Traffic:
    """Counts a client's history reads and lists, and can make either kind fail."""

    def __init__(self, client):
        self.polling, self.counts, self.failures = [], collections.Counter(), {}
        service = client.workflow_service
        self._history, self._list = (
            service.get_workflow_execution_history,
            service.list_workflow_executions,
        )
        service.get_workflow_execution_history = self.history
        service.list_workflow_executions = self.list

    def _count(self, kind):
        self.counts[kind] += 1
        if status := self.failures.get(kind):
            raise RPCError("made to fail", status, b"")

    async def history(self, request, **options):
        self._count("poll" if request.wait_new_event else "read")
        if not request.wait_new_event:
            return await self._history(request, **options)
        self.polling.append(request.execution.workflow_id)
        try:
            return await self._history(request, **options)
        except RPCError as error:
            self.counts[error.status] += 1
            raise
        finally:
            self.polling.remove(request.execution.workflow_id)

    async def list(self, request, **options):
        self._count("list")
        return await self._list(request, **options)


@workflow.defn(sandboxed=False)
class GoesOnOnce:
    @workflow.run
    async def run(self, is_last: bool) -> str:
        if not is_last:
            workflow.continue_as_new(True)
        return "the last run"


class Crowd:
    """Callers of workflows that no worker takes, so that each ends when the test ends it."""

    def __init__(self, client, queue):
        self.client, self.queue, self.traffic = client, queue, Traffic(client)
        self.handles, self.waits = [], []

    async def add(self, count):
        names = [f"{self.queue}-{len(self.handles) + n}" for n in range(count)]
        start = self.client.start_workflow
        handles = [await start(GoesOnOnce.run, False, id=n, task_queue=self.queue) for n in names]
        self.handles += handles
        for handle in handles:
            wait = waiting.wait_for_answer(self.client, handle, withdraw=False, result_type=str)
            self.waits.append(asyncio.create_task(wait))
        await asyncio.sleep(0)

    async def end(self, number):
        await self.handles[number].terminate()
        with pytest.raises(scenecall.CallCancelled):
            await asyncio.wait_for(self.waits[number], 30)


@pytest.fixture
async def crowd(deployment, monkeypatch):
    monkeypatch.setattr(long_polls, "LONG_POLLS", CLIENT_POLLS)
    monkeypatch.setattr(waiting_line, "ROUND_SECONDS", 0.1)
    monkeypatch.setattr(waiting, "WORKER_WAIT_SECONDS", 600)
    crowd = Crowd(await Client.connect(deployment.address), deployment.queue)
    await crowd.add(12)
    yield crowd
    for wait in crowd.waits:
        wait.cancel()
    await asyncio.gather(*crowd.waits, return_exceptions=True)
    assert not crowd.traffic.polling
    assert not endings._in_use


async def test_the_list_tells_callers_with_no_poll_in_any_order(crowd, monkeypatch):
    monkeypatch.setattr(waiting_line, "FEWEST_CHECKS", 0)
    monkeypatch.setattr(waiting_line, "MOST_CHECKS", 0)
    monkeypatch.setattr(waiting_line, "RUNS_IN_A_QUERY", 5)
    for number in (11, 4, 8):
        await crowd.end(number)
    assert sum(wait.done() for wait in crowd.waits) == crowd.traffic.counts["read"] == 3
    assert len(crowd.traffic.polling) == CLIENT_POLLS


async def test_a_new_caller_takes_the_poll_of_the_oldest(crowd):
    await asyncio.sleep(long_polls.SHORTEST_HOLD_SECONDS)
    await crowd.add(1)
    expected = [crowd.handles[number].id for number in (1, 2, 12)]
    await eventually(lambda: crowd.traffic.polling == expected)
    await crowd.end(12)
    await eventually(lambda: crowd.handles[0].id in crowd.traffic.polling)


async def test_callers_follow_a_workflow_into_its_next_run(crowd):
    async with Worker(crowd.client, task_queue=crowd.queue, workflows=[GoesOnOnce]):
        assert await asyncio.gather(*crowd.waits) == ["the last run"] * 12


async def test_callers_hear_though_the_list_is_closed_to_them(crowd, monkeypatch, caplog):
    monkeypatch.setattr(waiting_line, "FEWEST_CHECKS", 0)
    crowd.traffic.failures["list"] = RPCStatusCode.PERMISSION_DENIED
    await crowd.end(11)
    await eventually(lambda: crowd.traffic.counts["list"] > 1)
    assert caplog.text.count("will not list workflows") == 1


async def test_a_caller_that_knows_of_the_end_does_not_wait_for_the_list(crowd, monkeypatch):
    monkeypatch.setattr(waiting_line, "FEWEST_CHECKS", 0)
    monkeypatch.setattr(waiting_line, "MOST_CHECKS", 0)
    monkeypatch.setattr(long_polls.LongPolls, "_take_one_back", lambda _: False)
    crowd.traffic.failures["list"] = RPCStatusCode.RESOURCE_EXHAUSTED
    handle = crowd.handles[11]
    with pytest.raises(scenecall.CallCancelled):
        await asyncio.wait_for(waiting.answer_or(crowd.client, handle, handle.terminate, 0), 30)


async def test_a_critical_call_starts_ahead_of_a_burst(deployment, monkeypatch):
    monkeypatch.setattr(start_limiter, "STARTS_AT_ONCE", 1)
    deployment.scene("urgent", critical=True)
    scenes = await deployment.connect()
    burst = [asyncio.create_task(scenes.start("ask", {"text": "hi"})) for _ in range(20)]
    await asyncio.sleep(0)
    await scenes.start("urgent", {"text": "hi"})
    assert sum(start.done() for start in burst) < 15
    await asyncio.gather(*burst)


async def test_every_caller_gives_up_on_a_lost_server(crowd, monkeypatch):
    monkeypatch.setattr(outage, "SERVER_WAIT_SECONDS", 1)
    crowd.traffic.failures = dict.fromkeys(("list", "read", "poll"), RPCStatusCode.UNAVAILABLE)
    errors = await asyncio.gather(*crowd.waits[CLIENT_POLLS:], return_exceptions=True)
    assert {type(error) for error in errors} == {scenecall.Unavailable}


@pytest.mark.slow
async def test_callers_whose_polls_the_server_refuses_get_answers(deployment, caplog, capfd):
    scenes = await deployment.start()
    traffic, callers = Traffic(scenes.client), SERVER_POLLS + 10
    deployment.simulator.script(*[Reply("slow", delay=6)] * callers)
    handles = await asyncio.gather(*(scenes.start("ask", {"text": "hi"}) for _ in range(callers)))

    results = await asyncio.gather(*(handle.result() for handle in handles))

    assert [result.text for result in results] == ["slow"] * callers
    assert traffic.counts[RPCStatusCode.RESOURCE_EXHAUSTED] > 0
    assert [r for r in caplog.records if r.levelno >= logging.WARNING] == []
    assert "get_workflow_execution_history" not in "".join(capfd.readouterr())


async def test_a_wait_goes_through_the_clients_interceptors(deployment):
    class Outbound(OutboundInterceptor):
        def fetch_workflow_history_events(self, input):
            waited_for.append(input.id)
            return super().fetch_workflow_history_events(input)

    class Credentials(Interceptor):
        def intercept_client(self, next):
            return Outbound(next)

    waited_for = []
    await deployment.start()
    client = await Client.connect(deployment.address, interceptors=[Credentials()])
    scenes = await scenecall.connect(deployment.save(), client=client)

    handle = await scenes.start("ask", {"text": "x"})

    assert (await handle.result()).attempts == 1 and handle.workflow_id in waited_for
