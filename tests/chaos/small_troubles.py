"""Calls that meet only a small trouble. The sixth promise says that each is answered."""

import asyncio
import itertools
import threading
import time
from collections import Counter
from dataclasses import replace

from scenecall.testing import Reply, failure
from tests.chaos.config import RATE_LIMIT, REQUESTS_A_MINUTE, SMALL_TROUBLES, STEADY
from tests.chaos.provider import ANSWER
from tests.weather import Account, Blip, rate_limit

CROWD, BAD_NEIGHBOURS, QUEUED_FOR_THE_RATE = 5, 9, 4
SECONDS_BETWEEN_ROUNDS = 15
CALLS_FOR_A_ROUND = 200
"""Of the whole run. So a short one is not made of small troubles alone."""

_ANSWER = replace(ANSWER, delay=0.2)
_POISONS = {
    "forbidden": failure("moderation", "openai"),
    "endless": failure("too_long", "openai"),
    "unanswerable": Reply("   "),
}


class SmallTroubles:
    """Both the steady provider, and its callers."""

    def __init__(self, simulator, callers):
        self._callers, self._lock = callers, threading.Lock()
        self._behaviours = {}
        self.waits = {trouble: [] for trouble in (*SMALL_TROUBLES, RATE_LIMIT)}
        """Of the callers whose own input is harmless."""
        self.harmed = Counter(dict.fromkeys(SMALL_TROUBLES, 0))
        self.first_round_is_over = asyncio.Event()
        simulator.always(self._reply, STEADY)

    def _reply(self, body):
        reply = self._behaviours.get(body["model"], lambda _: _ANSWER)(body)
        if reply is not _ANSWER:
            with self._lock:
                self.harmed[body["model"]] += 1
        return reply

    async def go_on(self, traffic):
        most = max(REQUESTS_A_MINUTE + QUEUED_FOR_THE_RATE, traffic.goal // 25)
        turns = iter(range(most))
        limited = (self._press_on_the_rate(turns, traffic) for _ in range(QUEUED_FOR_THE_RATE))
        await asyncio.gather(self._rounds(traffic), *limited)

    async def _press_on_the_rate(self, turns, traffic):
        """Call again as soon as there is an answer, so that the limit is always reached."""
        for _ in turns:
            if traffic.is_over:
                return
            await self._innocent_call(RATE_LIMIT)

    async def _rounds(self, traffic):
        for _ in range(max(1, traffic.goal // CALLS_FOR_A_ROUND)):
            if self.first_round_is_over.is_set():
                await asyncio.sleep(SECONDS_BETWEEN_ROUNDS)
                if traffic.is_over:
                    return
            self._behaviours = {
                "429s": Blip(1.5, rate_limit(retry_after=1), _ANSWER),
                "blip": Blip(3, failure("overloaded", "openai"), _ANSWER),
                "few-at-once": Account(2, seconds=1.5, answer=_ANSWER),
                "bad-neighbours": _judge_the_input,
            }
            await asyncio.gather(*map(self._crowd, SMALL_TROUBLES))
            self.first_round_is_over.set()

    async def _crowd(self, trouble):
        async with asyncio.TaskGroup() as calls:
            if trouble == "bad-neighbours":  # Of the same scene and tenant, and all in a row.
                words = list(itertools.islice(itertools.cycle(_POISONS), BAD_NEIGHBOURS))
                bad = [(each, calls.create_task(self._call(trouble, each))) for each in words]
                # An empty answer is tried again, so those calls are still failing meanwhile.
                await asyncio.wait([call for each, call in bad if each != "unanswerable"])
            for _ in range(CROWD):
                calls.create_task(self._innocent_call(trouble))

    async def _innocent_call(self, trouble):
        began = time.monotonic()
        if wait := await self._call(trouble):
            self.waits[trouble].append(replace(wait, accepted_at=began))

    async def _call(self, trouble, words=""):
        number = next(self._callers.numbers)
        scene = self._callers.scene_for(number, trouble)
        return await self._callers.guarded(self._callers.call(number, scene, words=words))


def _judge_the_input(body):
    return _POISONS.get(body["messages"][-1]["content"].split()[-1], _ANSWER)
