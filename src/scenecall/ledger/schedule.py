"""Periodic tasks that one worker does for the whole fleet."""

from datetime import timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import schedule


def take_turn(tx: Transaction, task: str, interval: timedelta) -> bool:
    """Return whether the task is due. If it is, no one else gets it until `interval` has passed."""
    return _set_due(tx, task, interval, only_if=schedule.c.due_at <= tx.now)


def put_off(tx: Transaction, task: str, wait: timedelta) -> None:
    """Give no one the task until at least `wait` has passed."""
    _set_due(tx, task, wait, only_if=schedule.c.due_at < tx.now + wait)


def _set_due(tx: Transaction, task: str, wait: timedelta, only_if: sa.ColumnElement[bool]) -> bool:
    due_at = tx.now + wait
    update = sa.update(schedule).where(schedule.c.task == task, only_if).values(due_at=due_at)
    if tx.execute(update).rowcount:
        return True
    return tx.insert_if_absent(schedule, task=task, due_at=due_at)
