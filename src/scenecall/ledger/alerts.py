"""Events for the webhook. An event has one id however many workers see it, so it is stored once.

An alert's `due_at` is when to try it next. It is null once the alert is delivered.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from scenecall.helpers.text import storable_json
from scenecall.ledger import schedule
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import alerts

LEASE = timedelta(seconds=30)
"""How long one worker has to deliver an alert, before another may."""
FIRST_RETRY = timedelta(seconds=5)
LONGEST_RETRY = timedelta(minutes=5)
LIFETIME = timedelta(days=1)
SHOWN_FOR = timedelta(days=7)
"""How long an alert that was given up is still reported."""
FLOOD = 10
"""When more alerts of one event than this are waiting, those of other events go first."""
LISTED = 10

_SENDING = "send an alert"
_c = alerts.c
_EVENT = _c.body["event"].as_string()


def add(
    tx: Transaction, alert_id: str, event: str, text: str, send: bool = True, **details: Any
) -> bool:
    """Store an alert unless its id exists. Return whether it is new."""
    body = storable_json(body_of(alert_id, event, text, tx.now) | details)
    times = {"created_at": tx.now, "due_at": tx.now if send else None}
    return tx.insert_if_absent(alerts, alert_id=body["id"], body=body, **times)


def body_of(alert_id: str, event: str, text: str, at: datetime) -> dict[str, Any]:
    return {"id": alert_id, "event": event, "text": text, "at": at.isoformat()}


def postpone(tx: Transaction, alert_id: str, until: datetime) -> None:
    _update(tx, alert_id, due_at=until)


def withdraw(tx: Transaction, alert_ids: Sequence[str]) -> bool:
    """Delete those of the alerts that no worker has begun to send. Return whether there was one."""
    untried = _c.alert_id.in_(alert_ids) & _c.due_at.is_not(None) & _c.tries.is_(None)
    return bool(tx.execute(sa.delete(alerts).where(untried)).rowcount)


def claim(tx: Transaction, gap: timedelta = timedelta(0)) -> Row | None:
    """Lease the next alert that is due and return it, or None.

    The whole fleet gets at most one in each `gap`. One that was refused waits behind the others.
    """
    due = _c.due_at.between(tx.now - LIFETIME, tx.now) & (_c.created_at > tx.now - LIFETIME)
    # The turn is taken before the alert is chosen, or two workers could send them out of order.
    is_any_due = tx.execute(sa.select(sa.exists().where(due))).scalar_one()
    if not (is_any_due and schedule.take_turn(tx, _SENDING, gap)):
        return None
    events = sa.select(_EVENT.label("event")).where(due).subquery()
    flooding = sa.select(events.c.event).group_by(events.c.event).having(sa.func.count() > FLOOD)
    first = sa.select(alerts).where(due).order_by(_EVENT.in_(flooding), _c.due_at).limit(1)
    if alert := tx.execute(first.with_for_update(skip_locked=True, of=alerts)).first():
        _update(tx, alert.alert_id, due_at=tx.now + LEASE, tries=(alert.tries or 0) + 1)
    return alert


def delivered(tx: Transaction, alert_id: str) -> None:
    _update(tx, alert_id, due_at=None, problem=None)


def refused(tx: Transaction, alert: Row, problem: str) -> None:
    """Record why a claimed alert did not arrive. Each refusal doubles the wait for its next try."""
    doublings = min(alert.tries or 0, 10)
    due_at = tx.now + min(FIRST_RETRY * 2**doublings, LONGEST_RETRY)
    # If our lease ran out, another worker may have delivered it.
    waiting = (_c.alert_id == alert.alert_id) & _c.due_at.is_not(None)
    tx.execute(sa.update(alerts).where(waiting).values(due_at=due_at, problem=problem))


def pause_sending(tx: Transaction, wait: timedelta) -> None:
    schedule.put_off(tx, _SENDING, wait)


def undelivered(tx: Transaction) -> dict[str, Any]:
    """Count the alerts whose last try failed, and list the latest of them."""
    failed = (_c.due_at > tx.now - SHOWN_FOR) & _c.problem.is_not(None)
    too_old = _c.created_at <= tx.now - LIFETIME
    counts = sa.select(sa.func.count().filter(~too_old), sa.func.count().filter(too_old))
    retrying, given_up = tx.execute(counts.where(failed)).one()
    latest = sa.select(alerts).where(failed).order_by(_c.created_at.desc()).limit(LISTED)
    return {
        "retrying": retrying,
        "given_up": given_up,
        "latest": [
            {key: row.body[key] for key in ("id", "event", "text", "at")}
            | {"tries": row.tries, "problem": row.problem}
            for row in tx.execute(latest)
        ],
    }


def count_untried(tx: Transaction, waited: timedelta) -> int:
    """Count the alerts that have been due for so long, and that no worker has tried."""
    untried = _c.due_at.between(tx.now - LIFETIME, tx.now - waited) & _c.tries.is_(None)
    return tx.execute(sa.select(sa.func.count()).where(untried)).scalar_one()


def _update(tx: Transaction, alert_id: str, **values: Any) -> None:
    tx.execute(sa.update(alerts).where(_c.alert_id == alert_id).values(values))
