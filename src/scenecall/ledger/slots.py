"""A fleet-wide limit on requests in flight. A slot is a pending row, so none can leak."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import IS_PENDING, attempts, waiters


@dataclass(frozen=True)
class Pool:
    size: int
    provider: str
    model: str | None = None
    """None for all of the provider's models together."""


def has_room(tx: Transaction, pool: Pool, critical: bool) -> bool:
    """Other calls leave a slot free for each critical one that is waiting."""
    taken = _count(tx, attempts, pool, IS_PENDING, attempts.c.expires_at > tx.now)
    promised = 0 if critical else _count(tx, waiters, pool, waiters.c.until > tx.now)
    return taken + promised < pool.size


def wait(tx: Transaction, call_id: str, provider: str, model: str, until: datetime) -> None:
    """Keep a critical call's place. It lapses by itself if the call does not come back."""
    stop_waiting(tx, call_id)
    place = {"call_id": call_id, "provider": provider, "model": model, "until": until}
    tx.execute(waiters.insert(), place)


def stop_waiting(tx: Transaction, call_id: str) -> None:
    tx.execute(sa.delete(waiters).where(waiters.c.call_id == call_id))


def forget_lapsed(tx: Transaction) -> None:
    tx.execute(sa.delete(waiters).where(waiters.c.until < tx.now))


def _count(
    tx: Transaction, table: sa.Table, pool: Pool, *where: sa.ColumnExpressionArgument[bool]
) -> int:
    query = sa.select(sa.func.count()).where(table.c.provider == pool.provider, *where)
    if pool.model is not None:
        query = query.where(table.c.model == pool.model)
    return tx.execute(query).scalar_one()
