"""Whether calls and reports slow down as the ledger grows."""

import contextlib
import sqlite3
import time

import httpx2

from benchmarks import stage as staging
from benchmarks.sides import ours
from benchmarks.turns import in_turns, median_ms, report
from scenecall.ledger.reports import Dimension
from scenecall.operations.ledger_view import open_ledger_view
from scenecall.project.config import load_config
from scenecall.runtime.home import Home

ROWS_A_DAY = 20_000

# What differs between the copies of one real call. Ids are random, as real ones are.
_SHIFTED = f"'-' || (n / {ROWS_A_DAY}) || ' days'"
_VARIED = {
    "call_id": "id",
    "workflow_id": "id",
    "tenant": "'tenant-' || (n % 20)",
    "budget_day": f"date(budget_day, {_SHIFTED})",
    "started_at": f"datetime(started_at, {_SHIFTED})",
    "created_at": f"datetime(created_at, {_SHIFTED})",
    "erased_at": f"CASE WHEN n / {ROWS_A_DAY} >= 29 THEN created_at END",
}


def _fill(config, rows):
    with contextlib.closing(sqlite3.connect(config.parent / ".scenecall/ledger.db")) as ledger:
        ledger.execute("PRAGMA cache_size = -500000")
        ledger.execute(
            "CREATE TEMP TABLE ids AS WITH RECURSIVE s(n) AS "
            f"(SELECT {rows - 1} UNION ALL SELECT n - 1 FROM s WHERE n > 0) "
            "SELECT n, 'ask-' || lower(hex(randomblob(11))) AS id FROM s"
        )
        for table in ("ob_ai_request", "ob_ai_call", "ob_ai_exchange"):
            columns = [column[1] for column in ledger.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(_VARIED.get(column, column) for column in columns)
            ledger.execute(
                f"INSERT INTO {table} SELECT {values} FROM ids, (SELECT * FROM {table} LIMIT 1)"
            )
        ledger.commit()
        ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")


async def measure():
    """calls and reports as the ledger grows, with 20,000 rows for each day"""
    async with staging.set_up() as stage:
        configs, callers = {}, {}
        for name, rows in (("empty", 0), ("100,000 rows", 100_000), ("1,000,000 rows", 1_000_000)):
            configs[name] = stage.project(f"ledger-{rows}")
            worker = await stage.worker("ours", configs[name])
            callers[name] = await ours.caller(configs[name])
            await callers[name]("hello")
            if rows:
                worker.terminate()
                worker.wait()
                _fill(configs[name], rows)
                await stage.worker("ours", configs[name])
        print("a call")
        ends = {name: callers[name] for name in ("empty", "1,000,000 rows")}
        report(await in_turns(ends, median_ms, rounds=21), "empty", "ms")

        del configs["empty"]
        print("costs for a day")
        report(await in_turns(configs, _costs_ms, rounds=7), "100,000 rows", "ms")
        urls = {name: _serve(stage, config) for name, config in configs.items()}
        print("the dashboard's Today, Spend and Calls pages")
        report(await in_turns(urls, _pages_ms, rounds=7), "100,000 rows", "ms")


async def _costs_ms(path):
    config, _ = load_config(path)
    began = time.perf_counter()
    with open_ledger_view(config, Home(path).database_url()) as ledger:
        assert ledger.costs([Dimension.SCENE], None, None)["total"]["rows"] >= ROWS_A_DAY
    return 1000 * (time.perf_counter() - began)


def _serve(stage, config):
    server = stage.process("-m", "scenecall", "serve", "--port", "0", cwd=config.parent)
    return next(line.split()[1] for line in server.stdout if line.startswith("Dashboard"))


async def _pages_ms(url):
    async with httpx2.AsyncClient(base_url=url, timeout=120) as http:
        began = time.perf_counter()
        for path in ("/", "/spend", "/calls"):
            (await http.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - began)
