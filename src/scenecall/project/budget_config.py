"""The `budget` section of scenecall.yaml."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from scenecall.helpers.money import MAX_AMOUNT, to_nanos
from scenecall.helpers.yamltext import Section

Amount = Annotated[Decimal, Field(ge=0, le=MAX_AMOUNT)]


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone such as Asia/Shanghai") from None
    return name


class BudgetConfig(Section):
    daily: Amount
    """The hard cap on a day's spending. It stops all scenes that are not `critical`."""
    critical_ceiling: Amount | None = None
    """A higher daily cap, which stops critical scenes too. If an operator raises today's cap,
    this rises by the same amount."""
    per_flow: Amount | None = None
    """The cap for each flow. It never resets, and it stops critical scenes too."""
    per_tenant_daily: Amount | None = None
    """The cap for each tenant, each day."""
    per_tenant_monthly: Amount | None = None
    """The cap for each tenant, each calendar month."""
    per_user_daily: Amount | None = None
    """The cap for each user, each day."""
    tenants: dict[Annotated[str, BeforeValidator(str)], Amount] = Field(default_factory=dict)
    """Daily caps for single tenants, by name. Each takes the place of `per_tenant_daily`."""
    timezone: Annotated[str, AfterValidator(_timezone)] = "Asia/Shanghai"
    """The time zone in which the budget's days and months begin."""

    @model_validator(mode="after")
    def _ceiling_above_cap(self) -> Self:
        if self.critical_ceiling is not None and self.critical_ceiling < self.daily:
            raise ValueError("critical_ceiling is below daily")
        return self

    def cap_and_ceiling(self, chosen_cap: int | None) -> tuple[int, int | None]:
        """Return a day's cap and ceiling in nanos.

        Raising the cap raises the ceiling by as much, so that critical scenes keep their margin.
        """
        daily = to_nanos(self.daily)
        cap = daily if chosen_cap is None else chosen_cap
        if self.critical_ceiling is None:
            return cap, None
        return cap, to_nanos(self.critical_ceiling) + max(0, cap - daily)

    def day(self, now: datetime) -> date:
        return now.astimezone(ZoneInfo(self.timezone)).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.timezone))
