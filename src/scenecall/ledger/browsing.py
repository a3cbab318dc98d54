"""The dashboard's queries. Each reads only the days that it shows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import sqlalchemy as sa

from scenecall.ledger.adjustments import COST, IS_UNBILLED
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import IS_ESTIMATED, attempts, budgets, requests

LATENCY_BOUNDS_MS = (250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000)

_USER_FRAME = '"role": "user", "content": '


@dataclass(frozen=True)
class Search:
    since: datetime
    before: datetime
    text: str = ""
    scene: str = ""
    failed: bool = False


def find_calls(tx: Transaction, search: Search, limit: int) -> Sequence[Row]:
    """Return the calls that match a search, newest first."""
    r, a = requests.c, attempts.c
    of_call = a.call_id == r.call_id
    query = sa.select(
        *(r.call_id, r.created_at, r.scene, r.prompt_version, r.variant, r.track, r.tenant),
        *(r.user_id, r.error, r.answer_attempt, r.messages),
        sa.select(sa.func.count()).where(of_call).scalar_subquery().label("attempts"),
        sa.select(total(COST)).where(of_call).scalar_subquery().label("cost_nanos"),
        sa.exists().where(of_call, a.cost_estimated).label("estimated"),
    ).where(r.created_at >= search.since, r.created_at < search.before)
    if search.text:
        query = query.where(_mentions(search.text))
    if search.scene:
        query = query.where(r.scene == search.scene)
    if search.failed:
        query = query.where(r.error.is_not(None))
    return tx.execute(query.order_by(r.created_at.desc()).limit(limit)).all()


def _mentions(text: str) -> sa.ColumnElement[bool]:
    r = requests.c
    labels = (r.call_id, r.scene, r.tenant, r.user_id, r.root_flow, r.error)
    # Tags and messages are matched as the JSON that is stored, less the frame that all share.
    as_json = json.dumps(text, ensure_ascii=False)[1:-1]
    said = sa.func.replace(sa.cast(r.messages, sa.Text), _USER_FRAME, "", type_=sa.Text)
    return sa.or_(
        *(label.icontains(text, autoescape=True) for label in labels),
        *(field.icontains(as_json, autoescape=True) for field in (sa.cast(r.tags, sa.Text), said)),
    )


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
