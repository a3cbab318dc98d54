"""Two workers in this process, and a way to hear from both."""

import asyncio

import pytest

from scenecall.calls.planning import Planner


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
