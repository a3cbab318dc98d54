"""The dashboard's queries. Each reads only the days that it shows."""

from collections.abc import Sequence
from datetime import date, datetime

import sqlalchemy as sa

from scenecall.ledger.adjustments import COST, IS_UNBILLED
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import IS_ESTIMATED, attempts, budgets

LATENCY_BOUNDS_MS = (250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000)


def spend_by_hour(tx: Transaction, day: date, midnight: datetime) -> Sequence[Row]:
    a = attempts.c
    second = sa.cast(sa.extract("epoch", a.started_at), sa.BigInteger)
    hour = ((second - int(midnight.timestamp())) // 3600).label("hour")
    cost, estimated = total(COST), total(a.cost_nanos, IS_UNBILLED)
    query = sa.select(hour, cost.label("cost"), estimated.label("estimated"))
    return tx.execute(query.where(a.budget_day == day).group_by(sa.text("hour"))).all()


def spend_by_day(tx: Transaction, first: date) -> dict[date, int]:
    b = budgets.c
    query = sa.select(b.day, total(b.spent_nanos)).where(b.scope == "platform", b.day >= first)
    return dict(tx.execute(query.group_by(b.day)).all())


def estimates_by_day(tx: Transaction, first: date) -> dict[date, int]:
    a = attempts.c
    estimated = total(a.cost_nanos, IS_UNBILLED)
    query = sa.select(a.budget_day, estimated).where(IS_ESTIMATED, a.budget_day >= first)
    return dict(tx.execute(query.group_by(a.budget_day)).all())


def latencies(tx: Transaction, day: date) -> Sequence[Row]:
    """Return a row for each provider: total latency, count, and the count within each bound."""
    a = attempts.c
    within = (sa.func.count().filter(a.latency_ms <= bound) for bound in LATENCY_BOUNDS_MS)
    query = sa.select(a.provider, total(a.latency_ms), sa.func.count(), *within)
    timed = (a.budget_day == day) & a.latency_ms.is_not(None)
    return tx.execute(query.where(timed).group_by(a.provider)).all()
