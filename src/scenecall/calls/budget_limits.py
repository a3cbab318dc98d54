"""The cap that each of a call's accounts has for it."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from scenecall.errors import BudgetExceeded
from scenecall.helpers.money import format_nanos, to_nanos
from scenecall.ledger import balances, budget, tenant_caps
from scenecall.ledger.budget import STRIPES, Account, Balance, Room
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tenant_caps import TenantCaps
from scenecall.project.budget_config import BudgetConfig

MARGIN_PERCENT = 1

_DESCRIPTIONS = {
    "daily": "daily budget",
    "critical_ceiling": "ceiling for critical scenes",
    "per_flow": "budget for flow {!r}",
    "per_tenant_daily": "daily budget for tenant {!r}",
    "per_tenant_monthly": "monthly budget for tenant {!r}",
    "per_user_daily": "daily budget for user {!r}",
}


@dataclass(frozen=True)
class Limit:
    account: Account
    balance: Balance
    setting: str
    """The cap's name in the config, which is a key of `_DESCRIPTIONS`."""
    cap: int | None
    """The account's own cap, which warnings are measured against."""
    binding: int | None
    """What this call may not take the account past."""

    def has_ample_room(self, hold: int) -> bool:
        """Return whether there is room, whatever the other stripes are admitting at this moment.

        Each stripe admits one request at a time. If each such hold is at most a stripe's share
        of a margin, and that margin is free, then they cannot together pass the cap.
        """
        if self.binding is None:
            return True
        margin = self.binding * MARGIN_PERCENT // 100
        return hold * STRIPES <= margin and self.balance.room(margin, self.binding) is Room.ENOUGH

    def refusal(self, hold: int, currency: str, config: BudgetConfig) -> str:
        account = self.account
        name = _DESCRIPTIONS[self.setting].format(account.owner)
        periods = {"flow": "", "tenant_month": f" in {account.day:%Y-%m}"}
        when = periods.get(account.level, f" on {account.day}")
        cap, spent = format_nanos(self.binding or 0, currency), format_nanos(self.balance.spent)
        resets_at = config.start_of(account.resets_on) if account.resets_on else None
        return (
            f"The {name} of {cap} has no room{when}: "
            f"{spent} is spent, and this request could cost {format_nanos(hold)}. "
            + BudgetExceeded.last_sentence(self.setting, resets_at)
        )


def line_of(account: Account) -> str:
    return f"budget:{account.scope}"


class CallBudgets:
    """The accounts that one attempt of a call must fit in, and their caps."""

    def __init__(self, tx: Transaction, config: BudgetConfig, call: Row, day: date) -> None:
        self._tx, self._config, self._call, self._day = tx, config, call, day
        chosen = tenant_caps.read(tx, call.tenant) if call.tenant else TenantCaps()
        daily = config.tenants.get(call.tenant, config.per_tenant_daily)
        self._tenants_caps = TenantCaps(
            _nanos(daily) if chosen.daily is None else chosen.daily,
            _nanos(config.per_tenant_monthly) if chosen.monthly is None else chosen.monthly,
        )

    def accounts(self) -> list[Account]:
        """Return the accounts in the order to lock them."""
        accounts = budget.accounts_to_hold(self._call, self._day, self._user_has_cap())
        if self._call.tenant and self._tenants_caps.monthly is not None:
            # The day's lock is not enough: at midnight, two days admit side by side.
            accounts.append(budget.tenant_month(self._call.tenant, self._day))
        return budget.in_lock_order(accounts)

    def _user_has_cap(self) -> bool:
        if not self._call.user_id:
            return False
        if self._config.per_user_daily is not None:
            return True
        account = budget.user(self._call.user_id, self._call.tenant, self._day)
        return budget.read(self._tx, account).chosen_cap is not None

    def read(self, account: Account) -> Limit:
        return self._limit(account, balances.read(self._tx, account))

    def lock(self, account: Account, hold: int) -> Limit | None:
        """Lock the account for a hold, and return its limit.

        Far from the cap, one stripe is locked. Return None if that turns out not to be enough.
        """
        if not (budget.is_striped(self._tx, account) and self.read(account).has_ample_room(hold)):
            return self._limit(account, balances.lock(self._tx, account))
        budget.lock_stripe(self._tx, account, self._call.call_id)
        # Taking the other stripes now, out of order, could deadlock.
        latest = self.read(account)
        return latest if latest.has_ample_room(hold) else None

    def _limit(self, account: Account, balance: Balance) -> Limit:
        config, critical = self._config, self._call.critical
        if account.level == "flow":  # Critical or not: a loop that runs away does so in any scene.
            caps = (balance.chosen_cap, _nanos(config.per_flow))
            cap = min((cap for cap in caps if cap is not None), default=None)
            return Limit(account, balance, "per_flow", cap, cap)
        if account.level == "platform":
            cap, ceiling = config.cap_and_ceiling(balance.chosen_cap)
            if critical:
                return Limit(account, balance, "critical_ceiling", cap, ceiling)
            return Limit(account, balance, "daily", cap, cap)
        chosen = balance.chosen_cap
        setting, cap = {
            "user": ("per_user_daily", _nanos(config.per_user_daily) if chosen is None else chosen),
            "tenant": ("per_tenant_daily", self._tenants_caps.daily),
            "tenant_month": ("per_tenant_monthly", self._tenants_caps.monthly),
        }[account.level]
        return Limit(account, balance, setting, cap, None if critical else cap)


def _nanos(amount: Decimal | None) -> int | None:
    return None if amount is None else to_nanos(amount)
