"""One run: mixed calls under faults, then a burst at the edge of the budget."""

import asyncio
import contextlib
import random
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import scenecall
from scenecall.helpers.money import from_nanos
from scenecall.testing import Simulator
from tests.chaos import judge
from tests.chaos.fleet import Fleet
from tests.chaos.provider import TIMEOUT_SECONDS, Unreliable
from tests.deployment import CITY, DEEPSEEK, FLAT, GLM, Deployment
from tests.postgres import Postgres, find_postgres

CALLS_A_SECOND = 10
BURST_CALLS = 60
BURST_ROOM = Decimal("0.01")
CAP_A_CALL = Decimal("0.0009")
"""A little under what a call costs, so that the cap is reached while faults go on."""
DEADLINE_SECONDS = 120


async def run(calls, seed, without=None):
    dice = random.Random(seed)
    async with contextlib.AsyncExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scenecall-chaos-")))
        postgres = stack.enter_context(Postgres(find_postgres()))
        simulator = stack.enter_context(Simulator(prices={"flat": ("0.04", "2", "8")}))
        fleet = stack.enter_context(contextlib.closing(Fleet(root / "temporal", postgres)))
        deployment = Deployment(root, fleet.server.address, postgres.new_database(), simulator)
        await stack.enter_async_context(deployment.stack)
        providers = {kind: Unreliable(seed, kind) for kind in ("deepseek", "openai")}
        for kind, provider in providers.items():
            simulator.always(provider, kind)
        mixed, cap = calls - BURST_CALLS, configure(deployment, calls)
        await fleet.start_workers(deployment, without)
        callers, began = Callers(await deployment.connect(), seed), time.monotonic()

        traffic = asyncio.create_task(callers.trickle(mixed))
        await fleet.suffer(dice, lambda: callers.started < mixed and not traffic.done())
        await traffic
        await callers.wait_until_quiet(deployment)

        for provider in providers.values():
            provider.failing = False
        under_faults = list(simulator.requests)
        charged = from_nanos(sum(r.cost_nanos for r in deployment.rows() if not r.critical))
        await deployment.cli("cap", str(deployment.total + BURST_ROOM))
        await asyncio.gather(*(callers.call(n, "plain") for n in range(mixed, calls)))
        await callers.wait_until_quiet(deployment)

        bills = [(under_faults, cap), (simulator.requests[len(under_faults) :], BURST_ROOM)]
        verdict = await judge.judge(deployment, callers, bills)
        verdict.violations["non-critical rows over the cap"] = max(Decimal(0), charged - cap)
        verdict.violations["workers that died unasked"] = fleet.dead_workers()
        verdict.facts |= {"faults": dict(fleet.faults), "seconds": round(time.monotonic() - began)}
        return verdict


def configure(deployment, calls):
    common = {"routes": [DEEPSEEK, GLM, FLAT], "max_output_tokens": 120, "reasks": 1}
    common |= {"attempt_timeout_seconds": TIMEOUT_SECONDS, "deadline_seconds": DEADLINE_SECONDS}
    deployment.scene("plain", **common)
    deployment.scene("structured", output_schema=CITY, **common)
    deployment.scene("critical", critical=True, **common)
    for name in ("deepseek", "other"):
        deployment.provider(name, breaker={"failures": 5, "cooldown_seconds": 1})
    deployment.provider("deepseek", max_concurrent=60)
    # A flat price, and a zone where it is about noon, so that the time of the run changes nothing.
    price = {"input": 2, "cached_input": 0.04, "output": 8}
    deployment.provider("deepseek", models={"flat": {"price": price}})
    for scene in deployment.config["scenes"].values():
        scene["routes"] = [route.replace("deepseek-flash", "flat") for route in scene["routes"]]
    cap = CAP_A_CALL * (calls - BURST_CALLS)
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    deployment.config["budget"] = {"daily": str(cap), "timezone": zone}
    return cap


class Callers:
    def __init__(self, scenes, seed):
        self.scenes, self._seed = scenes, seed
        self.started, self.endings, self.critical = 0, Counter(), set()

    async def trickle(self, count):
        async with asyncio.TaskGroup() as calls:
            for number in range(count):
                self.started += 1
                calls.create_task(self._mixed_call(number))
                await asyncio.sleep(1 / CALLS_A_SECOND)

    async def _mixed_call(self, number):
        dice = random.Random(f"{self._seed} {number}")
        (scene,) = dice.choices(["plain", "structured", "critical"], [60, 35, 5])
        options = {
            "key": f"key-{number}" if dice.random() < 0.4 else None,
            "tenant": dice.choice([None, "a", "b"]),
            "flow": dice.choice([None, None, f"flow-{number // 50}"]),
            "stream": dice.random() < 0.2,
            "deadline": 1 if dice.random() < 0.02 else None,
        }
        cancel_after = dice.uniform(0, 1) if dice.random() < 0.03 else None
        calls = [self.call(number, scene, cancel_after, **options)]
        if options["key"] and dice.random() < 0.5:  # A duplicate, during the call or after it.
            calls.append(self._later(dice.uniform(0, 10), number, scene, **options))
        await asyncio.gather(*calls)

    async def _later(self, seconds, *arguments, **options):
        await asyncio.sleep(seconds)
        await self.call(*arguments, **options)

    async def call(self, number, scene, cancel_after=None, **options):
        self.critical |= {number} if scene == "critical" else set()
        text, tags = f"call#{number}", {"number": str(number)}
        try:
            handle = await self.scenes.start(scene, {"text": text}, tags=tags, **options)
        except (scenecall.Unavailable, scenecall.DeadlineExceeded):  # Temporal is away.
            self.endings["not accepted"] += 1
            return
        if cancel_after is not None:
            await asyncio.sleep(cancel_after)
            with contextlib.suppress(scenecall.Unavailable):
                await handle.cancel()
        try:
            async with asyncio.timeout(DEADLINE_SECONDS + 90):
                await handle.result()
            self.endings["answered"] += 1
        except scenecall.SceneError as error:
            self.endings[type(error).__name__] += 1
        except TimeoutError:
            self.endings["unfinished"] += 1

    async def running(self):
        query = "ExecutionStatus = 'Running'"
        return (await self.scenes.client.count_workflows(query)).count

    async def wait_until_quiet(self, deployment):
        """For calls whose caller was told Unavailable, and for the sweep."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(DEADLINE_SECONDS):
                while await self.running() or "pending" in _outcomes(deployment):
                    await asyncio.sleep(1)


def _outcomes(deployment):
    try:
        return deployment.outcomes()
    except scenecall.Unavailable:  # Its connection is from before a restart.
        return ["pending"]
