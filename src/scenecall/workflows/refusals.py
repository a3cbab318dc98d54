"""Put on record a call that has ended with no plan.

Its workflow does this, since only that knows that no other worker will take the call.
"""

from datetime import timedelta

from temporalio import exceptions, workflow

from scenecall.activities.refusal import RefusalActivity
from scenecall.errors import SceneError
from scenecall.helpers.money import from_nanos
from scenecall.wire import Plan, RefusedCall, StartedCall
from scenecall.workflows import display, retries

_TIMEOUT = timedelta(seconds=5)
"""How long a caller's error is held up by a ledger that is away."""


async def record(call: StartedCall, error: SceneError) -> Plan | None:
    """Record the refusal, and set the error's call id and cost. Never raise another error.

    If a workflow task that was lost had made a local try, record nothing and return its plan.
    """
    recorded = None
    if has_patch := workflow.patched("record-refusal"):
        try:
            recorded = await workflow.execute_local_activity_method(
                RefusalActivity.record,
                RefusedCall(call, type(error).__name__, str(error)),
                summary="Record the refusal in the ledger",
                schedule_to_close_timeout=_TIMEOUT,
                retry_policy=retries.for_about(_TIMEOUT),
            )
        except exceptions.FailureError:
            workflow.logger.warning("Call %s was refused, and is not on record.", call.call_id)
    if recorded and recorded.kept_plan:
        return recorded.kept_plan
    error.call_id, error.cost = call.call_id, from_nanos(0)
    display.refused(call, error, is_recorded=recorded is not None)
    if has_patch:
        display.index_refusal(error, recorded)
    return None
