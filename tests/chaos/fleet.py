"""The processes, and the things that are done to them."""

import asyncio
import contextlib
import os
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from scenecall.runtime.embedded import EmbeddedServer
from scenecall.workflows.call_activities import HEARTBEAT_TIMEOUT
from tests.chaos.provider import key_in
from tests.deployment import eventually

WORKERS = 3
KEY_POOL = ("FIRST_KEY", "SECOND_KEY", "THIRD_KEY")
BACKUP_KEY = "BACKUP_KEY"
FAULTS = ("kill_worker", "pause_worker", "restart_temporal", "restart_postgres", "silence_postgres")


class Fleet:
    def __init__(self, directory, postgres, proxy):
        self.postgres, self._proxy = postgres, proxy
        self.faults, self.timeline, self.temporal_outages = Counter(), [], []
        self._temporal = EmbeddedServer(directory)
        self.server = self._temporal.join()
        self.deployment, self._command, self._workers = None, (), []

    def close(self):
        self._temporal.leave()

    async def start_workers(self, deployment, without):
        self.deployment = deployment
        self._command = ("-m", "tests.chaos.worker", *filter(None, [without]))
        # In turn, because each spawn rewrites the config that another may be reading.
        self._workers = [await self._spawn(index) for index in range(WORKERS)]

    async def _spawn(self, index):
        # A key's value names its worker, so the provider's record says who sent each request.
        keys = {name: f"{name}-of-worker-{index}" for name in (*KEY_POOL, BACKUP_KEY)}
        path = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
        return await self.deployment.spawn(
            *self._command, PYTHONPATH=path, SCENECALL_DATABASE_URL=self._proxy.url, **keys
        )

    async def _next_sender(self, dice):
        """Return the index of a worker that has a request out, or of any if none sends soon."""
        index, requests = dice.randrange(WORKERS), self.deployment.simulator.requests
        seen = len(requests)
        with contextlib.suppress(TimeoutError):
            await eventually(lambda: len(requests) > seen, 2)
            index = int(key_in(requests[-1]).rpartition("-")[2])
        self._note(f"it hits worker-{index}")
        return index

    async def kill_worker(self, dice):
        victim = await self._next_sender(dice)
        self._workers[victim].kill()
        self._workers[victim] = await self._spawn(victim)

    async def pause_worker(self, dice):
        worker = self._workers[await self._next_sender(dice)]
        worker.send_signal(signal.SIGSTOP)
        await asyncio.sleep(HEARTBEAT_TIMEOUT.total_seconds() + dice.uniform(1, 4))
        worker.send_signal(signal.SIGCONT)

    async def restart_temporal(self, dice):
        killed_at = time.monotonic()
        os.kill(self.server.pid, signal.SIGKILL)
        await asyncio.sleep(dice.uniform(1, 3))
        ports = (int(url.rpartition(":")[2]) for url in (self.server.address, self.server.ui_url))
        self.server = await asyncio.to_thread(self._temporal.join, *ports)
        self.temporal_outages.append((killed_at, time.monotonic()))

    async def restart_postgres(self, dice):
        await asyncio.to_thread(self.postgres.stop, "immediate")
        await asyncio.sleep(dice.uniform(1, 3))
        await asyncio.to_thread(self.postgres.start)

    async def silence_postgres(self, dice):
        """As after a failover: open connections never speak again, and new ones work."""
        self._proxy.silence()
        await asyncio.sleep(dice.uniform(3, 5))  # A restart would mend it before anyone noticed.

    async def suffer(self, dice, calls_are_coming):
        """Every kind of fault at least once, and more for as long as calls keep coming."""
        while True:
            for name in ["kill_worker", *dice.sample(FAULTS, len(FAULTS))]:
                if self.has_met_every_fault and not calls_are_coming():
                    return
                await asyncio.sleep(dice.uniform(2, 4))
                self._note(name)
                await getattr(self, name)(dice)
                self._note(f"{name} is over")
                self.faults[name] += 1

    @property
    def has_met_every_fault(self):
        return len(self.faults) == len(FAULTS)

    def dead_workers(self):
        return [worker for worker in self._workers if worker.poll() is not None]

    def _note(self, what):
        self.timeline.append((time.monotonic(), what))
