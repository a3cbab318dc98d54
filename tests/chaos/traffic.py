"""The main stream of callers. A new one starts only when there is room, as the fleet allows."""

import asyncio
import random

from tests.chaos.lists import Lists
from tests.chaos.sessions import Sessions

SHORTEST_SECONDS = 50
"""About one round of faults and of weather. A short run sends its calls more slowly."""
SCENES = {"plain": 45, "structured": 35, "no-backup": 15, "critical": 5}
SESSION_EVERY, LIST_EVERY = 61, 31
"""In callers. Odd, so that both attempt modes get their share."""


class Traffic:
    def __init__(self, callers, goal, options):
        self._callers, self.goal, self._options = callers, goal, options
        self.sessions, self.lists = Sessions(callers), Lists(callers)
        self.only_calls = True
        """While a worker may not know sessions or lists."""
        self.is_over = False

    @property
    def share_begun(self):
        return self._callers.calls / self.goal

    async def flow(self, has_met_everything):
        """Go on to the goal, and past it for as long as some trouble is still to come."""
        rate = min(self._options.rate, self.goal / SHORTEST_SECONDS)
        room, turn = asyncio.Semaphore(self._options.in_flight), 0
        async with asyncio.TaskGroup() as self._tasks:
            while self.share_begun < 1 or not has_met_everything():
                await room.acquire()
                self._start(self._next_caller(turn)).add_done_callback(lambda _: room.release())
                turn += not self.only_calls
                await asyncio.sleep(1 / (rate if self.share_begun < 1 else min(rate, 2)))
            self.is_over = True

    def _start(self, work):
        return self._tasks.create_task(self._callers.guarded(work))

    def _next_caller(self, turn):
        number = next(self._callers.numbers)
        if not self.only_calls and turn % SESSION_EVERY == 0:
            return self.sessions.talk(number)
        if not self.only_calls and turn % LIST_EVERY == 1:
            return self.lists.embed(number)
        return self._mixed_call(number)

    async def _mixed_call(self, number):
        dice = random.Random(f"{self._options.seed} {number}")
        scene = self._callers.scene_for(number, *dice.choices(list(SCENES), SCENES.values()))
        options = {
            "key": f"key-{number}" if dice.random() < 0.4 else None,
            "tenant": dice.choice([None, "a", "b"]),
            "flow": dice.choice([None, None, f"flow-{number // 50}"]),
            "stream": dice.random() < 0.2,
            # Faults outlast the short ones, which tests that a caller hears in time.
            "deadline": dice.choices([None, 1, 5], [95, 1, 4])[0],
        }
        cancel_after = dice.uniform(0, 1) if dice.random() < 0.02 else None
        if options["key"] and dice.random() < 0.25:  # During the call, or after it.
            self._start(self._duplicate(dice.uniform(0, 10), number, scene, options))
        await self._callers.call(number, scene, cancel_after, **options)

    async def _duplicate(self, seconds, number, scene, options):
        await asyncio.sleep(seconds)
        await self._callers.call(number, scene, is_duplicate=True, **options)
