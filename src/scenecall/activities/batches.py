"""Hand a batch's workflow its lines a page at a time, and record how each ended."""

from temporalio import activity

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.contract.failures import as_failures
from scenecall.contract.requests import payload_size
from scenecall.ledger import batches
from scenecall.ledger.database import Transaction
from scenecall.providers.prices import next_off_peak
from scenecall.wire import BatchLine, BatchOutcome, BatchPage, BatchRequest

PAGE_LINES = 250
CLOSING_MARGIN_SECONDS = 120
"""A line that started later than this before the peak might be billed in it."""


class BatchActivities:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.BATCH_PAGE)
    async def page(self, batch: BatchRequest) -> BatchPage:
        with as_failures():
            return await self._context.database.read(_page, batch)

    @activity.defn(name=wire.BATCH_RECORD)
    async def record(self, outcome: BatchOutcome) -> None:
        with as_failures():
            await self._context.database.write(batches.record, outcome)


def _page(tx: Transaction, batch: BatchRequest) -> BatchPage:
    lines: list[BatchLine] = []
    size = 0
    for row in batches.waiting(tx, batch.batch_id, PAGE_LINES):
        if (size := size + payload_size(row.request)) > wire.MAX_PAYLOAD_BYTES and lines:
            break
        request = row.request | {"asked_at": row.created_at.timestamp()}
        lines.append(BatchLine(row.number, request))
    if not batch.off_peak:
        return BatchPage(lines)
    start, end = next_off_peak(tx.now)
    if (end - start).total_seconds() <= CLOSING_MARGIN_SECONDS:
        start, end = next_off_peak(end)
    return BatchPage(lines, start.timestamp(), end.timestamp() - CLOSING_MARGIN_SECONDS)
