"""What the tests on two workers share."""

import asyncio
from datetime import timedelta
from functools import partial

import pytest

from scenecall.calls.planning import Planner
from scenecall.client import waiting


async def two_workers(deployment):
    await deployment.start()
    return await deployment.start()


@pytest.fixture
def served_by_both(monkeypatch):
    """Return a function that calls until each of two workers has planned a call.

    It gives the set of versions that answered, and of the classes of errors.
    """
    workers, plan = set(), Planner.plan

    async def noting_the_worker(planner, scene):
        workers.add(id(planner._context))
        return await plan(planner, scene)

    async def served(scenes, **options):
        workers.clear()
        found = set()
        async with asyncio.timeout(60):
            while len(workers) < 2:
                calls = (scenes.call("ask", {"text": "x"}, **options) for _ in range(3))
                for result in await asyncio.gather(*calls, return_exceptions=True):
                    failed = isinstance(result, Exception)
                    found.add(type(result) if failed else result.prompt_version)
        return found

    monkeypatch.setattr(Planner, "plan", noting_the_worker)
    return served


@pytest.fixture
def connect_for_a_crowd(deployment, monkeypatch):
    """On a busy machine a workflow task in a crowd can outlast Temporal's 10 s, and run twice."""
    seconds = 60
    # A longer task also reports less often, which the client must not take for an absent worker.
    monkeypatch.setattr(waiting, "WORKER_WAIT_SECONDS", seconds)

    async def connect():
        scenes = await deployment.connect()
        start, timeout = scenes.client.start_workflow, timedelta(seconds=seconds)
        scenes.client.start_workflow = partial(start, task_timeout=timeout)
        return scenes

    return connect
