"""The caps that operators have given tenants. Each replaces the config's until it is reset."""

from dataclasses import dataclass

import sqlalchemy as sa

from scenecall.errors import ConfigError
from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import storable
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import tenant_caps

MAX_TENANT_CHARACTERS = 255

_c = tenant_caps.c
_READ = Prepared(
    sa.select(_c.daily_nanos, _c.monthly_nanos).where(_c.tenant == sa.bindparam("name"))
)


@dataclass(frozen=True)
class TenantCaps:
    """In nanos."""

    daily: int | None = None
    monthly: int | None = None


def require_tenant_name(tenant: str) -> None:
    if not 0 < len(tenant) <= MAX_TENANT_CHARACTERS or tenant != storable(tenant):
        raise ConfigError(f"A tenant's name is 1 to {MAX_TENANT_CHARACTERS} characters of text.")


def choose(operator: Operator, tenant: str, nanos: int | None, *, monthly: bool) -> str:
    """Set a tenant's daily or monthly cap. None goes back to the config's."""
    require_tenant_name(tenant)
    period = "monthly" if monthly else "daily"
    operator.tx.insert_if_absent(tenant_caps, tenant=tenant)
    change = sa.update(tenant_caps).where(_c.tenant == tenant).values({f"{period}_nanos": nanos})
    operator.tx.execute(change)
    amount = "the config's amount" if nanos is None else f"{format_nanos(nanos)}, until it is reset"
    return operator.record(f"set the {period} cap of tenant {tenant} to {amount}")


def read(tx: Transaction, tenant: str) -> TenantCaps:
    return TenantCaps(*tx.first(_READ, {"name": tenant}) or ())


def read_all(tx: Transaction) -> dict[str, TenantCaps]:
    query = sa.select(tenant_caps).where(
        _c.daily_nanos.is_not(None) | _c.monthly_nanos.is_not(None)
    )
    return {tenant: TenantCaps(*caps) for tenant, *caps in tx.execute(query.order_by(_c.tenant))}
