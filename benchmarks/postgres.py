"""The ledger's two transactions alone, with no Temporal and no provider."""

import contextlib
import multiprocessing
import statistics
import time
import uuid
from concurrent.futures import ProcessPoolExecutor

import sqlalchemy as sa

from benchmarks import stage as staging
from benchmarks.turns import in_turns, report
from scenecall.activities import admission
from scenecall.activities.context import WorkerContext
from scenecall.ledger import attempts, calls, schema
from scenecall.ledger.breaker import Health, Signal
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.wire import Plan, Step
from tests.postgres import Postgres, find_postgres

PAIRS = 800
_ANSWERED = attempts.Settlement(
    "ok", 1000, answers_call=True, signal=Signal(Health.GOOD), exchange=attempts.Exchange("word")
)


def _work(config, url, pairs, start):
    """On one connection: when it began and ended, and how long the day's row was locked each time."""
    with contextlib.closing(Database(url)) as database:
        context = WorkerContext(Project.load(config), database, "", {"p": None})
        ids = [uuid.uuid4().hex for _ in range(pairs)]
        with database.transaction() as tx:
            for call_id in ids:
                labels = calls.Labels(call_id, "ask", False, "ask", "v1", "", "", "", "CNY", {})
                calls.begin(tx, labels, calls.Content([], [], []), None, 600)
            engine = tx.connection.engine
        locked_at, locked_for = [], []

        @sa.event.listens_for(engine, "before_cursor_execute")
        def note_lock(connection, cursor, statement, *_):
            if "ob_ai_budget" in statement and "UPDATE" in statement:
                locked_at.append(time.perf_counter())

        def transact(work, *arguments, **options):
            locked_at.clear()
            with database.transaction() as tx:
                work(tx, *arguments, **options)
            return time.perf_counter() - locked_at[0]

        start.wait()
        began = time.time()
        for call_id in ids:
            plan = Plan(
                call_id,
                "",
                "ask",
                "ask",
                "v1",
                "",
                ["p/flat"],
                False,
                False,
                None,
                0,
                200,
                3,
                0,
                9,
                60,
                600,
            )
            locked = transact(admission.decide, context, Step(plan, 0, 0), 500, reserve=True)
            locked_for.append(locked + transact(attempts.settle, call_id, 1, _ANSWERED))
        return began, time.time(), statistics.median(locked_for)


async def measure():
    """admit and settle on PostgreSQL with fsync on, a process for each connection"""
    spawning = multiprocessing.get_context("forkserver")
    spawning.set_forkserver_preload([__name__])
    async with staging.set_up() as stage:
        config = stage.project("ours")
        url = stage.stack.enter_context(Postgres(find_postgres(), fsync=True)).new_database()
        with contextlib.closing(Database(url)) as database:
            schema.prepare(database, "CNY")
        manager, locked = stage.stack.enter_context(spawning.Manager()), []

        async def pairs_a_second(connections):
            arguments = (config, url, PAIRS // connections, manager.Barrier(connections))
            with ProcessPoolExecutor(connections, spawning) as pool:
                jobs = [pool.submit(_work, *arguments) for _ in range(connections)]
                began, ended, held = zip(*(job.result() for job in jobs), strict=True)
            locked.extend(held if connections == 1 else ())
            return PAIRS / (max(ended) - min(began))

        sides = {f"{count} connections": count for count in (1, 4, 16)}
        report(await in_turns(sides, pairs_a_second, rounds=3), "1 connections", "pairs a second")
        seconds = statistics.median(locked)
        print(
            f"the day's counter is locked {1000 * seconds:.2f} ms a call: {1 / seconds:.0f} calls a second"
        )
