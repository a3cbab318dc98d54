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
    critical_ceiling: Amount | None = None
    per_flow: Amount | None = None
    per_tenant_daily: Amount | None = None
    per_tenant_monthly: Amount | None = None
    per_user_daily: Amount | None = None
    tenants: dict[Annotated[str, BeforeValidator(str)], Amount] = Field(default_factory=dict)
    timezone: Annotated[str, AfterValidator(_timezone)] = "Asia/Shanghai"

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
