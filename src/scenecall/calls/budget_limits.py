"""The cap that each of a call's accounts has for it."""

from dataclasses import dataclass

from scenecall.helpers.money import format_nanos, to_nanos
from scenecall.ledger import budget
from scenecall.ledger.budget import STRIPES, Account, Balance, Room
from scenecall.ledger.database import Transaction
from scenecall.project.config import BudgetConfig
from scenecall.wire import Plan

MARGIN_PERCENT = 1


@dataclass(frozen=True)
class Limit:
    account: Account
    balance: Balance
    name: str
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

    def refusal(self, hold: int, currency: str) -> str:
        when = "" if self.account.level == "flow" else f" on {self.account.day}"
        cap, spent = format_nanos(self.binding or 0, currency), format_nanos(self.balance.spent)
        return (
            f"The {self.name} of {cap} has no room{when}: "
            f"{spent} is spent, and this request could cost {format_nanos(hold)}."
        )


def line_of(account: Account) -> str:
    return f"budget:{account.scope}"


def read(tx: Transaction, account: Account, config: BudgetConfig, critical: bool) -> Limit:
    return limit_of(account, budget.read(tx, account), config, critical)


def lock(
    tx: Transaction, account: Account, config: BudgetConfig, plan: Plan, hold: int
) -> Limit | None:
    """Lock the account for a hold, and return its limit.

    Far from the cap, one stripe is locked. Return None if that turns out not to be enough.
    """
    striped = budget.is_striped(tx, account)
    if not (striped and read(tx, account, config, plan.critical).has_ample_room(hold)):
        return limit_of(account, budget.lock(tx, account), config, plan.critical)
    budget.lock_stripe(tx, account, plan.call_id)
    # Taking the other stripes now, out of order, could deadlock.
    latest = read(tx, account, config, plan.critical)
    return latest if latest.has_ample_room(hold) else None


def limit_of(account: Account, balance: Balance, config: BudgetConfig, critical: bool) -> Limit:
    if account.level == "flow":  # Critical or not: a loop that runs away does so in any scene.
        caps = (balance.chosen_cap, None if config.per_flow is None else to_nanos(config.per_flow))
        cap = min((cap for cap in caps if cap is not None), default=None)
        return Limit(account, balance, f"budget for flow '{account.owner}'", cap, cap)
    if account.level == "tenant":
        amount = config.tenants.get(account.owner, config.per_tenant_daily)
        cap = None if amount is None else to_nanos(amount)
        name = f"daily budget for tenant '{account.owner}'"
        return Limit(account, balance, name, cap, None if critical else cap)
    cap, ceiling = config.cap_and_ceiling(balance.chosen_cap)
    if not critical:
        return Limit(account, balance, "daily budget", cap, cap)
    return Limit(account, balance, "ceiling for critical scenes", cap, ceiling)
