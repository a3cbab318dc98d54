"""Lock the ledger's tables for a migration on PostgreSQL, while older workers are using them.

Workers take the tables in several orders. A migration that locked each table as it came to it
would deadlock with them, and fail halfway.
"""

import itertools
import logging
import time

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables.base import metadata

WAIT_STEP_MS = 250
LONGEST_WAIT_MS = 3000
"""Over the server's `deadlock_timeout`, so that busy workers must give way in the end."""

_TIMED_OUT, _DEADLOCK = "55P03", "40P01"

logger = logging.getLogger(__name__)


def lock_all_tables(tx: Transaction) -> None:
    """Take every table. If one stays in use, let go of them all, and begin again with that one."""
    names = sorted(metadata.tables.keys() & sa.inspect(tx.connection).get_table_names())
    for tries in itertools.count(1):
        wait_ms = min(tries * WAIT_STEP_MS, LONGEST_WAIT_MS)
        if (busy := _lock_in_order(tx, names, wait_ms)) is None:
            return
        logger.info("The ledger's upgrade is waiting for the table %s.", busy)
        names = [busy, *(name for name in names if name != busy)]
        time.sleep(wait_ms / 1000)  # The workers catch up meanwhile.


def _lock_in_order(tx: Transaction, names: list[str], wait_ms: int) -> str | None:
    """Return the table that could not be had, or None once all are locked."""
    usual = tx.execute(sa.text("SHOW lock_timeout")).scalar()
    name = None
    try:
        with tx.connection.begin_nested():
            tx.execute(sa.text(f"SET LOCAL lock_timeout = {wait_ms}"))
            for name in names:
                tx.execute(sa.text(f"LOCK TABLE {name} IN ACCESS EXCLUSIVE MODE"))
            tx.execute(sa.select(sa.func.set_config("lock_timeout", usual, True)))
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) not in (_TIMED_OUT, _DEADLOCK):
            raise
        return name
    return None
