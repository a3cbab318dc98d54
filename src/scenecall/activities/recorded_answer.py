"""The activity that looks for an answer which was recorded, but never reached its workflow."""

from temporalio import activity

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.calls.outcomes import recorded_answer
from scenecall.contract.failures import as_failures
from scenecall.ledger import reports
from scenecall.ledger.database import Transaction
from scenecall.wire import Answer


class RecordedAnswerActivity:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.RECORDED_ANSWER)
    async def find(self, call_id: str) -> Answer | None:
        with as_failures():
            return await self._context.database.read(find_answer, call_id)


def find_answer(tx: Transaction, call_id: str) -> Answer | None:
    """Return the call's answer, or None if this ledger has none or lacks the call."""
    call = reports.find_call(tx, call_id, call_id)
    return recorded_answer(tx, call) if call else None
