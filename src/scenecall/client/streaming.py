"""Follow a call's answer as it is written, from any process that can read the ledger."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from scenecall.contract.results import CallResult, StreamEvent
from scenecall.errors import Unavailable
from scenecall.ledger import events
from scenecall.ledger.database import Database, Row, Transaction

POLL_SECONDS = 0.02
SECONDS_FOR_A_READER = 0.00005
"""Each poll wakes every reader, so thousands of them are polled for less often."""


@dataclass(frozen=True)
class _PendingRead:
    call_id: str
    after: int
    found: asyncio.Future[list[Row]]


class EventFeed:
    """Polls the ledger for stream events. One query serves all the readers in a process."""

    def __init__(
        self,
        database: Database,
        read_after: Callable[[Transaction, Mapping[str, int]], Sequence[Row]] = events.read_after,
    ) -> None:
        self.database, self._read_after = database, read_after
        self._pending_reads: list[_PendingRead] = []
        self._readers = 0
        self._polling: asyncio.Task[None] | None = None

    async def next(self, call_id: str, after: int) -> list[Row]:
        """Return the call's events after position `after`, from the next poll.

        The list is empty if there is nothing new or the ledger cannot be reached. In both cases,
        the call's result supplies any missing text.
        """
        self._pending_reads.append(wanted := _PendingRead(call_id, after, asyncio.Future()))
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        return await wanted.found

    async def _poll(self) -> None:
        while self._pending_reads:
            await asyncio.sleep(max(POLL_SECONDS, self._readers * SECONDS_FOR_A_READER))
            wanted, self._pending_reads = self._pending_reads, []
            self._readers = len(wanted)
            earliest = {w.call_id: w.after for w in sorted(wanted, key=lambda w: -w.after)}
            found: defaultdict[str, list[Row]] = defaultdict(list)
            try:
                with contextlib.suppress(Unavailable):
                    for row in await self.database.read(self._read_after, earliest):
                        found[row.call_id].append(row)
            finally:
                for each in wanted:
                    if not each.found.done():
                        rows = found[each.call_id]
                        each.found.set_result([row for row in rows if row.position > each.after])


async def follow(
    feed: EventFeed | None, call_id: str, result: Coroutine[Any, Any, CallResult[Any]], after: int
) -> AsyncGenerator[StreamEvent, None]:
    """Yield a call's stream events after offset `after`, and then its result.

    The text since the last reset always adds up to the result's text, even if events were lost.
    """
    ending = asyncio.create_task(result)
    position = 0
    text: list[str] = []
    try:
        while feed is not None:
            ended = ending.done()  # Then this read is the last, and sees all that there will be.
            for row in await feed.next(call_id, position):
                position = row.position
                text = [] if row.kind == "reset" else text
                text.append(row.text)
                if position > after:
                    yield StreamEvent(row.kind, position, row.attempt, row.text)
            if ended:
                break
        answer = await ending
    finally:
        ending.cancel()
        ending.add_done_callback(lambda task: task.cancelled() or task.exception())

    seen = "".join(text)
    rest: list[tuple[Literal["text", "reset"], str]] = [("text", answer.text[len(seen) :])]
    expired = after > (position + 1 if position else 0)
    if expired or not answer.text.startswith(seen):
        position, rest = max(position, after), [("reset", ""), ("text", answer.text)]
    for kind, piece in rest:
        position += 1
        if position > after and (piece or kind == "reset"):
            yield StreamEvent(kind, position, answer.attempts, piece)
    yield StreamEvent("result", position, answer.attempts, result=answer)
