"""For each request that may be shared, the call that is buying its answer, or has bought it.

That call is the buyer. The answer stays in its rows, and a hit takes a copy of its own.
"""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from scenecall.errors import BudgetExceeded, CallCancelled, DeadlineExceeded
from scenecall.ledger import call_requests
from scenecall.ledger.attempts import Position, insert_row
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome, attempts, exchanges, requests, shared_answers, waiters

LONGEST_PAUSE = timedelta(seconds=13)
"""Between a buyer's attempts. It covers any backoff, so a longer one means that it is stuck."""
DELETED_AT_ONCE = 1000

_KEPT_FOR_WAITERS = timedelta(minutes=2)
_BUYERS_OWN_ERRORS = {kind.__name__ for kind in (BudgetExceeded, CallCancelled, DeadlineExceeded)}
"""They do not show that an equal request would fail."""

_s, _r, _a = shared_answers.c, requests.c, attempts.c
_others = attempts.alias().c
_LAST_ATTEMPT = sa.select(sa.func.max(_others.attempt)).where(_others.call_id == _r.call_id)
_ATTEMPT = sa.func.coalesce(_r.answer_attempt, _LAST_ATTEMPT.correlate(requests).scalar_subquery())
# One statement, so that a buyer which settles meanwhile is seen either before or after.
_BUYERS = (
    sa.select(_s.request_hash, _s.call_id, _s.revision, _s.cache_seconds)
    .add_columns(_s.last_failure_at, _s.failure_before_at)
    .add_columns(_r.answer_attempt, _r.error, _r.deadline_at)
    .add_columns(_a.outcome, _a.provider, _a.model, _a.route_index)
    .add_columns(_a.served_model, _a.filing_number, _a.finish_reason)
    .add_columns(_a.cost_nanos, _a.cost_estimated, _a.expires_at)
    .add_columns(sa.func.coalesce(_a.settled_at, _a.started_at).label("active_at"))
    .add_columns(waiters.c.until.label("queued_until"))
    .join_from(shared_answers, requests, _r.call_id == _s.call_id)
    .join(attempts, (_a.call_id == _r.call_id) & (_a.attempt == _ATTEMPT))
    .outerjoin(waiters, waiters.c.call_id == _s.call_id)
)
_BUYER_OF = _BUYERS.where(_s.request_hash == sa.bindparam("hash"))
_KEEP_FROM_ERASURE = (
    sa.select(_s.call_id)
    .where(_s.call_id == sa.bindparam("buyer"))
    .with_for_update(read=True, key_share=True)  # Hits do not wait for each other.
)
_COPIED = [column for column in exchanges.c if not column.primary_key]
_COPY_EXCHANGE = exchanges.insert().from_select(
    [exchanges.c.call_id, exchanges.c.attempt, *_COPIED],
    sa.select(sa.bindparam("hit", type_=sa.Text), sa.bindparam("number", type_=sa.Integer))
    .add_columns(*_COPIED)
    .where(exchanges.c.call_id == sa.bindparam("buyer"))
    .where(exchanges.c.attempt == sa.bindparam("answering")),
)


def buyer_of(tx: Transaction, request_hash: str) -> Row | None:
    """Return the request's buyer, with the attempt that answered it, or else its latest."""
    return tx.execute(_BUYER_OF, {"hash": request_hash}).one_or_none()


def is_buying(tx: Transaction, buyer: Row) -> bool:
    """Return whether the buyer is worth waiting for: its request is out, or soon will be again."""
    if buyer.answer_attempt is not None or buyer.error is not None or tx.now >= buyer.deadline_at:
        return False
    if buyer.outcome == Outcome.PENDING:
        return bool(tx.now < buyer.expires_at)
    # What it queues for may be its own flow's budget, which holds no other call back.
    is_queued = buyer.queued_until is not None and tx.now < buyer.queued_until
    return not is_queued and tx.now < buyer.active_at + LONGEST_PAUSE


def still_buying(tx: Transaction, call_ids: Sequence[str]) -> set[str]:
    buyers = tx.execute(_BUYERS.where(_s.call_id.in_(call_ids))).all()
    return {buyer.call_id for buyer in buyers if is_buying(tx, buyer)}


def become_buyer(
    tx: Transaction, request_hash: str, call: Row, cache_seconds: float, replaced: Row | None
) -> bool:
    """Make the call the request's buyer. Return False if that changed since `replaced` was read."""
    values = {
        "call_id": call.call_id,
        "cache_seconds": cache_seconds,
        "expires_at": call.deadline_at + timedelta(seconds=cache_seconds) + _KEPT_FOR_WAITERS,
    }
    if replaced is None:
        return tx.insert_if_absent(shared_answers, request_hash=request_hash, revision=1, **values)
    if replaced.error is not None and replaced.error not in _BUYERS_OWN_ERRORS:
        values["last_failure_at"] = replaced.active_at
        values["failure_before_at"] = replaced.last_failure_at
    unchanged = (_s.request_hash == request_hash) & (_s.revision == replaced.revision)
    update = sa.update(shared_answers).where(unchanged, _s.call_id == replaced.call_id)
    return bool(tx.execute(update.values(revision=replaced.revision + 1, **values)).rowcount)


def keep_from_erasure(tx: Transaction, buyer: Row) -> bool:
    """Make an erasure of the buyer wait for this transaction. Return False if one came first."""
    return tx.execute(_KEEP_FROM_ERASURE, {"buyer": buyer.call_id}).first() is not None


def record_hit(tx: Transaction, call: Row, position: Position, buyer: Row) -> None:
    """Answer the call with a copy of the buyer's answer, in a row that costs nothing."""
    columns = {
        "sent": False,
        "hold_nanos": 0,
        "settled_at": tx.now,
        "served_model": buyer.served_model,
        "filing_number": buyer.filing_number,
        "finish_reason": buyer.finish_reason,
        "shared_from": buyer.call_id,
        "saved_nanos": 0 if buyer.cost_estimated else buyer.cost_nanos,
    }
    insert_row(tx, call, position, Outcome.SHARED, columns)
    source = {"buyer": buyer.call_id, "answering": buyer.answer_attempt}
    tx.execute(_COPY_EXCHANGE, source | {"hit": call.call_id, "number": position.attempt})
    call_requests.choose_answer(tx, call.call_id, position.attempt)


def stop_sharing(tx: Transaction, call_ids: Sequence[str] | sa.Select[str]) -> None:
    tx.execute(sa.delete(shared_answers).where(_s.call_id.in_(call_ids)))


def unlink(tx: Transaction, call_ids: Sequence[str]) -> None:
    """Forget which calls were equal to these. Their text would tell what the erased text was."""
    linked = sa.update(attempts).where(_a.shared_from.is_not(None)).values(shared_from=None)
    tx.execute(linked.where(_a.call_id.in_(call_ids)))
    tx.execute(linked.where(_a.shared_from.in_(call_ids)))


def delete_expired(tx: Transaction) -> int:
    """Delete some expired rows, and return how many. Repeat until it returns 0."""
    expired = sa.select(_s.request_hash).where(_s.expires_at < tx.now).limit(DELETED_AT_ONCE)
    chosen = _s.request_hash.in_(expired.with_for_update(skip_locked=True))
    return tx.execute(sa.delete(shared_answers).where(chosen)).rowcount
