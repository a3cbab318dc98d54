"""Notice spend that is on course to reach the day's cap early."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import attempts

PERIODS = 3
PERIOD = timedelta(minutes=3)
"""The pace is that of the slowest period, so one burst forecasts nothing."""
SETTLING = timedelta(minutes=1)
"""The newest requests are left out, since many of them have no cost yet."""
FEWEST_REQUESTS = 5
MOST_ROWS = 2000
"""In each period. The pace of a busier one is measured over its last rows."""

PERCENT_SPENT = range(25, 80)
"""Before this it is too soon to tell. After it, the budget's own alert has been sent."""
HORIZON = timedelta(hours=6)
"""A busy hour says little about the evening."""
EARLY_BY = timedelta(hours=1)

_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Forecast:
    nanos_per_hour: int
    reaches_cap_at: datetime


def early_cap(tx: Transaction, spent: int, cap: int, resets_at: datetime) -> Forecast | None:
    """Return when the present pace reaches the cap, or None unless that is soon and early."""
    if not cap or spent * 100 // cap not in PERCENT_SPENT:
        return None
    pace = min(_nanos_per_hour(tx, tx.now - SETTLING - n * PERIOD) for n in range(PERIODS))
    left = cap - spent
    if left > pace * (min(HORIZON, resets_at - EARLY_BY - tx.now) / _HOUR):
        return None
    return Forecast(pace, tx.now + left / pace * _HOUR)


def _nanos_per_hour(tx: Transaction, end: datetime) -> int:
    """Return the pace of the period that ends then, or 0 if it has too few paid requests."""
    c, start = attempts.c, end - PERIOD
    query = sa.select(c.started_at, c.cost_nanos).where(c.started_at >= start, c.started_at < end)
    rows = tx.execute(query.order_by(c.started_at.desc()).limit(MOST_ROWS)).all()
    costs = [row.cost_nanos for row in rows if row.cost_nanos > 0]
    if len(costs) < FEWEST_REQUESTS:
        return 0
    measured_from: datetime = rows[-1].started_at if len(rows) == MOST_ROWS else start
    return int(sum(costs) * (_HOUR / (end - measured_from)))
