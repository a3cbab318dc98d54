"""Limit how many long polls one client holds.

A Temporal frontend allows a namespace 1,200 at once, for all of its clients together.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import TypeVar

LONG_POLLS = 200
SHORTEST_HOLD_SECONDS = 0.25
"""Without it, a burst of callers would each send a poll, only to have it taken away."""
TAKEN_BACK_AT_ONCE = 16
"""A poll that is taken back stays open until its caller next runs."""
REFUSAL_PAUSE_SECONDS = 5.0

T = TypeVar("T")


class LongPolls:
    """A new caller takes the poll of the one that has waited longest, as its call may be short."""

    def __init__(self) -> None:
        self._held_until: OrderedDict[asyncio.Timeout, float] = OrderedDict()
        self._paused_until = 0.0
        self._open = 0

    @property
    def spare(self) -> int:
        """How many can go to callers that have had to wait without one."""
        is_paused = time.monotonic() < self._paused_until
        return 0 if is_paused else LONG_POLLS - len(self._held_until)

    def note_refusal(self) -> None:
        self._paused_until = time.monotonic() + REFUSAL_PAUSE_SECONDS

    async def hold(self, poll: Callable[[], Awaitable[T]], *, is_new: bool) -> T | None:
        """Return what `poll` returns. Return None if it gets no place, or loses its place."""
        if len(self._held_until) >= LONG_POLLS and not (is_new and self._take_one_back()):
            return None
        place = asyncio.timeout(None)
        self._open += 1
        try:
            async with place:
                self._held_until[place] = time.monotonic() + SHORTEST_HOLD_SECONDS if is_new else 0
                self._held_until.move_to_end(place, last=is_new)
                return await poll()
        except TimeoutError:
            return None
        finally:
            self._held_until.pop(place, None)
            self._open -= 1

    def _take_one_back(self) -> bool:
        place, held_until = next(iter(self._held_until.items()))
        if time.monotonic() < held_until or self._open >= LONG_POLLS + TAKEN_BACK_AT_ONCE:
            return False
        del self._held_until[place]
        place.reschedule(0)
        return True
