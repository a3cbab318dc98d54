"""The calls of a run, and how each ended for its caller."""

import asyncio
import contextlib
import random
import time
from collections import Counter
from dataclasses import dataclass

import scenecall

CALLS_A_SECOND = 10
SHORTEST_TRAFFIC_SECONDS = 55
"""About one round of faults and of weather. A short run sends its calls more slowly."""
DEADLINE_SECONDS = 120
SCENES = {"plain": 45, "structured": 35, "no-backup": 15, "critical": 5}


@dataclass(frozen=True)
class Wait:
    """One caller's wait for an accepted call, on the monotonic clock."""

    number: int
    ending: str
    accepted_at: float
    deadline_seconds: float
    heard_at: float


class Callers:
    def __init__(self, scenes, seed):
        self.scenes, self._seed = scenes, seed
        self.started, self.endings, self.critical, self.waits = 0, Counter(), set(), []

    async def trickle(self, count, has_met_everything):
        seconds_apart = max(1 / CALLS_A_SECOND, SHORTEST_TRAFFIC_SECONDS / count)
        async with asyncio.TaskGroup() as calls:
            for number in range(count):
                self.started += 1
                calls.create_task(self._mixed_call(number))
                # On a slow machine, the last calls are kept for the trouble that is still to come.
                too_soon = count - number < 40 and not has_met_everything()
                await asyncio.sleep(1 if too_soon else seconds_apart)

    async def _mixed_call(self, number):
        dice = random.Random(f"{self._seed} {number}")
        (scene,) = dice.choices(list(SCENES), SCENES.values())
        options = {
            "key": f"key-{number}" if dice.random() < 0.4 else None,
            "tenant": dice.choice([None, "a", "b"]),
            "flow": dice.choice([None, None, f"flow-{number // 50}"]),
            "stream": dice.random() < 0.2,
            # Faults outlast the short ones, which tests that a caller hears in time.
            "deadline": dice.choices([None, 1, 5], [90, 2, 8])[0],
        }
        cancel_after = dice.uniform(0, 1) if dice.random() < 0.03 else None
        calls = [self.call(number, scene, cancel_after, **options)]
        if options["key"] and dice.random() < 0.5:  # A duplicate, during the call or after it.
            calls.append(self._later(dice.uniform(0, 10), number, scene, **options))
        await asyncio.gather(*calls)

    async def _later(self, seconds, *arguments, **options):
        await asyncio.sleep(seconds)
        await self.call(*arguments, **options)

    async def call(self, number, scene, cancel_after=None, **options):
        self.critical |= {number} if scene == "critical" else set()
        text, tags = f"call#{number}", {"number": str(number)}
        try:
            handle = await self.scenes.start(scene, {"text": text}, tags=tags, **options)
        except (scenecall.Unavailable, scenecall.DeadlineExceeded):  # Temporal is away.
            self.endings["not accepted"] += 1
            return
        accepted_at = time.monotonic()
        if cancel_after is not None:
            await asyncio.sleep(cancel_after)
            with contextlib.suppress(scenecall.Unavailable):
                await handle.cancel()
        ending = await _ending_of(handle)
        self.endings[ending] += 1
        deadline = options.get("deadline") or DEADLINE_SECONDS
        self.waits.append(Wait(number, ending, accepted_at, deadline, time.monotonic()))

    async def running(self):
        """Return the ids of the workflows that have not ended."""
        query = "ExecutionStatus = 'Running'"
        return [run.id async for run in self.scenes.client.list_workflows(query)]

    async def wait_until_quiet(self, deployment):
        """For calls whose caller was told Unavailable, and for the sweep."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DEADLINE_SECONDS):
                while await self.running() or "pending" in _outcomes(deployment):
                    await asyncio.sleep(1)


async def _ending_of(handle):
    try:
        async with asyncio.timeout(DEADLINE_SECONDS + 90):
            await handle.result()
    except scenecall.SceneError as error:
        return type(error).__name__
    except TimeoutError:
        return "unfinished"
    return "answered"


def _outcomes(deployment):
    try:
        return deployment.outcomes()
    except scenecall.Unavailable:  # Its connection is from before a restart.
        return ["pending"]
