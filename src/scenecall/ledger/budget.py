"""The counters of what is spent and held. Admission reads these, and never sums the ledger.

A row stays locked until its transaction has reached the disk. A single row for the platform's day
would therefore limit the rate of all workers. So on PostgreSQL that counter is split over several
rows, called stripes, and its value is their sum.
"""

import json
import logging
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum, auto
from typing import Any, Literal

import sqlalchemy as sa

from scenecall.helpers.money import format_nanos
from scenecall.ledger import alerts
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import budgets

STRIPES = 32
WARN_AT_PERCENT = (80, 95, 100)
ALERT_AT_PERCENT = (80, 100)
FLOW_DAY = date(1970, 1, 1)
"""The day of a flow's counter, which midnight does not reset."""

# The platform's account, which every call shares, is last, so that it is locked most briefly.
_LOCK_ORDER = ("flow", "user", "tenant", "tenant_month", "platform")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    level: Literal["platform", "tenant", "tenant_month", "user", "flow"]
    day: date
    owner: str = ""
    within_tenant: str | None = None
    """A user's tenant, or the tenant that has named a flow for itself."""

    def __str__(self) -> str:
        return self.scope if self.level == "flow" else f"{self.scope} on {self.day}"

    @property
    def scope(self) -> str:
        if self.within_tenant is not None:
            names = json.dumps([self.within_tenant, self.owner], ensure_ascii=False)
            return f"tenant_{self.level}:{names}"
        return f"{self.level}:{self.owner}" if self.owner else self.level

    @property
    def has_counter(self) -> bool:
        """A tenant's month is the sum of its days. Its own row is only something to lock."""
        return self.level != "tenant_month"

    @property
    def resets_on(self) -> date | None:
        if self.level == "flow":
            return None
        if self.level == "tenant_month":
            return (self.day + timedelta(days=31)).replace(day=1)
        return self.day + timedelta(days=1)


def from_scope(scope: Any, day: date) -> Account:
    level, _, owner = scope.partition(":")
    if level in ("tenant_flow", "tenant_user"):
        within_tenant, name = json.loads(owner)
        return Account(level.removeprefix("tenant_"), day, name, within_tenant)
    return Account(level, day, owner)


def platform(day: date) -> Account:
    return Account("platform", day)


def flow(name: str, within_tenant: str | None = None) -> Account:
    return Account("flow", FLOW_DAY, name, within_tenant)


def tenant_month(tenant: str, day: date) -> Account:
    return Account("tenant_month", day.replace(day=1), tenant)


def user(name: str, tenant: str | None, day: date) -> Account:
    return Account("user", day, name, tenant)


def in_lock_order(accounts: Iterable[Account]) -> list[Account]:
    """Sort accounts for locking. A transaction that takes them in another order can deadlock."""
    return sorted(accounts, key=lambda a: (_LOCK_ORDER.index(a.level), a.scope, a.day))


def accounts_of(attempt: Row, day: date) -> list[Account]:
    """Return the accounts whose counters include an attempt's row, in the order to lock them."""
    return accounts_to_hold(attempt, day, with_user=bool(attempt.in_user_counter))


def accounts_to_hold(call: Row, day: date, with_user: bool) -> list[Account]:
    """Return the accounts that pay for a call's next attempt, in the order to lock them."""
    accounts = [platform(day)]
    if call.root_flow:
        accounts.append(flow(call.root_flow, call.flow_tenant))
    if call.user_id and with_user:
        accounts.append(user(call.user_id, call.tenant, day))
    if call.tenant:
        accounts.append(Account("tenant", day, call.tenant))
    return in_lock_order(accounts)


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
        """Return whether a new hold fits now, may fit later, or cannot fit."""
        if limit is None or self.spent + self.held + hold <= limit:
            return Room.ENOUGH
        # Holds are worst cases. Most of one comes back, so a burst should wait, not fail.
        return Room.HELD_BY_OTHERS if self.spent + hold <= limit else Room.NONE


_c = budgets.c
_OF_ACCOUNT = (_c.scope == sa.bindparam("of_scope")) & (_c.day == sa.bindparam("of_day"))
_OF_STRIPE = _OF_ACCOUNT & (_c.stripe == sa.bindparam("of_stripe"))
_STRIPES = sa.select(_c.spent_nanos, _c.held_nanos, _c.chosen_cap_nanos).where(_OF_ACCOUNT)
_READ = Prepared(_STRIPES)
_LOCK = Prepared(_STRIPES.order_by(_c.stripe).with_for_update())
_LOCK_STRIPE = Prepared(sa.select(_c.stripe).where(_OF_STRIPE).with_for_update())
_SET = sa.update(budgets).where(_OF_ACCOUNT)
_SET_STRIPE = sa.update(budgets).where(_OF_STRIPE)
_ADD_AMOUNTS = Prepared(
    _SET_STRIPE.values(
        spent_nanos=_c.spent_nanos + sa.bindparam("spent"),
        held_nanos=_c.held_nanos + sa.bindparam("held"),
    ).returning(_c.spent_nanos, _c.cap_nanos)
)
_COUNT_REFUSAL = _SET_STRIPE.values(refusals=_c.refusals + 1).returning(_c.refusals)


