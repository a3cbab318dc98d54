"""One run: mixed calls under faults and bad weather, then a burst at the edge of the budget."""

import asyncio
import contextlib
import random
import tempfile
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from scenecall.testing import Simulator
from tests.chaos.callers import DEADLINE_SECONDS, Callers
from tests.chaos.database import LastingProxy, track_commits
from tests.chaos.fleet import BACKUP_KEY, KEY_POOL, Fleet
from tests.chaos.judge import Phase, judge
from tests.chaos.provider import TIMEOUT_SECONDS, Unreliable
from tests.chaos.weather import Weather
from tests.deployment import CITY, FLAT, GLM, Deployment
from tests.postgres import Postgres, find_postgres

BURST_CALLS = 60
BURST_ROOM = Decimal("0.01")
CAP_A_CALL = Decimal("0.0012")
"""A little under what a call and its faults cost, so that the cap is reached while they go on."""


async def run(calls, seed, without=None):
    async with contextlib.AsyncExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scenecall-chaos-")))
        postgres = stack.enter_context(Postgres(find_postgres()))
        track_commits(postgres)
        database_url = postgres.new_database()
        proxy = stack.enter_context(contextlib.closing(LastingProxy(database_url)))
        simulator = stack.enter_context(Simulator(prices={"flat": ("0.04", "2", "8")}))
        fleet = stack.enter_context(contextlib.closing(Fleet(root / "temporal", postgres, proxy)))
        deployment = Deployment(root, fleet.server.address, database_url, simulator)
        await stack.enter_async_context(deployment.stack)
        mixed, cap = calls - BURST_CALLS, configure(deployment, calls)
        await fleet.start_workers(deployment, without)
        callers, began = Callers(await deployment.connect(), seed), time.monotonic()
        weather = Weather(random.Random(f"{seed} weather"))
        provider = Unreliable(seed, simulator, weather)

        def has_met_everything():
            return fleet.has_met_every_fault and weather.has_shown_every_kind

        traffic = asyncio.create_task(callers.trickle(mixed, has_met_everything))
        await fleet.suffer(
            random.Random(seed), lambda: callers.started < mixed and not traffic.done()
        )
        await traffic
        await callers.wait_until_quiet(deployment)
        under_faults = Phase(list(simulator.requests), deployment.rows(), cap)

        provider.failing = False
        await deployment.cli("cap", str(deployment.total + BURST_ROOM))
        await asyncio.gather(*(callers.call(n, "plain") for n in range(mixed, calls)))
        await callers.wait_until_quiet(deployment)
        burst = Phase(simulator.requests[len(under_faults.requests) :], [], BURST_ROOM)

        verdict = await judge(deployment, callers, fleet, weather, under_faults, burst)
        verdict.facts["seconds"] = round(time.monotonic() - began)
        return verdict


def configure(deployment, calls):
    """Breakers and patience stay at their defaults."""
    primary = "deepseek/flat"
    common = {"routes": [primary, GLM, FLAT], "max_output_tokens": 120, "reasks": 1}
    common |= {"attempt_timeout_seconds": TIMEOUT_SECONDS, "deadline_seconds": DEADLINE_SECONDS}
    deployment.config["scenes"].clear()
    deployment.scene("plain", **common)
    deployment.scene("structured", output_schema=CITY, **common)
    deployment.scene("critical", critical=True, **common)
    deployment.scene("no-backup", **common | {"routes": [primary, GLM]})
    deployment.provider("deepseek", max_concurrent=60, api_key_env=list(KEY_POOL))
    deployment.provider("other", api_key_env=BACKUP_KEY)
    # A flat price, and a zone where it is about noon, so that the time of the run changes nothing.
    price = {"input": 2, "cached_input": 0.04, "output": 8}
    deployment.provider("deepseek", models={"flat": {"price": price}})
    cap = CAP_A_CALL * (calls - BURST_CALLS)
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    deployment.config["budget"] = {"daily": str(cap), "timezone": zone}
    return cap
