"""The ledger's two transactions alone, with no Temporal and no provider."""

import contextlib
import multiprocessing
import time
import uuid
from concurrent.futures import ProcessPoolExecutor

import sqlalchemy as sa

from benchmarks import stage as staging
from benchmarks.turns import in_turns, report
from scenecall.calls.context import WorkerContext
from scenecall.ledger import attempts, budget, schema
from scenecall.ledger.database import Database
from scenecall.project import Project
from tests.ledger import admit, first_request
from tests.postgres import Postgres, find_postgres

PAIRS = 480
SLOW_COMMIT_MS = 5
"""A stand-in for a network disk or a synchronous replica."""

_ANSWERED = attempts.Settlement("ok", 1000, answers_call=True, exchange=attempts.Exchange("word"))


def _work(config, url, striped, pairs, start):
    """On one connection. Returns when it began and when it ended."""
    if not striped:
        budget.is_striped = lambda *_: False
    with contextlib.closing(Database(url)) as database:
        context = WorkerContext(Project.load(config), database, "", {"p": None})
        with database.transaction() as tx:
            requests = [first_request(tx, uuid.uuid4().hex, "p/flat") for _ in range(pairs)]
        start.wait()
        began = time.time()
        for request in requests:
            with database.transaction() as tx:
                admitted = admit(tx, context, request)
            with database.transaction() as tx:
                attempts.settle(tx, request.plan.call_id, admitted.attempt, _ANSWERED)
        return began, time.time()


def _ledger(server, commit_ms):
    url = server.new_database()
    with contextlib.closing(Database(url)) as database:
        schema.prepare(database, "CNY")
        with database.transaction() as tx:
            for setting in (f"commit_delay = {1000 * commit_ms}", "commit_siblings = 0"):
                tx.execute(sa.text(f"ALTER DATABASE {sa.make_url(url).database} SET {setting}"))
    return url


async def measure():
    """admit and settle on PostgreSQL with fsync on, a process for each connection"""
    spawning = multiprocessing.get_context("forkserver")
    spawning.set_forkserver_preload([__name__])
    async with staging.set_up() as stage:
        config = stage.project("ours")
        server = stage.stack.enter_context(Postgres(find_postgres(), fsync=True))
        manager = stage.stack.enter_context(spawning.Manager())

        async def pairs_a_second(side):
            url, striped, connections = side
            arguments = (config, url, striped, PAIRS // connections, manager.Barrier(connections))
            with ProcessPoolExecutor(connections, spawning) as pool:
                jobs = [pool.submit(_work, *arguments) for _ in range(connections)]
                began, ended = zip(*(job.result() for job in jobs), strict=True)
            return PAIRS / (max(ended) - min(began))

        for commit_ms in (0, SLOW_COMMIT_MS):
            print(f"with {commit_ms} ms added to each flush")
            url = _ledger(server, commit_ms)
            sides = {f"{count} at once": (url, True, count) for count in (1, 4, 16)}
            sides["16, on one counter row"] = (_ledger(server, commit_ms), False, 16)
            report(await in_turns(sides, pairs_a_second, rounds=3), "1 at once", "pairs a second")
