"""How recent calls have ended. These count calls, however many attempts each made."""

from collections.abc import Sequence
from datetime import date, datetime

import sqlalchemy as sa

from scenecall.ledger.adjustments import COST
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import IS_REFUSED, Outcome, attempts, requests

REFUSALS_READ = 1000

_r, _a = requests.c, attempts.c
_FAULTS_OF_INPUT_OR_PROMPT = ("InvalidInput", "PromptRefused", "VolatilePrefix")


def by_ending(tx: Transaction, since: datetime) -> Sequence[Row]:
    """Count the `calls` by `scene`, by whether they were `answered`, and by `error`."""
    groups = (_r.scene, _r.answer_attempt.is_not(None).label("answered"), _r.error)
    query = sa.select(*groups, sa.func.count().label("calls")).where(_r.created_at >= since)
    return tx.execute(query.group_by(*groups)).all()


def failed_over(tx: Transaction, since: datetime) -> Sequence[Row]:
    """Count the `calls` that a later route answered, by its `provider` and `model`."""
    answers = sa.select(_a.provider, _a.model, sa.func.count(_a.call_id.distinct()).label("calls"))
    query = answers.join_from(attempts, requests, _r.call_id == _a.call_id).where(
        _a.started_at >= since, _r.created_at >= since, _a.route_index > 0, _a.outcome == Outcome.OK
    )
    return tx.execute(query.group_by(_a.provider, _a.model).order_by(_a.provider, _a.model)).all()


def top_spenders(tx: Transaction, day: date, limit: int) -> Sequence[Row]:
    """Return the `tenant` and `user_id` pairs with the highest `cost_nanos` on a day."""
    cost = total(COST).label("cost_nanos")
    query = sa.select(_a.tenant, _a.user_id, cost).where(
        _a.budget_day == day, _a.user_id.is_not(None), _a.sent
    )
    query = query.group_by(_a.tenant, _a.user_id).order_by(cost.desc(), _a.user_id)
    return tx.execute(query.limit(limit)).all()


def latest_refusals(tx: Transaction, since: datetime) -> dict[str, str]:
    """Return, by scene, the latest error that has refused a call's input or prompt since then."""
    query = sa.select(_r.scene, _r.error).where(IS_REFUSED, _r.created_at > since)
    newest_first = tx.execute(query.order_by(_r.created_at.desc()).limit(REFUSALS_READ)).all()
    oldest_first = reversed(newest_first)
    return {scene: error for scene, error in oldest_first if error in _FAULTS_OF_INPUT_OR_PROMPT}


def first_refusals(tx: Transaction, scene: str, since: datetime, limit: int) -> Sequence[datetime]:
    """Return when the scene first refused a call's input or prompt after `since`, in order."""
    query = sa.select(_r.created_at).where(
        IS_REFUSED,
        _r.created_at > since,
        _r.scene == scene,
        _r.error.in_(_FAULTS_OF_INPUT_OR_PROMPT),
    )
    return tx.execute(query.order_by(_r.created_at).limit(limit)).scalars().all()


def last_accepted(tx: Transaction, scene: str, since: datetime) -> datetime | None:
    """Return when the scene last took a call's input and prompt, if it has since then."""
    accepted = sa.text(f"NOT ({IS_REFUSED})")
    query = sa.select(_r.created_at).where(_r.created_at > since, _r.scene == scene, accepted)
    found: datetime | None = tx.execute(query.order_by(_r.created_at.desc()).limit(1)).scalar()
    return found


def has_any_call(tx: Transaction) -> bool:
    return tx.execute(sa.select(_r.call_id).limit(1)).first() is not None
