"""Keep in the ledger the plan of a call whose first try is a local activity.

Such a call spends money before Temporal has recorded its plan. If its worker dies, the next one
must go on with that plan, whatever has been deployed, paused or added to its conversation since.
"""

from dataclasses import replace

from pydantic import TypeAdapter

from scenecall.calls.context import WorkerContext
from scenecall.ledger import call_requests
from scenecall.ledger.database import Transaction
from scenecall.wire import Plan

_PLAN = TypeAdapter(Plan)


def make_local(tx: Transaction, context: WorkerContext, plan: Plan) -> Plan:
    """Return the plan with a local first try, if the ledger may keep it."""
    if not context.project.config.privacy.store_messages:
        context.warn_once(
            f"Scene '{plan.scene}' has attempt_mode: local, but its attempts run as activities: "
            "privacy.store_messages is false, so only Temporal can keep a call's plan."
        )
        return plan
    plan = replace(plan, first_try_is_local=True, cleared=True)  # The try is as cheap as a gate.
    call_requests.keep_plan(tx, plan.call_id, _PLAN.dump_json(plan, exclude_defaults=True).decode())
    return plan


def find(tx: Transaction, call_id: str) -> Plan | None:
    """Return the plan that an earlier run of the plan activity kept, or None."""
    kept = call_requests.kept_plan(tx, call_id)
    return _PLAN.validate_json(kept) if kept else None
