"""One worker's waiting calls. The ledger decides their order; this only says when to ask it.

Only the first call of each line is woken. When it leaves, it wakes the next. One poll serves all
of them, to notice what other workers release and what time alone changes.
"""

import asyncio
import bisect
import contextlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from scenecall.errors import Unavailable
from scenecall.ledger import queue, shared_answers
from scenecall.ledger.database import Database

DEFAULT_CAPACITY = 300
POLL_SECONDS = 0.05
WAKE_ANYWAY_SECONDS = 0.25
RENEW_SECONDS = 1.5
SECONDS_PER_CHECK = 0.05
"""Checks that are only made in case are spread this far apart, however many calls wait."""
SHORTEST_RECHECK_SECONDS = 2
ANSWER_LINE = "answer:"
"""With a call's id, the line of the equal calls that wait for its answer."""


@dataclass(eq=False)
class Seat:
    call_id: str
    line: str | None = None
    order: tuple[float, ...] = ()
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    must_park: bool = False
    """The room is full, and this call is to give its activity's slot back for a while."""


class WaitingRoom:
    def __init__(self, database: Database, capacity: int = DEFAULT_CAPACITY) -> None:
        self.capacity = capacity
        self._database = database
        self._lines: dict[str, list[Seat]] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def visit(self, seat: Seat) -> Iterator[None]:
        """Free the seat afterwards, if the call took it."""
        try:
            yield
        finally:
            self._leave(seat)

    async def wait(self, seat: Seat, line: str, order: tuple[float, ...], seconds: float) -> None:
        """Stand in a line until it may be this call's turn, or for at most `seconds`."""
        if seat.line != line:
            self._join(seat, line, order)
        # A call behind the first also asks now and then, since it may have a reason to give up.
        recheck = max(SHORTEST_RECHECK_SECONDS, self._size * SECONDS_PER_CHECK)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, recheck)):
                await seat.woken.wait()
        seat.woken.clear()

    def wake(self, lines: Iterable[str]) -> None:
        """Wake the first call in each of these lines."""
        for line in lines:
            if seats := self._lines.get(line):
                seats[0].woken.set()

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()

    @property
    def _size(self) -> int:
        return sum(map(len, self._lines.values()))

    def _join(self, seat: Seat, line: str, order: tuple[float, ...]) -> None:
        self._leave(seat)
        seat.line, seat.order = line, order
        bisect.insort(self._lines.setdefault(line, []), seat, key=lambda other: other.order)
        if self._size > self.capacity:
            last = max(self._lines.values(), key=len)[-1]
            self._leave(last)
            last.must_park = True
            last.woken.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())

    def _leave(self, seat: Seat) -> None:
        if (line := seat.line) is None:
            return
        seats, seat.line = self._lines[line], None
        was_first = seats[0] is seat
        seats.remove(seat)
        if not seats:
            del self._lines[line]
        elif was_first:
            self.wake([line])

    async def _poll(self) -> None:
        seen, woken_at, renewed_at = None, time.monotonic(), time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not self._lines:
                return
            now, latest = time.monotonic(), seen
            with contextlib.suppress(Unavailable):  # The calls will hear of that themselves.
                if now - renewed_at > RENEW_SECONDS:
                    call_ids = [seat.call_id for seats in self._lines.values() for seat in seats]
                    await self._database.write(queue.renew, call_ids)
                    renewed_at = now
                await self._wake_for_answers()
                latest = await self._database.read(queue.activity)
            queues = [line for line in self._lines if not line.startswith(ANSWER_LINE)]
            pause = WAKE_ANYWAY_SECONDS if latest == seen else 0
            if now - woken_at >= max(pause, len(queues) * SECONDS_PER_CHECK):
                seen, woken_at = latest, now
                self.wake(queues)

    async def _wake_for_answers(self) -> None:
        """Wake the calls whose buyer has finished or stopped. One query serves them all."""
        lines = (line for line in self._lines if line.startswith(ANSWER_LINE))
        if buyers := [line.removeprefix(ANSWER_LINE) for line in lines]:
            buying = await self._database.read(shared_answers.still_buying, buyers)
            self.wake(ANSWER_LINE + buyer for buyer in buyers if buyer not in buying)
