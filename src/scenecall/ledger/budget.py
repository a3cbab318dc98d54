"""The counters of what is spent and held. Admission reads these, and never sums the ledger."""

import logging
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from typing import Literal

import sqlalchemy as sa

from scenecall.ledger import alerts
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import budgets
from scenecall.money import show

WARN_AT_PERCENT = (80, 95, 100)
ALERT_AT_PERCENT = (80, 100)
FOR_GOOD = date(1970, 1, 1)
"""The day of a flow's counter, which midnight does not reset."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    kind: Literal["platform", "tenant", "flow"]
    day: date
    owner: str = ""

    def __str__(self) -> str:
        return self.scope if self.kind == "flow" else f"{self.scope} on {self.day}"

    @property
    def scope(self) -> str:
        return f"{self.kind}:{self.owner}" if self.owner else self.kind


def platform(day: date) -> Account:
    return Account("platform", day)


def flow(name: str) -> Account:
    return Account("flow", FOR_GOOD, name)


def accounts_of(call: Row, day: date) -> list[Account]:
    """In locking order. The one that every call shares is last, and so is locked most briefly."""
    return [
        *([flow(call.root_flow)] if call.root_flow else []),
        *([Account("tenant", day, call.tenant)] if call.tenant else []),
        platform(day),
    ]


class Room(Enum):
    ENOUGH = auto()
    HELD_BY_OTHERS = auto()
    NONE = auto()


@dataclass(frozen=True)
class Balance:
    spent: int = 0
    held: int = 0
    chosen_cap: int | None = None
    """Set while running: by a flow for itself, or by an operator for the day."""

    def room(self, hold: int, limit: int | None) -> Room:
        if limit is None or self.spent + self.held + hold <= limit:
            return Room.ENOUGH
        # Holds are worst cases. Most of one comes back, so a burst should wait, not fail.
        return Room.HELD_BY_OTHERS if self.spent + hold <= limit else Room.NONE


def read(tx: Transaction, account: Account) -> Balance:
    row = tx.execute(_select(account)).one_or_none()
    return Balance(*row) if row else Balance()


def lock(tx: Transaction, account: Account) -> Balance:
    if (row := tx.execute(_select(account).with_for_update()).one_or_none()) is None:
        zeros = {"spent_nanos": 0, "held_nanos": 0, "refusals": 0}
        tx.insert_if_absent(budgets, scope=account.scope, day=account.day, **zeros)
        row = tx.execute(_select(account).with_for_update()).one()
    return Balance(*row)


def choose_cap(tx: Transaction, account: Account, nanos: int | None) -> None:
    lock(tx, account)
    tx.execute(_update(account).values(chosen_cap_nanos=nanos))


def lower_cap(tx: Transaction, account: Account, nanos: int) -> None:
    """Never raises it, or a part of a flow could lift the cap on the whole."""
    if (chosen := lock(tx, account).chosen_cap) is None or nanos < chosen:
        choose_cap(tx, account, nanos)


def overwrite(tx: Transaction, account: Account, balance: Balance) -> None:
    tx.execute(_update(account).values(spent_nanos=balance.spent, held_nanos=balance.held))


def hold(tx: Transaction, account: Account, nanos: int, cap: int | None) -> None:
    """The caller has locked the account and found room."""
    tx.execute(_update(account).values(held_nanos=budgets.c.held_nanos + nanos, cap_nanos=cap))


def charge(tx: Transaction, account: Account, nanos: int, released: int) -> None:
    """Settle against the day on which the hold was taken. A correction may be negative."""
    spent, cap = tx.execute(
        _update(account)
        .values(
            spent_nanos=budgets.c.spent_nanos + nanos,
            held_nanos=budgets.c.held_nanos - released,
        )
        .returning(budgets.c.spent_nanos, budgets.c.cap_nanos)
    ).one()
    # Only the charge that crosses a line reports it, so a fleet warns once.
    for percent in WARN_AT_PERCENT if account.kind == "platform" and cap else ():
        if (spent - nanos) * 100 < cap * percent <= spent * 100:
            amounts = f"{show(spent)} of {show(cap)} is spent"
            text = f"The budget for {account.day} is at {percent}%: {amounts}."
            logger.warning("%s", text)
            if percent in ALERT_AT_PERCENT:
                _alert(tx, account.day, cap, percent, text)


def count_refusal(tx: Transaction, account: Account, cap: int, message: str) -> None:
    """Holds keep spend short of the cap, so it is a refusal that says that it is reached."""
    spent = lock(tx, account).spent
    counted = _update(account).values(refusals=budgets.c.refusals + 1)
    if tx.execute(counted.returning(budgets.c.refusals)).scalar_one() == 1:
        logger.warning("Calls are being refused. %s", message)
    # With most of the budget left, it is the request that is too large.
    if account.kind == "platform" and spent >= cap / 2:
        _alert(tx, account.day, cap, 100, f"Calls are being refused. {message}")


def _alert(tx: Transaction, day: date, cap: int, percent: int, text: str) -> None:
    """The cap is in its id, so that a cap that is raised can be reached again."""
    alert_id = f"budget-{day}-{show(cap)}-{percent}"
    alerts.add(tx, alert_id, "budget", text, percent=percent, day=str(day), cap=show(cap))


def _is(account: Account) -> sa.ColumnElement[bool]:
    return (budgets.c.scope == account.scope) & (budgets.c.day == account.day)


def _select(account: Account) -> sa.Select[int, int, int]:
    c = budgets.c
    return sa.select(c.spent_nanos, c.held_nanos, c.chosen_cap_nanos).where(_is(account))


def _update(account: Account) -> sa.Update:
    return sa.update(budgets).where(_is(account))
