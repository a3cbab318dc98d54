"""Calls as the dashboard lists them: each with its cost, and many with their totals."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from scenecall.ledger.adjustments import COST, IS_UNBILLED
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import attempts, exchanges, requests

Condition = sa.ColumnElement[bool]

_r, _a, _x = requests.c, attempts.c, exchanges.c
OLDEST_FIRST = (_r.created_at, _r.call_id)
"""Calls may share a timestamp, so the id completes their order."""

_OF_CALL = _a.call_id == _r.call_id
_COST = sa.select(total(COST)).where(_OF_CALL).scalar_subquery().label("cost_nanos")
_IS_ESTIMATED = sa.exists().where(_OF_CALL, IS_UNBILLED).label("estimated")
_LISTED = sa.select(
    *(column for column in _r if column.name not in ("input", "compacted_past", "tools")),
    _r.compacted_past.is_not(None).label("is_compacted"),
    _r.tools.is_not(None).label("has_tools"),
    sa.select(sa.func.count()).where(_OF_CALL).scalar_subquery().label("attempts"),
    *(_COST, _IS_ESTIMATED, _x.answer, _x.tool_calls),
).outerjoin_from(
    requests, exchanges, (_x.call_id == _r.call_id) & (_x.attempt == _r.answer_attempt)
)


def with_ids(tx: Transaction, ids: Sequence[str]) -> list[Row]:
    """Return these calls, in the order given."""
    found = {row.call_id: row for row in tx.execute(_LISTED.where(_r.call_id.in_(ids)))}
    return [found[call_id] for call_id in ids if call_id in found]


def oldest_first(tx: Transaction, which: Condition, skip: int, limit: int) -> list[Row]:
    query = sa.select(_r.call_id).where(which).order_by(*OLDEST_FIRST)
    return with_ids(tx, tx.execute(query.offset(skip).limit(limit)).scalars().all())


def count(tx: Transaction, which: Condition) -> int:
    return tx.execute(sa.select(sa.func.count()).select_from(requests).where(which)).scalar_one()


def totals(tx: Transaction, which: Condition) -> Row:
    return tx.execute(_totals(which)).one()


def totals_by_parent(tx: Transaction, which: Condition) -> dict[str, Row]:
    return {row.parent_flow: row for row in tx.execute(_totals(which, _r.parent_flow))}


def _totals(which: Condition, *groups: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    # With subqueries for the costs, since a join may read every attempt in the ledger.
    calls = sa.select(*groups, _r.answer_attempt, _r.error, _COST, _IS_ESTIMATED).where(which)
    c = calls.subquery().c
    keys = [c[group.name] for group in groups]
    return sa.select(
        *keys,
        sa.func.count().label("calls"),
        sa.func.count(c.error).filter(c.answer_attempt.is_(None)).label("failed"),
        total(c.cost_nanos).label("cost_nanos"),
        sa.func.count().filter(c.estimated).label("estimated"),
    ).group_by(*keys)


def chain_before(tx: Transaction, call_id: str, limit: int) -> list[Row]:
    """Return the last `limit` calls of the conversation that this one continues, oldest first."""
    start = sa.select(_r.continues.label("earlier"), sa.literal_column("1", sa.Integer).label("n"))
    chain = start.where(_r.call_id == call_id).cte("chain", recursive=True)
    further = sa.select(_r.continues, chain.c.n + 1).where(_r.call_id == chain.c.earlier)
    chain = chain.union_all(further.where(chain.c.n < limit))
    query = sa.select(chain.c.earlier).where(chain.c.earlier.is_not(None))
    return with_ids(tx, tx.execute(query.order_by(chain.c.n.desc())).scalars().all())
