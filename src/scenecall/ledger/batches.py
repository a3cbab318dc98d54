"""A batch's lines, while it runs. They are here so that its workflow's history stays small."""

from collections.abc import Iterator, Mapping, Sequence

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import batch_lines, keys, requests
from scenecall.wire import BatchOutcome, CallRequest, without_defaults

_lines = batch_lines.c


def store(tx: Transaction, batch_id: str, calls: Mapping[int, CallRequest]) -> None:
    """Store a batch's lines. Keep those already stored, but reset the ones that failed."""
    of_batch = _lines.batch_id == batch_id
    failed = _lines.number.in_(calls) & _lines.error.is_not(None)
    tx.execute(sa.delete(batch_lines).where(of_batch, failed))
    stored = sa.select(_lines.number).where(of_batch, _lines.number.in_(calls))
    known = set(tx.execute(stored).scalars())
    common = {"batch_id": batch_id, "created_at": tx.now, "done": False}
    rows = [
        common
        | {
            "number": n,
            "request": without_defaults(call),
            "tenant": call.tenant,
            "user_id": call.user,
        }
        for n, call in calls.items()
        if n not in known
    ]
    if rows:
        tx.execute(batch_lines.insert(), rows)


def waiting(tx: Transaction, batch_id: str, limit: int) -> Sequence[Row]:
    """Return the first `limit` lines that are not done."""
    query = sa.select(_lines.number, _lines.request, _lines.created_at)
    query = query.where(_lines.batch_id == batch_id, _lines.done == sa.false())
    return tx.execute(query.order_by(_lines.number).limit(limit)).all()


def record(tx: Transaction, outcome: BatchOutcome) -> None:
    line = (_lines.batch_id == outcome.batch_id) & (_lines.number == outcome.number)
    ending = {"call_id": outcome.call_id, "error": outcome.error, "message": outcome.message}
    unfinished = _lines.done == sa.false()  # An erasure may have ended it meanwhile.
    tx.execute(sa.update(batch_lines).where(line, unfinished).values(done=True, **ending))


def count_done(tx: Transaction, batch_id: str) -> int:
    query = sa.select(sa.func.count()).where(_lines.batch_id == batch_id, _lines.done == sa.true())
    return tx.execute(query).scalar_one()


def outcomes(tx: Transaction, batch_id: str) -> Iterator[Row]:
    query = sa.select(_lines.number, _lines.done, _lines.call_id, _lines.error, _lines.message)
    yield from tx.execute(query.where(_lines.batch_id == batch_id).order_by(_lines.number)).all()


def forget(tx: Transaction, batch_id: str) -> None:
    """Delete all of a batch's lines."""
    tx.execute(sa.delete(batch_lines).where(_lines.batch_id == batch_id))


def answered_keys(tx: Transaction, key_hashes: Sequence[str]) -> set[str]:
    query = sa.select(keys.c.key_hash).join(requests, requests.c.call_id == keys.c.call_id)
    alive = keys.c.key_hash.in_(key_hashes) & (keys.c.expires_at > tx.now)
    return set(tx.execute(query.where(alive, requests.c.answer_attempt.is_not(None))).scalars())
