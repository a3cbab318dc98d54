"""The caps that have no room now, for the platform, tenants and users."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from scenecall.helpers.money import to_nanos
from scenecall.ledger import balances, budget, cap_refusals, controls, tenant_caps
from scenecall.ledger.budget import Account
from scenecall.ledger.database import Row, Transaction
from scenecall.project.budget_config import BudgetConfig

SETTINGS = ("daily", "critical_ceiling", "per_tenant_monthly", "per_tenant_daily", "per_user_daily")
ACCOUNTS_READ = 10
"""For each setting. Those that were refused most recently are read."""
LARGE_CALL_SHOWN_FOR = timedelta(minutes=10)


@dataclass(frozen=True)
class SpentCap:
    setting: str
    account: Account
    cap: int
    spent: int
    since: datetime | None
    resets_at: datetime

    @property
    def left(self) -> int:
        return max(0, self.cap - self.spent)


def spent_caps(tx: Transaction, config: BudgetConfig) -> list[SpentCap]:
    """Return the caps that are used up, or that would refuse again the last call they refused."""
    today = config.day(tx.now)
    suspects: dict[tuple[str, str], Row | None] = dict.fromkeys(_without_refusals(tx, today))
    for setting in SETTINGS:
        rows = cap_refusals.latest(tx, today, setting, ACCOUNTS_READ)
        suspects |= {(setting, row.scope): row for row in rows}
    found = (_if_spent(tx, config, *key, refusal) for key, refusal in suspects.items())
    return sorted(filter(None, found), key=lambda c: (SETTINGS.index(c.setting), c.account.scope))


def _without_refusals(tx: Transaction, today: date) -> Iterator[tuple[str, str]]:
    """Yield the caps that an operator may have closed before any call has met them."""
    yield from (("daily", "platform"), ("critical_ceiling", "platform"))
    for tenant, caps in tenant_caps.read_all(tx).items():
        if caps.daily == 0:
            yield "per_tenant_daily", Account("tenant", today, tenant).scope
        if caps.monthly == 0:
            yield "per_tenant_monthly", budget.tenant_month(tenant, today).scope


def _if_spent(
    tx: Transaction, config: BudgetConfig, setting: str, scope: str, refusal: Row | None
) -> SpentCap | None:
    today = config.day(tx.now)
    account = budget.from_scope(scope, today)
    if account.level == "tenant_month":
        account = budget.tenant_month(account.owner, today)
    balance = balances.read(tx, account)
    cap = _cap(tx, config, setting, account, balance.chosen_cap)
    if cap is None or (balance.spent < cap and not _still_refuses(tx, refusal, balance.spent, cap)):
        return None
    if refusal is not None and refusal.cap_nanos == cap:
        since = cap_refusals.first_refusal(tx, refusal, account.day).first_at
    else:
        since = _changed_at(tx, account) or (refusal.first_at if refusal else None)
    resets_at = config.start_of(account.resets_on or today)
    return SpentCap(setting, account, cap, balance.spent, since, resets_at)


def _still_refuses(tx: Transaction, refusal: Row | None, spent: int, cap: int) -> bool:
    if refusal is None or spent + refusal.hold_nanos <= cap:
        return False
    # With most of the cap left, it was the call that was too large. That is soon old news.
    return spent >= cap / 2 or bool(tx.now - refusal.last_at < LARGE_CALL_SHOWN_FOR)


def _cap(
    tx: Transaction, config: BudgetConfig, setting: str, account: Account, chosen: int | None
) -> int | None:
    if account.level == "platform":
        cap, ceiling = config.cap_and_ceiling(chosen)
        return cap if setting == "daily" else ceiling
    if account.level == "user":
        configured = config.per_user_daily
    elif account.level == "tenant":
        chosen = tenant_caps.read(tx, account.owner).daily
        configured = config.tenants.get(account.owner, config.per_tenant_daily)
    else:
        chosen = tenant_caps.read(tx, account.owner).monthly
        configured = config.per_tenant_monthly
    return to_nanos(configured) if chosen is None and configured is not None else chosen


def _changed_at(tx: Transaction, account: Account) -> datetime | None:
    """Return when an operator last set this account's cap."""
    opening = {
        "platform": f"set the cap for {account.day} to ",
        "tenant": f"set the daily cap of tenant {account.owner} to ",
        "tenant_month": f"set the monthly cap of tenant {account.owner} to ",
    }.get(account.level)
    return controls.last_recorded(tx, opening) if opening else None
