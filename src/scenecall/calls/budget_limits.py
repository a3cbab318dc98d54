"""The cap that each of a call's accounts has for it. No I/O."""

from dataclasses import dataclass

from scenecall.helpers.money import format_nanos, to_nanos
from scenecall.ledger.budget import STRIPES, Account, Balance, Room
from scenecall.project.config import BudgetConfig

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
