"""Every wait on the database ends, and work that is only slow is left alone."""

import asyncio
import contextlib
import threading
import time

import psycopg
import pytest
import sqlalchemy as sa

import scenecall
from scenecall import Unavailable
from scenecall.ledger import database as database_module
from scenecall.ledger import postgres, schema, threads
from scenecall.ledger.database import POSTGRES_CONNECTIONS, Database
from scenecall.testing import Reply
from tests.deployment import eventually
from tests.postgres import on_sqlite
from tests.silent_proxy import SilentProxy

on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
RECOVERY_SECONDS = 20


@pytest.fixture
def proxy(database_url):
    with contextlib.closing(SilentProxy(database_url)) as proxy:
        yield proxy


@pytest.fixture
def database(database_url, request):
    url = database_url if "sqlite" in database_url else request.getfixturevalue("proxy").url
    with contextlib.closing(Database(url)) as database:
        with database.transaction() as tx:
            run(tx, "CREATE TABLE t (n int PRIMARY KEY)")
        yield database


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(postgres, "QUIET_SECONDS", 1.2)


def run(tx, statement):
    result = tx.execute(sa.text(statement))
    return result.scalars().all() if result.returns_rows else None


async def fill_pool(database):
    together = threading.Barrier(POSTGRES_CONNECTIONS)
    await asyncio.gather(
        *(database.read(lambda _: together.wait(30)) for _ in range(POSTGRES_CONNECTIONS))
    )


@on_postgres
async def test_a_paid_answer_and_a_new_call_outlast_a_failover(
    database, deployment, simulator, proxy
):
    def fail_over(_):
        proxy.silence()
        return Reply("paid for")

    scenes = await deployment.start(database)
    await fill_pool(database)
    simulator.script(fail_over, Reply("later"))
    first = asyncio.create_task(scenes.call("ask", {"text": "x"}))
    await eventually(lambda: simulator.requests)
    async with asyncio.timeout(RECOVERY_SECONDS):
        results = await asyncio.gather(first, scenes.call("ask", {"text": "y"}))

    assert [result.text for result in results] == ["paid for", "later"]
    deployment.assert_ledger_balances()


@on_postgres
async def test_calls_end_while_all_is_silent_and_the_worker_recovers(database, deployment, proxy):
    deployment.scene("hurried", deadline_seconds=2)
    scenes = await deployment.start(database)
    await fill_pool(database)
    proxy.silence(new_too=True)
    calls = [scenes.call("hurried", {"text": "x"}) for _ in range(3 * POSTGRES_CONNECTIONS)]
    async with asyncio.timeout(2 + 15):
        errors = await asyncio.gather(*calls, return_exceptions=True)
    assert {type(error) for error in errors} <= {Unavailable, scenecall.DeadlineExceeded}

    proxy.serve_new_connections()
    async with asyncio.timeout(RECOVERY_SECONDS):
        await scenes.call("ask", {"text": "x"})
    deployment.assert_ledger_balances()


@on_postgres
@pytest.mark.usefixtures("impatient")
async def test_a_reply_whose_commit_was_not_confirmed_is_recorded_once(
    database, deployment, simulator, proxy, monkeypatch
):
    settle = scenecall.ledger.attempts.settle

    def settle_then_fail_over(*arguments):
        monkeypatch.setattr(scenecall.ledger.attempts, "settle", settle)
        settle(*arguments)
        proxy.silence_after = b"COMMIT"

    monkeypatch.setattr(scenecall.ledger.attempts, "settle", settle_then_fail_over)
    scenes = await deployment.start(database)
    await scenes.call("ask", {"text": "x"})

    assert (deployment.outcomes(), len(simulator.requests)) == (["ok"], 1)
    deployment.assert_ledger_balances()


@on_postgres
@pytest.mark.usefixtures("impatient")
async def test_one_silent_connection_condemns_the_pool(database, proxy):
    await fill_pool(database)
    proxy.silence()
    with pytest.raises(Unavailable, match="went silent"):
        await database.read(run, "SELECT 1")
    for _ in range(POSTGRES_CONNECTIONS):
        assert await database.read(run, "SELECT 1") == [1]


