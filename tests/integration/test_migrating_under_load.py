"""The first new worker migrates the ledger while older workers are using it."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from alembic import command

from scenecall.ledger import schema
from scenecall.ledger.database import Database
from scenecall.ledger.tables import ledger_info

WAITING = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = %s::regclass"


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
@pytest.mark.parametrize("tables", [("ob_ai_pause", "ob_ai_call"), ("ob_ai_call", "ob_ai_pause")])
def test_neither_a_migration_nor_a_worker_fails_whatever_their_order(database_url, tables):
    first, second = tables
    with contextlib.closing(Database(database_url)) as database, ThreadPoolExecutor() as threads:
        with database.transaction() as tx:
            command.upgrade(schema.alembic_config(tx.connection), "0001")
            tx.execute(ledger_info.insert().values(ledger_id="old", currency="CNY"))

        with psycopg.connect(database_url) as worker:
            worker.execute(f"SELECT 1 FROM {first}")
            migration = threads.submit(schema.prepare, database, "CNY")
            while not (migration.done() or worker.execute(WAITING, [first]).fetchone()):
                time.sleep(0.01)
            worker.execute(f"SELECT 1 FROM {second}")

        assert migration.result(60) == "old"
