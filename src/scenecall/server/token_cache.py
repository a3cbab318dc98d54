"""A server's copy of the ledger's tokens. All requests share it, and share each read of it."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from scenecall.errors import Unavailable
from scenecall.ledger import tokens
from scenecall.ledger.database import Database, Transaction
from scenecall.ledger.tokens import Grant

TRUSTED_SECONDS = 1.0
"""How old the copy may be when it admits a token. So a revoked token fails within this time."""
SECONDS_BETWEEN_READS = 0.1
"""However many wrong tokens arrive, the ledger is asked no more often than this."""
PATIENCE_SECONDS = 5.0
"""How long a request waits for a ledger that does not answer."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Copy:
    version: tokens.Version
    grants: dict[str, Grant]
    ledger_time: datetime
    asked_at: float
    """On the monotonic clock."""


class TokenCache:
    def __init__(self, database: Database, copy: _Copy) -> None:
        self._database, self._copy = database, copy
        self._reading: asyncio.Task[None] | None = None
        self._tried_at = copy.asked_at
        self._is_failing = False
        self._has_had_tokens = copy.version.created > 0

    @classmethod
    async def load(cls, database: Database) -> Self:
        return cls(database, await database.read(_latest, None, time.monotonic()))

    async def find(self, token: str) -> Grant | None:
        """Return what the token allows, or None if it is unknown, revoked or expired."""
        if not token.startswith(tokens.PREFIX):
            return None
        return await self.find_by_hash(tokens.hash_of(token))

    async def find_by_hash(self, token_hash: str) -> Grant | None:
        # One that the copy lacks may have been created a moment ago.
        max_age = TRUSTED_SECONDS if token_hash in self._copy.grants else 0
        if not await self._refresh(max_age, PATIENCE_SECONDS):
            # The ledger's own error names hosts, and this caller is not known yet.
            raise Unavailable("Tokens cannot be checked, because the ledger does not answer.")
        grant = self._copy.grants.get(token_hash)
        return None if grant is None or grant.has_expired(self._copy.ledger_time) else grant

    async def has_had_tokens(self) -> bool:
        """Return whether a token was ever created. With the ledger away, give its last answer."""
        if not self._has_had_tokens:
            await self._refresh(SECONDS_BETWEEN_READS, TRUSTED_SECONDS)
        return self._has_had_tokens

    async def close(self) -> None:
        if self._reading is not None:
            self._reading.cancel()
            await asyncio.wait([self._reading])

    async def _refresh(self, max_age_seconds: float, wait_seconds: float) -> bool:
        """Wait for a copy that is recent enough, and return whether there is one."""
        oldest = time.monotonic() - max_age_seconds
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait_seconds):
                while self._copy.asked_at < oldest:
                    if self._reading is None or self._reading.done():
                        self._reading = asyncio.create_task(self._read())
                    await asyncio.shield(self._reading)
        return self._copy.asked_at >= oldest

    async def _read(self) -> None:
        await asyncio.sleep(max(0, self._tried_at + SECONDS_BETWEEN_READS - time.monotonic()))
        self._tried_at = time.monotonic()
        try:
            self._copy = await self._database.read(_latest, self._copy, self._tried_at)
        except Unavailable as error:
            if not self._is_failing:
                logger.warning("Tokens cannot be checked. %s", error)
            self._is_failing = True
        else:
            self._is_failing = False
            self._has_had_tokens |= self._copy.version.created > 0


def _latest(tx: Transaction, known: _Copy | None, asked_at: float) -> _Copy:
    version = tokens.version(tx)
    grants = known.grants if known and known.version == version else tokens.grants_by_hash(tx)
    return _Copy(version, grants, tx.now, asked_at)
