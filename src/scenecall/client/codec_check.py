"""Refuse to start what the workers could not read, or whose answer this process could not."""

import asyncio
import contextlib
import math
import time

from temporalio.client import Client
from temporalio.service import RPCError

from scenecall.contract.failures import CODEC_FIX
from scenecall.errors import ConfigError
from scenecall.runtime import codec, namespace

TRUST_SECONDS = 60
"""After a worker has matched."""
RECHECK_SECONDS = 1
"""After none has, so that a corrected worker is soon noticed."""
_TIMEOUT_SECONDS = 2


class CodecCheck:
    def __init__(self, client: Client, task_queue: str) -> None:
        self._client, self._task_queue = client, task_queue
        self._mismatch: str | None = None
        self._good_until = -math.inf
        self._has_asked = False
        self._asking = asyncio.Lock()

    async def require_match(self) -> None:
        """Raise ConfigError if there are workers, and each has another codec than this process."""
        # Calls wait together for the first answer. Later on, one asks and the others go ahead.
        if not (self._has_asked and self._asking.locked()):
            async with self._asking:
                if time.monotonic() >= self._good_until:
                    await self._ask()
        if self._mismatch:
            raise ConfigError(
                f"The workers on task queue '{self._task_queue}' have {self._mismatch}. "
                f"Nothing was sent. {CODEC_FIX}"
            )

    async def _ask(self) -> None:
        found: list[str | None] = []
        seconds = TRUST_SECONDS  # A slow server must not be made slower, and refuses nothing.
        with contextlib.suppress(RPCError, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                for worker in await namespace.recent_workers(self._client, self._task_queue):
                    found.append(await codec.mismatch(self._client, worker))
                    if found[-1] is None:
                        break
                else:
                    seconds = RECHECK_SECONDS
        self._mismatch = found[0] if found and seconds == RECHECK_SECONDS else None
        self._good_until, self._has_asked = time.monotonic() + seconds, True
