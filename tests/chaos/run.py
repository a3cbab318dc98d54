"""One run: an upgrade, mixed calls under faults and bad weather, and a burst at the cap."""

import asyncio
import contextlib
import os
import random
import sys
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from unittest import mock

import sqlalchemy as sa

from scenecall.ledger import tables
from scenecall.testing import Simulator
from tests.chaos import budget, config, upgrade
from tests.chaos.callers import Callers
from tests.chaos.database import LastingProxy, read_when_up, track_commits
from tests.chaos.evidence import Evidence
from tests.chaos.fleet import WORKERS, Fleet
from tests.chaos.judge import judge
from tests.chaos.provider import Unreliable
from tests.chaos.small_troubles import SmallTroubles
from tests.chaos.traffic import Traffic
from tests.chaos.weather import Weather
from tests.deployment import Deployment
from tests.postgres import Postgres, find_postgres

BURST_CALLS = 60
BURST_ROOM = Decimal("0.01")
PROGRESS_SECONDS = 30


@dataclass(frozen=True)
class Options:
    calls: int = 2000
    seed: int = 1
    rate: float = 20
    in_flight: int = 40
    modes: tuple[str, ...] = config.MODES
    old_source: Path | None = None
    """Of release 0.1.0. With none, there is no upgrade."""
    without: str | None = None


async def run(options):
    async with contextlib.AsyncExitStack() as stack:
        evidence = stack.enter_context(contextlib.closing(Evidence()))
        postgres = stack.enter_context(Postgres(find_postgres()))
        track_commits(postgres)
        database_url = postgres.new_database()
        proxy = stack.enter_context(contextlib.closing(LastingProxy(database_url)))
        stack.enter_context(mock.patch.dict(os.environ, SCENECALL_DATABASE_URL=proxy.url))
        simulator = stack.enter_context(Simulator(prices=config.SIMULATED_PRICES))
        fleet = Fleet(evidence.root, postgres, proxy, options.without)
        stack.callback(fleet.close)
        fleet.deployment = Deployment(evidence.root, fleet.server.address, database_url, simulator)
        await stack.enter_async_context(fleet.deployment.stack)
        stack.callback(evidence.gather, database_url, simulator)
        print(f"The workers log to {evidence.root}", file=sys.stderr)
        evidence.verdict = await Run(options, fleet).play()
        return evidence.verdict


class Run:
    """The order of events. The judge reads what they leave here."""

    def __init__(self, options, fleet):
        self.options, self.fleet, self.deployment = options, fleet, fleet.deployment
        self.began, self.zone, self.upgrade = time.monotonic(), config.zone_at_noon(), {}
        self.weather = Weather(random.Random(f"{options.seed} weather"))
        self._provider = Unreliable(options.seed, self.deployment.simulator)

    async def play(self):
        config.configure_as_0_1_0(self.deployment, self.zone)
        if self.options.old_source is None:
            config.configure_the_rest(self.deployment, self.options.modes)
        await self.fleet.start_workers(self.options.old_source)
        self.callers = Callers(await self.deployment.connect())
        self.traffic = Traffic(self.callers, max(1, self.options.calls - BURST_CALLS), self.options)
        self.small_troubles = SmallTroubles(self.deployment.simulator, self.callers)
        progress = asyncio.create_task(self._print_progress())
        try:
            await self._under_faults()
            await self._burst()
        finally:
            progress.cancel()
        await self.traffic.sessions.read_transcripts()
        return await judge(self)

    async def _under_faults(self):
        def has_met_everything():
            return self.fleet.has_met_every_fault and self.weather.has_shown_every_kind

        async with asyncio.TaskGroup() as tasks:
            if self.options.old_source is None:
                self._use_everything()
            tasks.create_task(self.traffic.flow(has_met_everything))
            if self.options.old_source is not None:
                await self._upgrade()
                self._use_everything()
            capping = budget.lower_the_cap(self.deployment, self.traffic, has_met_everything)
            capping = tasks.create_task(capping)
            tasks.create_task(self.small_troubles.go_on(self.traffic))
            await self.small_troubles.first_round_is_over.wait()
            await self.fleet.suffer(random.Random(self.options.seed), self.traffic)
        self.cap, self.capped_at = capping.result()
        await self._wait_until_quiet()

    async def _upgrade(self):
        """First the code, and then the config that only the new code can read."""
        self.upgrade = await upgrade.replace_old_workers(
            self.fleet, self.callers, self.traffic.goal
        )
        config.configure_the_rest(self.deployment, self.options.modes)
        for index in range(WORKERS):
            await (await self.fleet.replace_worker(index))
        self.callers.scenes = await self.deployment.connect()

    def _use_everything(self):
        self.callers.modes, self.traffic.only_calls = self.options.modes, False
        self._provider.weather = self.weather

    async def _burst(self):
        self._provider.failing, self.burst_began = False, time.monotonic()
        done = await self.deployment.cli(
            "cap", str(await budget.spent(self.deployment) + BURST_ROOM)
        )
        assert done.returncode == 0, done.stderr
        self.burst_room, callers = BURST_ROOM, self.callers
        numbers = [next(callers.numbers) for _ in range(BURST_CALLS)]
        calls = (callers.call(number, callers.scene_for(number, "plain")) for number in numbers)
        await asyncio.gather(*map(callers.guarded, calls))
        await self._wait_until_quiet()

    async def _wait_until_quiet(self):
        """For calls whose caller was told Unavailable, and for the sweep."""
        pending = sa.select(sa.func.count()).select_from(tables.attempts).where(tables.IS_PENDING)
        database = self.deployment.database
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(config.DEADLINE_SECONDS + 30):
                while await self.callers.running() or await read_when_up(database, pending):
                    await asyncio.sleep(1)

    async def _print_progress(self):
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            _, latest = self.fleet.timeline[-1] if self.fleet.timeline else (0, "no fault yet")
            print(
                f"{time.monotonic() - self.began:5.0f} s: {self.callers.calls} calls accepted, "
                f"{self.fleet.faults.total()} faults ({latest}), {dict(self.callers.endings)}",
                file=sys.stderr,
            )
