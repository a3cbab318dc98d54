"""The day's counters. Admission reads these, and never sums the ledger."""

import logging
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import budgets
from scenecall.money import show

PLATFORM = "platform"
WARN_AT_PERCENT = (100, 95, 80)

logger = logging.getLogger(__name__)


class Room(Enum):
    ENOUGH = auto()
    HELD_BY_OTHERS = auto()
    NONE = auto()


@dataclass(frozen=True)
class Balance:
    spent: int = 0
    held: int = 0

    def room(self, hold: int, limit: int | None) -> Room:
        if limit is None or self.spent + self.held + hold <= limit:
            return Room.ENOUGH
        # Holds are worst cases. Most of one comes back, so a burst should wait, not fail.
        return Room.HELD_BY_OTHERS if self.spent + hold <= limit else Room.NONE


def read(tx: Transaction, day: date) -> Balance:
    row = tx.execute(_select(day)).one_or_none()
    return Balance(*row) if row else Balance()


def lock(tx: Transaction, day: date, cap: int) -> Balance:
    if (row := tx.execute(_select(day).with_for_update()).one_or_none()) is None:
        tx.insert_if_absent(
            budgets, scope=PLATFORM, day=day, cap_nanos=cap, spent_nanos=0, held_nanos=0
        )
        row = tx.execute(_select(day).with_for_update()).one()
    return Balance(*row)


def hold(tx: Transaction, day: date, nanos: int, cap: int) -> None:
    """The caller has locked the day and found room."""
    tx.execute(_update(day).values(held_nanos=budgets.c.held_nanos + nanos, cap_nanos=cap))


def charge(tx: Transaction, day: date, nanos: int, released: int) -> None:
    """Settle against the day on which the hold was taken. A correction may be negative."""
    spent, cap = tx.execute(
        _update(day)
        .values(
            spent_nanos=budgets.c.spent_nanos + nanos,
            held_nanos=budgets.c.held_nanos - released,
        )
        .returning(budgets.c.spent_nanos, budgets.c.cap_nanos)
    ).one()
    # Only the charge that crosses a line reports it, so a fleet warns once.
    for percent in WARN_AT_PERCENT:
        if (spent - nanos) * 100 < cap * percent <= spent * 100:
            message = "The budget for %s is at %d%%: %s of %s is spent."
            logger.warning(message, day, percent, show(spent), show(cap))
            break


def _is_day(day: date) -> sa.ColumnElement[bool]:
    return (budgets.c.scope == PLATFORM) & (budgets.c.day == day)


def _select(day: date) -> sa.Select[int, int]:
    return sa.select(budgets.c.spent_nanos, budgets.c.held_nanos).where(_is_day(day))


def _update(day: date) -> sa.Update:
    return sa.update(budgets).where(_is_day(day))
