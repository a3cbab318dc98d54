"""Events for the webhook. Each is written with the change that caused it, and so only once."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import alerts

LEASE = timedelta(seconds=30)
"""How long one worker has to deliver an alert, and so the wait before a failed one is retried."""
LIFETIME = timedelta(days=1)


def add(
    tx: Transaction, alert_id: str, event: str, text: str, send: bool = True, **details: Any
) -> bool:
    """Store an alert unless its id exists. Return whether it is new."""
    body = {"id": alert_id, "event": event, "text": text, "at": tx.now.isoformat(), **details}
    times = {"created_at": tx.now, "due_at": tx.now if send else None}
    return tx.insert_if_absent(alerts, alert_id=alert_id, body=body, **times)


def claim(tx: Transaction) -> Row | None:
    """Lease the oldest alert that is due and return it, or None."""
    due = (alerts.c.due_at <= tx.now) & (alerts.c.created_at > tx.now - LIFETIME)
    oldest = sa.select(alerts).where(due).order_by(alerts.c.created_at).limit(1)
    if alert := tx.execute(oldest.with_for_update(skip_locked=True)).first():
        _set_due(tx, alert.alert_id, tx.now + LEASE)
    return alert


def delivered(tx: Transaction, alert_id: str) -> None:
    _set_due(tx, alert_id, None)


def _set_due(tx: Transaction, alert_id: str, moment: Any) -> None:
    tx.execute(sa.update(alerts).where(alerts.c.alert_id == alert_id).values(due_at=moment))
