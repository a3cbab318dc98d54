"""Close a call that has ended with no answer."""

from scenecall.calls import outcomes
from scenecall.ledger import attempts, call_requests, queue
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome


def mark_ended(tx: Transaction, call_id: str, error: str, message: str) -> None:
    """Fail a call whose workflow is gone, if it is stored and has no answer.

    A request that is out is left to its worker, who may yet learn its bill, or else to the sweep.
    """
    if not call_requests.has_ended(tx, call_id):
        call_requests.fail(tx, call_id, error, message)
        queue.leave(tx, call_id)


def close_call(tx: Transaction, call_id: str, error: str, message: str = "") -> int:
    """Close the call's open rows, free its key, and return its cost in nanos."""
    call_requests.lock(tx, call_id)
    call_requests.fail(tx, call_id, error, message)
    queue.leave(tx, call_id)
    for attempt in attempts.pending(tx, call_id):
        why = f"the call ended with {error} while the request was out"
        attempts.abandon(tx, call_id, attempt, Outcome.CANCELLED, why)
    return outcomes.cost_of(attempts.of_call(tx, call_id))
