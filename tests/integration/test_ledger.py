"""The ledger alone, on both databases."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from scenecall import ConfigError
from scenecall.ledger import attempts, budget, call_requests, schema, tables
from scenecall.ledger.attempts import Exchange, Settlement
from scenecall.ledger.database import Database
from scenecall.ledger.tables import Outcome
from tests.postgres import on_both_databases

DAY = date(2026, 12, 25)
TODAY = budget.platform(DAY)
ANSWERED = Settlement(Outcome.OK, 30, answers_call=True, exchange=Exchange("Paris"))

pytestmark = on_both_databases


@pytest.fixture
def database(database_url):
    with contextlib.closing(Database(database_url)) as database:
        schema.prepare(database, "CNY")
        yield database


@pytest.fixture
def tx(database):
    """With one request out, under a hold of 100."""
    with database.transaction() as tx:
        labels = call_requests.Labels("c", "s", False, "p", "v1", "hash", "w", "r", "CNY", {})
        call_requests.begin(
            tx, labels, call_requests.Content([], [], [{"role": "user", "content": "hi"}]), None, 60
        )
        budget.lock(tx, TODAY)
        budget.hold(tx, TODAY, "c", 100, cap=1000)
        position = attempts.Position(1, "provider", "model", 0, 0, "first", DAY)
        attempts.admit(
            tx, call_requests.lock(tx, "c"), position, {"hold_nanos": 100, "expires_at": tx.now}
        )
        yield tx


def test_the_migrations_make_exactly_the_tables(database):
    with database.transaction() as tx:
        options = {"version_table": schema.VERSION_TABLE}
        context = MigrationContext.configure(tx.connection, opts=options)
        scripts = ScriptDirectory.from_config(schema.alembic_config(tx.connection))

        assert compare_metadata(context, tables.metadata) == []
        assert scripts.get_current_head() == schema.REVISION


def test_workers_that_start_together_make_one_ledger(database_url):
    def start(_):
        with contextlib.closing(Database(database_url)) as database:
            return schema.prepare(database, "CNY")

    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(start, range(6)))) == 1


def test_another_currency_or_a_newer_schema_is_refused(database):
    with pytest.raises(ConfigError, match="kept in CNY"):
        schema.prepare(database, "USD")
    with database.transaction() as tx:
        tx.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(ConfigError, match="Upgrade scenecall"):
        schema.prepare(database, "CNY")


def test_settling_twice_charges_once(tx):
    for _ in range(2):
        attempts.settle(tx, "c", 1, ANSWERED)
    attempts.abandon(tx, "c", 1, Outcome.LOST, "too late")

    assert budget.read(tx, TODAY) == budget.Balance(spent=30, held=0)
    assert [row.outcome for row in attempts.of_call(tx, "c")] == ["ok"]


def test_a_late_settlement_replaces_the_estimate_once(tx):
    attempts.abandon(tx, "c", 1, Outcome.LOST, "gone")
    assert budget.read(tx, TODAY) == budget.Balance(spent=100, held=0)

    for _ in range(2):
        attempts.settle(tx, "c", 1, ANSWERED)

    (row,) = attempts.of_call(tx, "c")
    assert (row.outcome, row.cost_estimated, row.error_message) == ("ok", False, None)
    assert budget.read(tx, TODAY) == budget.Balance(spent=30, held=0)
