"""Change a cap while workers run, and report the tenants' caps that have been changed."""

from datetime import date
from decimal import Decimal
from typing import Any

from scenecall.errors import ConfigError
from scenecall.helpers.money import format_nanos, from_nanos, to_nanos
from scenecall.helpers.text import storable
from scenecall.ledger import balances, budget, tenant_caps
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.project.budget_config import BudgetConfig

MAX_USER_CHARACTERS = 255


def change_cap(
    operator: Operator,
    config: BudgetConfig,
    amount: Decimal | None,
    tenant: str | None,
    monthly: bool,
    user: str | None = None,
) -> str:
    """Change a tenant's cap, or a user's or the platform's for today. None means the config's."""
    nanos = None if amount is None else to_nanos(amount)
    if tenant is not None and user is None:
        return tenant_caps.choose(operator, tenant, nanos, monthly=monthly)
    if monthly:
        raise ConfigError("Only a tenant has a monthly cap. Name the tenant, and no user.")
    today = config.day(operator.tx.now)
    if user is not None:
        return _change_users_cap(operator, user, tenant, today, nanos)
    return operator.set_cap(today, nanos)


def _change_users_cap(
    operator: Operator, user: str, tenant: str | None, day: date, nanos: int | None
) -> str:
    if not 0 < len(user) <= MAX_USER_CHARACTERS or user != storable(user):
        raise ConfigError(f"A user's id is 1 to {MAX_USER_CHARACTERS} characters of text.")
    if tenant is not None:
        tenant_caps.require_tenant_name(tenant)
    budget.choose_cap(operator.tx, budget.user(user, tenant, day), nanos)
    who = f"user {user} " + ("with no tenant" if tenant is None else f"of tenant {tenant}")
    amount = "the config's amount" if nanos is None else format_nanos(nanos)
    return operator.record(f"set the cap of {who} for {day} to {amount}")


def changed_tenant_caps(tx: Transaction, config: BudgetConfig) -> list[dict[str, Any]]:
    today, records = config.day(tx.now), []
    for tenant, caps in tenant_caps.read_all(tx).items():
        for period, cap, account in (
            ("daily", caps.daily, budget.Account("tenant", today, tenant)),
            ("monthly", caps.monthly, budget.tenant_month(tenant, today)),
        ):
            if cap is not None:
                spent = balances.read(tx, account).spent
                amounts = {"cap": from_nanos(cap), "spent": from_nanos(spent)}
                records.append({"tenant": tenant, "period": period, **amounts})
    return records
