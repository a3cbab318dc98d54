"""Feedback from a client that cannot reach the ledger."""

from datetime import timedelta

from temporalio import workflow

from scenecall import wire
from scenecall.activities.feedback import FeedbackActivity
from scenecall.contract.failures import as_scene_errors, to_failure
from scenecall.errors import SceneError
from scenecall.wire import Feedback
from scenecall.workflows import retries

LONGEST_WAIT = timedelta(seconds=30)
"""For a database that is away. The client is waiting."""


@workflow.defn(
    name=wire.SCENE_FEEDBACK, failure_exception_types=[TypeError, ValueError], sandboxed=False
)
class SceneFeedback:
    @workflow.run
    async def run(self, given: Feedback) -> None:
        try:
            with as_scene_errors():
                await workflow.execute_local_activity_method(
                    FeedbackActivity.record,
                    given,
                    summary="Record the feedback in the ledger",
                    schedule_to_close_timeout=LONGEST_WAIT,
                    retry_policy=retries.for_about(LONGEST_WAIT),
                )
        except SceneError as error:
            raise to_failure(error) from None
