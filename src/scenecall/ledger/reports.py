"""Questions that people ask of the ledger."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from scenecall.ledger.adjustments import ADJUSTMENT, COST, IS_UNBILLED
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome, attempts, requests


class Dimension(StrEnum):
    DAY = "day"
    SCENE = "scene"
    PROVIDER = "provider"
    MODEL = "model"
    PROMPT = "prompt"
    VERSION = "version"
    VARIANT = "variant"
    TRACK = "track"
    OUTCOME = "outcome"
    REASON = "reason"
    TENANT = "tenant"
    USER = "user"
    FLOW = "flow"


_FAILED = (Outcome.PROVIDER_ERROR, Outcome.TIMEOUT, Outcome.LOST, Outcome.CANCELLED)
_UNUSABLE = ("invalid_output", "truncated")
_COLUMNS = {
    Dimension.DAY: "budget_day",
    Dimension.PROMPT: "prompt_id",
    Dimension.VERSION: "prompt_version",
    Dimension.USER: "user_id",
    Dimension.FLOW: "root_flow",
}
_WITH_ADJUSTMENT = sa.select(attempts, ADJUSTMENT.label("adjustment_nanos"))


def latest_attempts(tx: Transaction, limit: int, scene: str | None = None) -> Sequence[Row]:
    """Return the latest `limit` attempts, oldest first."""
    query = _WITH_ADJUSTMENT.order_by(attempts.c.started_at.desc(), attempts.c.attempt.desc())
    if scene is not None:
        query = query.where(attempts.c.scene == scene)
    return tx.execute(query.limit(limit)).all()[::-1]


def attempts_of_call(tx: Transaction, call_id: str) -> Sequence[Row]:
    query = _WITH_ADJUSTMENT.where(attempts.c.call_id == call_id)
    return tx.execute(query.order_by(attempts.c.attempt)).all()


def find_call(tx: Transaction, call_id: str, workflow_id: str) -> Row | None:
    """Return the call with this id, or else the latest call of its workflow, or None.

    For a repeated key, the workflow's call is the one that has the first answer.
    """
    matches = (requests.c.call_id == call_id) | requests.c.workflow_id.in_([call_id, workflow_id])
    was_refused = requests.c.prompt_hash == ""
    best_first = ((requests.c.call_id == call_id).desc(), was_refused, requests.c.created_at.desc())
    return tx.execute(sa.select(requests).where(matches).order_by(*best_first).limit(1)).first()


def spend(
    tx: Transaction, by: Sequence[Dimension], first: date, last: date, **only: str
) -> Sequence[Row]:
    """Return totals for budget days `first` to `last`, most expensive group first.

    With no dimensions, return one total. `only` keeps the rows with a given value in a dimension.
    """
    c = attempts.c
    groups = [_column(dimension).label(dimension.value) for dimension in by]
    cost = total(COST).label("cost_nanos")
    answered = c.outcome == Outcome.OK
    query = sa.select(
        *groups,
        sa.func.count(c.call_id.distinct()).label("calls"),
        sa.func.count().filter(answered).label("answers"),
        sa.func.count().filter(c.outcome == Outcome.SHARED).label("shared"),
        total(c.saved_nanos).label("saved_nanos"),
        sa.func.count().label("rows"),
        sa.func.count().filter(c.sent).label("requests"),
        sa.func.count().filter(c.reason == "re-ask").label("reasks"),
        total(c.input_tokens).label("input_tokens"),
        total(c.cached_input_tokens).label("cached_input_tokens"),
        total(c.output_tokens).label("output_tokens"),
        cost,
        total(c.miss_nanos).label("miss_nanos"),
        total(c.cost_nanos, IS_UNBILLED).label("estimated_nanos"),
        total(ADJUSTMENT).label("adjusted_nanos"),
        total(COST, c.outcome.in_(_FAILED)).label("failed_nanos"),
        total(COST, c.error_class.in_(_UNUSABLE)).label("invalid_nanos"),
        total(COST, c.critical).label("critical_nanos"),
        total(c.latency_ms, answered).label("answering_ms"),
        sa.func.count().filter(c.outcome == Outcome.BUDGET_REJECTED).label("budget_rejections"),
    ).where(
        c.budget_day.between(first, last),
        *(_column(Dimension(name)) == value for name, value in only.items()),
    )
    return tx.execute(query.group_by(*groups).order_by(cost.desc(), *groups)).all()


def first_day(tx: Transaction, flow: str) -> date | None:
    query = sa.select(sa.func.min(attempts.c.budget_day)).where(attempts.c.root_flow == flow)
    day: date | None = tx.execute(query).scalar()
    return day


def _column(dimension: Dimension) -> sa.Column[Any]:
    return attempts.c[_COLUMNS.get(dimension, dimension)]


def total(
    column: sa.ColumnElement[int], only: sa.ColumnElement[bool] | None = None
) -> sa.ColumnElement[int]:
    """Return a SQL sum of a column over the rows that match `only`. It is 0 with no rows."""
    total = sa.func.sum(column)
    return sa.cast(
        sa.func.coalesce(total if only is None else total.filter(only), 0), sa.BigInteger
    )
