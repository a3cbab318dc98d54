"""Make a call, and keep how it ended for its caller."""

import asyncio
import contextlib
import itertools
import time
import traceback
from collections import Counter
from dataclasses import dataclass

import scenecall
from tests.chaos.config import DEADLINE_SECONDS, scene_in

GIVE_UP_SECONDS = DEADLINE_SECONDS + 90


@dataclass(frozen=True)
class Wait:
    """One caller's wait for an accepted call, on the monotonic clock."""

    number: int
    ending: str
    accepted_at: float
    deadline_seconds: float
    heard_at: float


class Callers:
    """Each call, session and list has a number. It is in its text, and in its rows' tags."""

    def __init__(self, scenes):
        self.scenes, self.modes, self.numbers = scenes, ("activity",), itertools.count()
        self.endings, self.critical, self.waits, self.untyped_errors = Counter(), set(), [], []
        self.calls = 0
        """Accepted so far. A session counts its steps, and a list its parts. No duplicates."""

    def scene_for(self, number, scene):
        return scene_in(self.modes[number % len(self.modes)], scene)

    async def call(self, number, scene, cancel_after=None, words="", is_duplicate=False, **options):
        """Return the caller's wait, or None if the call was not accepted."""
        if scene.startswith("critical"):
            self.critical.add(number)
        input, tags = {"text": f"call#{number} {words}".strip()}, {"number": str(number)}
        try:
            handle = await self.scenes.start(scene, input, tags=tags, **options)
        except (scenecall.Unavailable, scenecall.DeadlineExceeded):  # Temporal is away.
            self.endings["not accepted"] += 1
            await asyncio.sleep(1)
            return None
        accepted_at = time.monotonic()
        self.calls += not is_duplicate
        if cancel_after is not None:
            await asyncio.sleep(cancel_after)
            with contextlib.suppress(scenecall.Unavailable):
                await handle.cancel()
        ending, _ = await ending_of(handle.result())
        self.endings[ending] += 1
        deadline = options.get("deadline") or DEADLINE_SECONDS
        self.waits.append(wait := Wait(number, ending, accepted_at, deadline, time.monotonic()))
        return wait

    async def guarded(self, work):
        """Keep an unexpected exception for the judge, so that it does not end a long run."""
        try:
            return await work
        except Exception:
            self.untyped_errors.append(traceback.format_exc())
            return None

    async def running(self):
        """Return the ids of the workflows that have not ended."""
        query = "ExecutionStatus = 'Running'"
        return [run.id async for run in self.scenes.client.list_workflows(query)]


async def ending_of(result, seconds=GIVE_UP_SECONDS):
    """Return the name of the ending, and the result if there is one."""
    try:
        async with asyncio.timeout(seconds):
            return "answered", await result
    except scenecall.SceneError as error:
        return type(error).__name__, None
    except TimeoutError:
        return "unfinished", None
