"""Whether calls, pages and maintenance slow down as the ledger grows."""

import asyncio
import contextlib
import json
import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from unittest import mock

import httpx2

from benchmarks import stage as staging
from benchmarks.ledger_fill import RETENTION_DAYS, call_id, fill
from benchmarks.turns import in_turns, report_one
from scenecall.ledger import alerts, cache_health, spend_forecast
from scenecall.ledger.database import Database
from scenecall.ledger.reports import Dimension
from scenecall.project import Project
from scenecall.runtime.home import DATABASE_VARIABLE
from scenecall.server import hosting
from scenecall.server.notices import Notices
from scenecall.server.service import Service
from scenecall.worker.running import resident_worker
from scenecall.worker.sweep import sweep
from tests.postgres import Postgres, find_postgres

SMALL, LARGE = 100_000, 1_000_000
ROUNDS = 11
"""Enough for PostgreSQL to go over to its prepared plans."""
LOCAL_HOUR = 22
"""The budget's time zone is chosen for this, so that today is nearly a whole day in any run."""

PAGES = {
    "Today": "/",
    "Spend": "/spend",
    "Calls": "/calls",
    "Calls of a tenant": "/calls?tenant=tenant-3",
    "Calls of a user": "/calls?user=user-30",
    "Calls that failed": "/calls?failed=1",
    "Calls of a provider on a day": "/calls?provider=p&since={week_ago}&until={week_ago}",
    "Calls, searched for two words": "/calls?q=电热水壶+退款",
    "Calls, searched for an id": f"/calls?q={call_id(5000)}",
    "a call's page": f"/calls/{call_id(302)}",
    "a scene": "/scenes/ask",
    "a flow": "/flows/flow-60",
    "an agent": "/agents/agent-30",
    "Approvals": "/approvals",
    "Changes": "/changes",
    "/metrics": "/metrics",
}


@dataclass
class Side:
    service: Service
    http: httpx2.AsyncClient


async def measure():
    """the time at 1,000,000 calls against that at 100,000, with 5,000 calls for each day"""
    async with staging.set_up() as stage:
        server = stage.stack.enter_context(Postgres(find_postgres()))
        stage.stack.callback(os.environ.pop, DATABASE_VARIABLE, None)
        urls = {
            "SQLite": {n: f"sqlite:///{stage.root}/{n}.db" for n in (LARGE, SMALL)},
            "PostgreSQL": {n: server.new_database() for n in (LARGE, SMALL)},
        }
        offset = (LOCAL_HOUR - datetime.now(UTC).hour + 12) % 24 - 12
        configs = {}
        for name, by_size in urls.items():
            for calls, url in by_size.items():
                configs[url] = _project(stage, f"{name}-{calls}", offset)
                async with _worker(configs[url], url) as scenes:
                    await scenes.call("ask", {"text": "hello"})
        await asyncio.gather(
            *(
                asyncio.to_thread(fill, url, calls, offset)
                for by_size in urls.values()
                for calls, url in by_size.items()
            )
        )
        for name, by_size in urls.items():
            print(f"on {name}")
            async with contextlib.AsyncExitStack() as stack:
                sides = {n: await _side(stack, configs[url], url) for n, url in by_size.items()}
                await _compare(sides)


def _project(stage, name, utc_offset_hours):
    path = stage.project(name)
    config = json.loads(path.read_text())
    config["budget"] |= {"timezone": f"Etc/GMT{-utc_offset_hours:+}"}  # Its sign is reversed.
    config["budget"] |= dict.fromkeys(("per_user_daily", "per_tenant_monthly", "per_flow"), 1000)
    path.write_text(json.dumps(config | {"privacy": {"retention_days": RETENTION_DAYS}}))
    return path


def _worker(config, url):
    os.environ[DATABASE_VARIABLE] = url
    return resident_worker(config)


async def _side(stack, config, url):
    scenes = await stack.enter_async_context(_worker(config, url))
    await scenes.approvals()  # It opens the ledger, while the environment still names this one.
    listener = stack.enter_context(hosting.listen("127.0.0.1", 0))
    address = await stack.enter_async_context(hosting.serving(scenes, listener))
    http = await stack.enter_async_context(httpx2.AsyncClient(base_url=address, timeout=120))
    database = stack.enter_context(contextlib.closing(Database(url)))
    return Side(Service(scenes, Project.load(config), database, None), http)


async def _compare(sides):
    tasks = {
        "a call": _call,
        **{name: partial(_page, path) for name, path in PAGES.items()},
        "the notices, with none cached": lambda side: Notices(side.service).current(),
        "costs for a day": _costs,
        "a worker's sweep": lambda side: sweep(side.service.database, RETENTION_DAYS),
        "a worker's checks for alerts": lambda side: side.service.database.write(_check_alerts),
    }
    # Otherwise a page now and then pays for that check, which has its own line.
    with mock.patch("scenecall.server.notices.COLLAPSES_KEPT_SECONDS", 3600):
        for name, task in tasks.items():
            figures = await in_turns(sides, partial(_mean_ms, task), ROUNDS)
            report_one(name, figures[LARGE], figures[SMALL], "ms")


async def _mean_ms(task, side):
    """A quick task is repeated, so that one pause does not decide its round."""
    began, times = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < 0.05 or not times:
        await task(side)
        times += 1
    return 1000 * seconds / times


async def _call(side):
    owner = {"tenant": "tenant-1", "user": "user-1", "flow": "flow-3"}
    await side.service.scenes.call("ask", {"text": "hello"}, **owner)


async def _page(path, side):
    week_ago = datetime.now(UTC).date() - timedelta(days=7)
    (await side.http.get(path.format(week_ago=week_ago))).raise_for_status()


async def _costs(side):
    costs = await side.service.read(lambda ledger: ledger.costs([Dimension.SCENE], None, None))
    assert costs["total"]["rows"] > 4000


def _check_alerts(tx):
    """The queries of the checks, which a worker would skip until their next turn."""
    alerts.claim(tx)
    spend_forecast.early_cap(tx, spent=1, cap=2, resets_at=tx.now + timedelta(hours=12))
    cache_health.usage_to_check(tx, tx.now - timedelta(hours=1))
