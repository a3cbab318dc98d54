"""The activity that records feedback, for a client that cannot reach the ledger."""

from temporalio import activity

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.contract.failures import as_failures
from scenecall.contract.feedback import validate_feedback
from scenecall.ledger import feedback
from scenecall.wire import Feedback


class FeedbackActivity:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.RECORD_FEEDBACK)
    async def record(self, given: Feedback) -> None:
        with as_failures():
            await self._context.database.write(feedback.record, validate_feedback(given))
