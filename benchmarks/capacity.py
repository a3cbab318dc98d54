"""How much one worker holds."""

import asyncio
import collections
import contextlib
import sqlite3

import psutil

from benchmarks import stage as staging
from benchmarks.sides import ours
from benchmarks.turns import per_second

SLOW_CALLS = 2500
SLOW_SECONDS = 180
"""Longer than 2 cores take to start them all."""


def _megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 2**20


async def in_flight():
    """slow calls at once on one worker, at its defaults"""
    async with staging.set_up() as stage:
        config = stage.project("ours", settings={"attempt_timeout_seconds": 2 * SLOW_SECONDS})
        worker = await stage.worker("ours", config)
        call, most_open, most_memory = await ours.caller(config), 0, 0
        calls = (call(f"delay={SLOW_SECONDS}") for _ in range(SLOW_CALLS))
        running = asyncio.gather(*calls, return_exceptions=True)
        with contextlib.closing(sqlite3.connect(config.parent / ".scenecall/ledger.db")) as ledger:
            while not (await asyncio.wait([running], timeout=0.5))[0]:
                query = "SELECT count(*) FROM ob_ai_call WHERE outcome = 'pending'"
                most_open = max(most_open, ledger.execute(query).fetchone()[0])
                most_memory = max(most_memory, _megabytes(worker))
            rows = dict(ledger.execute("SELECT outcome, count(*) FROM ob_ai_call GROUP BY 1"))
        endings = collections.Counter(type(result).__name__ for result in await running)
        print(f"{SLOW_CALLS} calls of {SLOW_SECONDS} s: {most_open} at once, {most_memory:.0f} MB")
        print(f"  ended as {dict(endings)}; rows {rows}", flush=True)


async def memory():
    """a worker's memory over 10,000 calls"""
    async with staging.set_up() as stage:
        config = stage.project("ours")
        worker, call = await stage.worker("ours", config), await ours.caller(config)
        sizes = []
        for _ in range(5):
            await per_second(call, times=2000)
            sizes.append(_megabytes(worker))
        print("MB after each 2,000:", ", ".join(f"{size:.0f}" for size in sizes))
        print(f"last against first: {sizes[-1] / sizes[0]:.2f}x")
