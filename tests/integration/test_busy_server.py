"""A server that turns waiting callers away has not lost their calls."""

import asyncio

import pytest
from temporalio.client import Client
from temporalio.service import RetryConfig

import scenecall
from scenecall.client import waiting
from scenecall.runtime import embedded
from scenecall.testing import Reply

LONG_POLLS = 25  # Of each kind. The polls of workers, the server's own among them, must fit.


@pytest.fixture
def temporal_address(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_SETTINGS", [f"frontend.namespaceCount={LONG_POLLS}"])
    server = embedded.EmbeddedServer(tmp_path)
    yield server.join().address
    server.leave()


@pytest.mark.slow
async def test_more_callers_than_the_server_lets_wait_all_get_answers(deployment, monkeypatch):
    monkeypatch.setattr(waiting, "SERVER_WAIT_SECONDS", 3)
    await deployment.start()
    # The SDK's own retries would hide the refusals for longer than the test runs.
    client = await Client.connect(deployment.address, retry_config=RetryConfig(max_retries=1))
    scenes = await scenecall.connect(deployment.save(), client=client)
    callers = 2 * LONG_POLLS
    deployment.simulator.script(*[Reply("slow", delay=10)] * callers)

    results = await asyncio.gather(*(scenes.call("ask", {"text": "hi"}) for _ in range(callers)))

    assert [result.text for result in results] == ["slow"] * callers
