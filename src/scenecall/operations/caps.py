"""Change a cap while workers run, and report the tenants' caps that have been changed."""

from decimal import Decimal
from typing import Any

from scenecall.errors import ConfigError
from scenecall.helpers.money import from_nanos, to_nanos
from scenecall.ledger import balances, budget, tenant_caps
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.project.budget_config import BudgetConfig


def change_cap(
    operator: Operator,
    config: BudgetConfig,
    amount: Decimal | None,
    tenant: str | None,
    monthly: bool,
) -> str:
    """Change a tenant's cap, or else the platform's for today. No amount means the config's."""
    nanos = None if amount is None else to_nanos(amount)
    if tenant is not None:
        return tenant_caps.choose(operator, tenant, nanos, monthly=monthly)
    if monthly:
        raise ConfigError("Only a tenant has a monthly cap. Name the tenant.")
    return operator.set_cap(config.day(operator.tx.now), nanos)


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