def is_striped(tx: Transaction, account: Account) -> bool:
    return tx.on_postgres and account.level == "platform"


def read(tx: Transaction, account: Account) -> Balance:
    return _sum(tx.all(_READ, _key(account)))


def lock(tx: Transaction, account: Account) -> Balance:
    """Lock every stripe of an account, creating them if needed. Return the exact balance."""
    if not (stripes := tx.all(_LOCK, _key(account))):
        empty = {"spent_nanos": 0, "held_nanos": 0, "refusals": 0}
        for stripe in range(STRIPES if is_striped(tx, account) else 1):
            row = {"scope": account.scope, "day": account.day, "stripe": stripe}
            tx.insert_if_absent(budgets, **row, **empty)
        stripes = tx.all(_LOCK, _key(account))
    return _sum(stripes)


def lock_stripe(tx: Transaction, account: Account, call_id: str) -> None:
    if tx.first(_LOCK_STRIPE, _stripe_of(tx, account, call_id)) is None:
        lock(tx, account)


def choose_cap(tx: Transaction, account: Account, nanos: int | None) -> None:
    lock(tx, account)
    tx.execute(_SET, _key(account) | {"chosen_cap_nanos": nanos})


def lower_cap(tx: Transaction, account: Account, nanos: int) -> None:
    """Lower an account's cap. Never raise it, so one call cannot lift its whole flow's cap."""
    if (chosen := lock(tx, account).chosen_cap) is None or nanos < chosen:
        choose_cap(tx, account, nanos)


def overwrite(tx: Transaction, account: Account, balance: Balance) -> None:
    """Replace an account's balance. The caller must have locked the account."""
    tx.execute(_SET, _key(account) | {"spent_nanos": 0, "held_nanos": 0})
    amounts = {"spent_nanos": balance.spent, "held_nanos": balance.held}
    tx.execute(_SET_STRIPE, _key(account) | {"of_stripe": 0} | amounts)


def hold(tx: Transaction, account: Account, call_id: str, nanos: int, cap: int | None) -> None:
    """Reserve `nanos` in an account.

    The caller must have locked the account, or the call's stripe, and found room.
    """
    change = {"spent": 0, "held": nanos, "cap_nanos": cap}
    tx.one(_ADD_AMOUNTS, _stripe_of(tx, account, call_id) | change)


def charge(tx: Transaction, account: Account, call_id: str, nanos: int, released: int) -> None:
    """Add `nanos` to the spend, release a hold, and warn if the budget is nearly used.

    Pass the account of the day on which the hold was taken. A correction may be negative.
    """
    change = {"spent": nanos, "held": -released}
    spent, cap = tx.one(_ADD_AMOUNTS, _stripe_of(tx, account, call_id) | change)
    if account.level != "platform" or not cap:
        return
    spent = read(tx, account).spent if is_striped(tx, account) else spent
    _warn_of_level(tx, account, spent, cap)


def count_refusal(tx: Transaction, account: Account, cap: int, message: str) -> None:
    """Count a refused call. For the first, log a warning and perhaps add the 100% alert.

    Holds keep spend below the cap, so a refusal is the sign that the cap is reached.
    """
    spent = lock(tx, account).spent
    if tx.execute(_COUNT_REFUSAL, _key(account) | {"of_stripe": 0}).scalar_one() == 1:
        logger.warning("Calls are being refused. %s", message)
    # With most of the budget left, it is the request that is too large.
    if account.level == "platform" and spent >= cap / 2:
        if spent < cap:  # The last charges may have run side by side, each blind to the others.
            _warn_of_level(tx, account, spent, cap)
        _alert(tx, account.day, cap, 100, f"Calls are being refused. {message}")


def _warn_of_level(tx: Transaction, account: Account, spent: int, cap: int) -> None:
    # Check the level, not the crossing: two stripes could cross it at once, and both miss it.
    for percent in WARN_AT_PERCENT if spent < cap else [100]:
        if spent * 100 >= cap * percent:
            amounts = f"{format_nanos(spent)} of {format_nanos(cap)} is spent"
            text = f"The budget for {account.day} is at {percent}%: {amounts}."
            if _alert(tx, account.day, cap, percent, text):
                logger.warning("%s", text)


def _alert(tx: Transaction, day: date, cap: int, percent: int, text: str) -> bool:
    """Add a budget alert, and return whether it is new.

    Its id includes the cap, so the alerts are sent again after the cap is raised.
    """
    alert_id, send = f"budget-{day}-{format_nanos(cap)}-{percent}", percent in ALERT_AT_PERCENT
    details = {"percent": percent, "day": str(day), "cap": format_nanos(cap)}
    return alerts.add(tx, alert_id, "budget", text, send=send, **details)


def _sum(stripes: Sequence[Row]) -> Balance:
    if not stripes:
        return Balance()
    spent, held, chosen_caps = zip(*stripes, strict=True)
    return Balance(sum(spent), sum(held), chosen_caps[0])


def _key(account: Account) -> dict[str, Any]:
    return {"of_scope": account.scope, "of_day": account.day}


def _stripe_of(tx: Transaction, account: Account, call_id: str) -> dict[str, Any]:
    stripe = zlib.crc32(call_id.encode()) % STRIPES if is_striped(tx, account) else 0
    return _key(account) | {"of_stripe": stripe}
