"""Tell a worker's attempts that their calls have ended.

Temporal says so only in the reply to a heartbeat, and each heartbeat is a billable action. A call
that is cancelled is closed in the ledger at once, and one query serves all of the attempts.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from scenecall.errors import Unavailable
from scenecall.ledger import call_requests
from scenecall.ledger.database import Database

POLL_SECONDS = 1
CALLS_IN_A_QUERY = 500


class Cancellations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._call_of: dict[Callable[[], None], str] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def watch(self, call_id: str, on_ended: Callable[[], None]) -> Iterator[None]:
        """Call `on_ended`, perhaps more than once, if the call is closed with an error."""
        self._call_of[on_ended] = call_id
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            yield
        finally:
            del self._call_of[on_ended]

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()

    async def _poll(self) -> None:
        while self._call_of:
            await asyncio.sleep(POLL_SECONDS)
            with contextlib.suppress(Unavailable):  # The next heartbeat will tell them.
                ended = await self._ended_calls()
                for on_ended, call_id in list(self._call_of.items()):
                    if call_id in ended:
                        on_ended()

    async def _ended_calls(self) -> set[str]:
        call_ids, ended = list(self._call_of.values()), set[str]()
        for start in range(0, len(call_ids), CALLS_IN_A_QUERY):
            some = call_ids[start : start + CALLS_IN_A_QUERY]
            ended.update(await self._database.read(call_requests.failed_among, some))
        return ended
