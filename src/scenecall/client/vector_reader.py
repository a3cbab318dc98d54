"""Fetch the vectors of embedding calls: from the ledger, or else through a worker."""

import base64
import contextlib
import secrets
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from temporalio.client import Client

from scenecall import wire
from scenecall.client.waiting import rpc_errors, wait_for_answer
from scenecall.errors import ConfigError, InvalidInput, Unavailable, UnknownCall
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import VectorCursor, VectorPage

if TYPE_CHECKING:
    from scenecall.ledger.database import Database

_IDS_A_PAGE = 512


class VectorReader:
    def __init__(
        self, client: Client, task_queue: str, ledger: Callable[[], "Database | None"]
    ) -> None:
        self._client, self._task_queue, self._ledger = client, task_queue, ledger

    async def read(self, call_ids: Sequence[str]) -> tuple[bytes, int]:
        """Return the calls' vectors, packed and in order, and their dimensions."""
        pieces = await self._from_ledger(call_ids) or await self._through_worker(call_ids)
        if len(lengths := sorted({dimensions for _, dimensions in pieces})) > 1:
            raise InvalidInput(f"These calls' vectors have different dimensions: {lengths}.")
        return b"".join(packed for packed, _ in pieces), lengths[0]

    async def _from_ledger(self, call_ids: Sequence[str]) -> list[tuple[bytes, int]]:
        # The ledger that this process finds may be an old one, and not the workers'.
        with contextlib.suppress(ConfigError, Unavailable, UnknownCall):
            if database := self._ledger():
                from scenecall.ledger import vectors  # It brings in SQLAlchemy.

                stored = await database.read(vectors.of_calls, call_ids)
                return [(each.packed, each.dimensions) for each in stored]
        return []

    async def _through_worker(self, call_ids: Sequence[str]) -> list[tuple[bytes, int]]:
        pieces, done, skipped = [], 0, 0
        while done < len(call_ids):
            page = await self._page(
                VectorCursor(list(call_ids[done : done + _IDS_A_PAGE]), skipped)
            )
            pieces.append((base64.b64decode(page.base64), page.dimensions))
            done, skipped = done + page.calls_done, page.skipped_bytes
        return pieces

    async def _page(self, cursor: VectorCursor) -> VectorPage:
        with rpc_errors():
            workflow = await self._client.start_workflow(
                wire.SCENE_VECTORS,
                cursor,
                id=f"vectors-{secrets.token_hex(8)}",
                task_queue=self._task_queue,
                result_type=VectorPage,
                static_summary="Read vectors for a client that has no ledger",
                rpc_timeout=RPC_TIMEOUT,
            )
        page = await wait_for_answer(self._client, workflow, withdraw=True, result_type=VectorPage)
        return cast(VectorPage, page)
