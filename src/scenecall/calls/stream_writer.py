"""Pass an answer's text to the ledger as it arrives, where readers in any process find it."""

import asyncio
import contextlib

from scenecall.errors import Unavailable
from scenecall.ledger import events
from scenecall.ledger.database import Database

WRITE_INTERVAL_SECONDS = 0.05


class StreamWriter:
    """Writes the first text at once, and later text in batches. The result carries the rest."""

    def __init__(self, database: Database, call_id: str, attempt: int) -> None:
        self._database, self._call_id, self._attempt = database, call_id, attempt
        self.has_text = False
        self._unwritten: list[str] = []
        self._arrived = asyncio.Event()
        self._task = asyncio.create_task(self._write())

    def add(self, text: str) -> None:
        self.has_text = True
        self._unwritten.append(text)
        self._arrived.set()

    def close(self) -> None:
        self._task.cancel()

    async def _write(self) -> None:
        # After a failed write, no one knows what readers have seen. It is safest to say no more.
        with contextlib.suppress(Unavailable):
            while await self._arrived.wait():
                self._arrived.clear()
                text, self._unwritten = "".join(self._unwritten), []
                await self._database.write(events.add_text, self._call_id, self._attempt, text)
                await asyncio.sleep(WRITE_INTERVAL_SECONDS)
