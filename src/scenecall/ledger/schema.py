"""Bring a database to this version's schema, once, however many workers start together."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from scenecall.errors import ConfigError
from scenecall.ledger.database import Database, Transaction
from scenecall.ledger.migration_locks import lock_all_tables
from scenecall.ledger.tables import ledger_info

if TYPE_CHECKING:
    import alembic.config

REVISION = "0012"
VERSION_TABLE = "ob_ai_schema_version"  # Not Alembic's default, which the user's own may use.

_ADVISORY_LOCK = int.from_bytes(b"scenecal")


def prepare(database: Database, currency: str, *, upgrade: bool = True) -> str:
    """Create or upgrade the tables, and return the ledger's id.

    Reports pass `upgrade=False`: a newer command must not migrate under older workers.
    """
    with database.transaction(writing=False) as tx:
        _wait_for_migrations(tx)
        info = tx.execute(sa.select(ledger_info)).one() if _revision(tx) == REVISION else None
    if info is None:
        with database.transaction() as tx:
            _wait_for_migrations(tx)
            _migrate(tx, database, currency, upgrade)
            info = tx.execute(sa.select(ledger_info)).one()
    if info.currency != currency:
        raise ConfigError(
            f"The ledger at {database} is kept in {info.currency}, but the config says "
            f"{currency}. One budget cannot mix them: use a new database for the new currency."
        )
    return str(info.ledger_id)


@contextlib.contextmanager
def opened(database_url: str, currency: str) -> Iterator[Database]:
    """Open the ledger for a command that serves no calls. Upgrades are left to the workers."""
    with contextlib.closing(Database(database_url)) as database:
        prepare(database, currency, upgrade=False)
        yield database


def _wait_for_migrations(tx: Transaction) -> None:
    """Lift the limit on waiting for locks, since another worker's migration may be long."""
    if tx.on_postgres:
        tx.execute(sa.text("SET LOCAL lock_timeout = 0"))


def _migrate(tx: Transaction, database: Database, currency: str, upgrade: bool) -> None:
    from alembic import command  # Slow to import, and seldom needed.

    if tx.on_postgres:
        tx.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    found = _revision(tx)
    if found is not None and found > REVISION:
        raise ConfigError(
            f"The ledger at {database} has schema {found}, and this scenecall knows only up to "
            f"{REVISION}. Upgrade scenecall."
        )
    if found not in (None, REVISION) and not upgrade:
        raise ConfigError(f"The ledger at {database} has an older schema. Start a worker first.")
    if found not in (None, REVISION) and tx.on_postgres:
        lock_all_tables(tx)
    command.upgrade(alembic_config(tx.connection), REVISION)
    if found is None:
        tx.execute(ledger_info.insert().values(ledger_id=uuid.uuid4().hex[:12], currency=currency))


def alembic_config(connection: sa.Connection) -> "alembic.config.Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    return config


def _revision(tx: Transaction) -> str | None:
    if not sa.inspect(tx.connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = tx.execute(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar()
    return revision
