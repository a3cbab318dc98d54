"""The calls that are waiting, on all workers. Each stands in the line for what it lacks.

Critical calls go first, and then calls in order of arrival. A place is leased: its worker renews
it, so a dead worker's calls soon stop holding up the others.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import IS_PENDING, attempts, waiters

LEASE = timedelta(seconds=5)
_DELETE_LAPSED_AFTER = timedelta(minutes=2)
"""Until then, a worker that could not reach the database can still renew a place."""


@dataclass(frozen=True)
class Waiter:
    call_id: str
    provider: str
    model: str
    critical: bool
    arrived_at: float


_w = waiters.c
_IS_CALL = _w.call_id == sa.bindparam("id")
_critical = sa.bindparam("is_critical", type_=sa.Boolean)
_IS_AHEAD = (_w.critical > _critical) | (
    (_w.critical == _critical) & (_w.arrived_at < sa.bindparam("arrival"))
)
_NEEDS_AHEAD = Prepared(
    sa.select(_w.line, sa.func.sum(_w.need))
    .where(_IS_AHEAD, ~_w.parked, _w.until > sa.bindparam("now"))
    .group_by(_w.line)
)
_LEAVE = sa.delete(waiters).where(_IS_CALL)
_ACTIVITY = sa.select(
    sa.func.count(),
    sa.func.max(attempts.c.started_at),
    sa.select(sa.func.count()).select_from(waiters).scalar_subquery(),
).where(IS_PENDING)


def needs_ahead(tx: Transaction, waiter: Waiter) -> Counter[str]:
    """Return, for each line, how much the calls that come before this one need."""
    rows = tx.all(_NEEDS_AHEAD, _place_of(tx, waiter))
    return Counter({line: int(need) for line, need in rows})


def join(tx: Transaction, waiter: Waiter, line: str, need: int) -> None:
    """Put the call in a line. It keeps its order of arrival, whichever line it was in before."""
    leave(tx, waiter.call_id)
    place = {"line": line, "need": need, "parked": False, "until": tx.now + LEASE}
    tx.execute(waiters.insert(), vars(waiter) | place)


def leave(tx: Transaction, call_id: str) -> None:
    tx.execute(_LEAVE, {"id": call_id})


def renew(tx: Transaction, call_ids: Sequence[str]) -> None:
    present = _w.call_id.in_(call_ids) & ~_w.parked
    tx.execute(sa.update(waiters).where(present).values(until=tx.now + LEASE))


def count_ahead(tx: Transaction, waiter: Waiter, line: str) -> int:
    """Count the calls before this one in a line, parked ones too."""
    query = sa.select(sa.func.count()).where(_IS_AHEAD, _w.line == line, _w.until > tx.now)
    return tx.execute(query, _place_of(tx, waiter)).scalar_one()


def park(tx: Transaction, call_id: str, seconds: float) -> None:
    """Keep counting a call that is away for a while, but hold nothing back for it."""
    until = tx.now + timedelta(seconds=seconds) + LEASE
    tx.execute(sa.update(waiters).where(_IS_CALL).values(parked=True, until=until), {"id": call_id})


def lengths(tx: Transaction) -> Sequence[Row]:
    """Return how many calls are `waiting` for each `provider` and `model`, by `line`."""
    by = (_w.provider, _w.model, _w.line)
    query = sa.select(*by, sa.func.count().label("waiting")).where(_w.until > tx.now)
    return tx.execute(query.group_by(*by).order_by(*by)).all()


def activity(tx: Transaction) -> Row:
    """Return a value that changes when a request starts or ends, or a call stops waiting."""
    return tx.execute(_ACTIVITY).one()


def delete_lapsed(tx: Transaction) -> None:
    tx.execute(sa.delete(waiters).where(_w.until < tx.now - _DELETE_LAPSED_AFTER))


def _place_of(tx: Transaction, waiter: Waiter) -> dict[str, object]:
    return {"is_critical": waiter.critical, "arrival": waiter.arrived_at, "now": tx.now}
