"""What the ledger says that a provider should have billed for a period."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from scenecall.ledger.adjustments import ADJUSTMENT, IS_UNBILLED
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import IS_ESTIMATED, Outcome, attempts

_LONGEST_REQUEST = timedelta(hours=1)
_ANY_OFFSET = timedelta(days=1)

_a = attempts.c
_IS_OUT = _a.outcome == Outcome.PENDING
_IS_UNKNOWN = _a.cost_estimated | _IS_OUT
_GROUPS = (_a.model, _a.served_model, _a.rate_cached_input, _a.rate_input, _a.rate_output)
_TOTALS = sa.select(
    *_GROUPS,
    sa.func.count().label("sent"),
    sa.func.count().filter(~_IS_UNKNOWN, _a.input_tokens + _a.output_tokens > 0).label("exact"),
    total(_a.cached_input_tokens).label("hit_tokens"),
    total(_a.input_tokens - _a.cached_input_tokens).label("miss_tokens"),
    total(_a.output_tokens).label("output_tokens"),
    total(_a.cost_nanos, ~_IS_UNKNOWN).label("exact_nanos"),
    sa.func.count().filter(_a.cost_estimated).label("estimated"),
    sa.func.count().filter(IS_UNBILLED).label("unbilled"),
    total(_a.cost_nanos, _a.cost_estimated).label("estimated_nanos"),
    total(ADJUSTMENT).label("adjusted_nanos"),
    sa.func.count().filter(_IS_OUT).label("in_flight"),
    total(_a.hold_nanos, _IS_OUT).label("held_nanos"),
    total(_a.hold_tokens, _IS_UNKNOWN).label("hold_tokens"),
    # Release 0.1.0 did not record it.
    sa.func.count().filter(_IS_UNKNOWN, _a.hold_tokens.is_(None)).label("without_hold_tokens"),
).group_by(*_GROUPS)


def started_between(
    tx: Transaction, provider: str, start: datetime, end: datetime
) -> Sequence[Row]:
    """Return the totals of the requests that were sent in a period, by model and rates."""
    return tx.execute(_TOTALS.where(_sent_between(provider, start, end))).all()


def in_flight_at(tx: Transaction, provider: str, moment: datetime) -> Sequence[Row]:
    """Return the same totals for the requests that were out at a moment."""
    ended_later = sa.func.coalesce(_a.settled_at, _a.expires_at) >= moment
    began = _sent_between(provider, moment - _LONGEST_REQUEST, moment)
    return tx.execute(_TOTALS.where(began, ended_later)).all()


def lock_estimates(tx: Transaction, provider: str, start: datetime, end: datetime) -> Sequence[Row]:
    """Lock and return a period's estimated attempts, each with its `adjustment_nanos`."""
    days = _a.budget_day.between((start - _ANY_OFFSET).date(), (end + _ANY_OFFSET).date())
    which = (IS_ESTIMATED, days, _sent_between(provider, start, end))  # `days` is for the index.
    order = (_a.started_at, _a.call_id, _a.attempt)
    tx.execute(sa.select(_a.attempt).where(*which).order_by(*order).with_for_update()).all()
    # A statement of its own, to see the adjustments of whoever had the locks before.
    query = sa.select(attempts, ADJUSTMENT.label("adjustment_nanos"))
    return tx.execute(query.where(*which).order_by(*order)).all()


def _sent_between(provider: str, start: datetime, end: datetime) -> sa.ColumnElement[bool]:
    return _a.sent & (_a.provider == provider) & (_a.started_at >= start) & (_a.started_at < end)
