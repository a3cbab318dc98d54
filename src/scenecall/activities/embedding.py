"""The activities that divide a list of texts into parts, and read its vectors."""

import base64
from typing import Any

from temporalio import activity

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.calls.plans import deadline_seconds
from scenecall.contract import requests, versions
from scenecall.contract.failures import as_failures
from scenecall.ledger import vectors
from scenecall.ledger.database import Transaction
from scenecall.project import embedding_scenes
from scenecall.wire import Division, ListRequest, VectorCursor, VectorPage


class EmbeddingActivities:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.DIVIDE)
    async def divide(self, sent: dict[str, Any]) -> Division:
        """Check every text before any is paid for, and say where each part starts."""
        with as_failures():
            project = self._context.project
            request = requests.validate_request(versions.read_request(ListRequest, sent).call)
            scene = project.scene(request.scene)
            embedding_scenes.check_texts(scene.name, scene.settings, request.texts)
            starts = embedding_scenes.part_starts(project.config, scene.settings, request.texts)
            return Division(starts, deadline_seconds(request, scene))

    @activity.defn(name=wire.READ_VECTORS)
    async def read(self, cursor: VectorCursor) -> VectorPage:
        with as_failures():
            return await self._context.database.read(read_page, cursor)


def read_page(tx: Transaction, cursor: VectorCursor) -> VectorPage:
    """Return as many of the vectors as one payload holds. All have one length."""
    page, skipped, dimensions = b"", cursor.skipped_bytes, 0
    for done, call_id in enumerate(cursor.call_ids):
        stored = vectors.of_call(tx, call_id)
        if page and stored.dimensions != dimensions:
            return VectorPage(_base64(page), dimensions, done)
        dimensions = stored.dimensions
        end = skipped + wire.MAX_PAGE_BYTES - len(page)
        page += stored.packed[skipped:end]
        if end < len(stored.packed):
            return VectorPage(_base64(page), dimensions, done, end)
        skipped = 0
    return VectorPage(_base64(page), dimensions, len(cursor.call_ids))


def _base64(packed: bytes) -> str:
    return base64.b64encode(packed).decode()