@on_postgres
@pytest.mark.usefixtures("impatient")
async def test_a_commit_that_arrives_late_does_nothing(database, proxy):
    proxy.silence_at = b"COMMIT"
    with pytest.raises(Unavailable, match="commit was not confirmed"):
        await database.write(run, "INSERT INTO t VALUES (1)")
    proxy.deliver_what_was_held()
    await database.write(run, "INSERT INTO t VALUES (1)")  # A duplicate, had the first committed.


@on_postgres
@pytest.mark.usefixtures("impatient")
def test_a_commands_rollback_ends(database, proxy):
    proxy.silence_at = b"ROLLBACK"
    with pytest.raises(Unavailable), database.transaction() as tx:
        run(tx, "SELECT 1")
        raise KeyError


@on_postgres
@pytest.mark.usefixtures("impatient")
async def test_close_ends_and_queued_work_never_runs(database, proxy):
    await fill_pool(database)
    proxy.silence(new_too=True)
    begun = []

    def work(tx):
        begun.append(1)
        run(tx, "SELECT 1")

    waiting = asyncio.gather(*(database.read(work) for _ in range(200)), return_exceptions=True)
    await eventually(lambda: len(begun) == POSTGRES_CONNECTIONS)
    async with asyncio.timeout(RECOVERY_SECONDS):
        await asyncio.to_thread(database.close)
    assert {type(error) for error in await waiting} == {Unavailable}
    assert len(begun) == POSTGRES_CONNECTIONS


@on_postgres
async def test_a_long_statement_is_left_to_run_unless_it_is_a_workers_write(database, monkeypatch):
    monkeypatch.setattr(postgres, "QUIET_SECONDS", 0.2)
    monkeypatch.setattr(database_module, "WRITE_STATEMENT_SECONDS", 0.5)

    def command():
        with database.transaction() as tx:
            return run(tx, "SELECT 1 FROM pg_sleep(1.5)")

    report = database.read(run, "SELECT 1 FROM pg_sleep(1.5)")
    assert await asyncio.gather(report, asyncio.to_thread(command)) == [[1], [1]]
    with pytest.raises(Unavailable, match="took over"):
        await database.write(run, "SELECT pg_sleep(5)")


@on_postgres
async def test_a_wait_for_a_lock_ends_unless_it_is_for_a_migration(database_url, monkeypatch):
    monkeypatch.setattr(database_module, "LOCK_TIMEOUT_SECONDS", 1)
    with contextlib.closing(Database(database_url)) as database:
        ledger_id = schema.prepare(database, "CNY")
        with psycopg.connect(database_url) as migration:
            migration.execute(f"LOCK TABLE {schema.VERSION_TABLE}")
            starting = asyncio.create_task(asyncio.to_thread(schema.prepare, database, "CNY"))
            for _ in range(2):
                with pytest.raises(Unavailable, match="lock timeout"):
                    await database.read(run, f"SELECT * FROM {schema.VERSION_TABLE}")
        assert await starting == ledger_id


@on_sqlite
async def test_a_queue_that_moves_may_be_long(database, monkeypatch):
    monkeypatch.setattr(threads, "FAILING_SECONDS", 0.5)
    monkeypatch.setattr(threads, "STOPPED_SECONDS", 1)
    broken = database.read(run, "SELECT * FROM missing")
    queue = [database.write(lambda _: time.sleep(0.01)) for _ in range(150)]
    first, error, *rest = await asyncio.gather(queue[0], broken, *queue[1:], return_exceptions=True)
    assert (type(error), {first, *rest}) == (Unavailable, {None})


@on_sqlite
async def test_work_whose_caller_has_gone_leaves_nothing(database, monkeypatch):
    monkeypatch.setattr(threads, "STOPPED_SECONDS", 0.3)
    begun, go_on = threading.Event(), threading.Event()

    def stuck(tx):
        run(tx, "INSERT INTO t VALUES (1)")
        begun.set()
        go_on.wait(30)

    running = asyncio.create_task(database.write(stuck))
    await eventually(begun.is_set)
    with pytest.raises(Unavailable, match="no transaction has finished"):
        await database.write(run, "INSERT INTO t VALUES (2)")
    running.cancel()
    await asyncio.wait([running])
    monkeypatch.undo()
    go_on.set()
    assert await database.read(run, "SELECT n FROM t") == []
