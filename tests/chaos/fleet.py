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
from tests.chaos.config import BACKUP_KEY, KEY_POOL
from tests.chaos.provider import key_in
from tests.deployment import eventually

WORKERS = 3
FAULTS = ("kill_worker", "pause_worker", "restart_temporal", "restart_postgres", "silence_postgres")
STOP_SECONDS = 90
CALM_SECONDS = 90
"""Between rounds of faults. So a long run is mostly up, and the sixth promise can be judged."""
NO_CALM_FROM_SHARE = 0.97
"""Of the calls. The cap is reached after that, and faults must go on meanwhile."""


class Fleet:
    def __init__(self, directory, postgres, proxy, without):
        self.postgres, self._proxy = postgres, proxy
        self.faults, self.timeline, self.temporal_outages, self.harms = Counter(), [], [], []
        self._temporal = EmbeddedServer(directory / "temporal")
        self.server = self._temporal.join()
        self._command = ("-m", "tests.chaos.worker", *filter(None, [without]))
        self.deployment, self._workers, self._failed = None, [], []

    def close(self):
        self._temporal.leave()

    async def start_workers(self, old_source):
        self._workers = [await self._spawn(index, old_source) for index in range(WORKERS)]

    async def _spawn(self, index, old_source=None):
        # A key's value names its worker, so the provider's record says who sent each request.
        keys = {name: f"{name}-of-worker-{index}" for name in (*KEY_POOL, BACKUP_KEY)}
        command, path = self._command, os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
        if old_source is not None:  # With a flag first, it is not a fork that has this release.
            command, path = ("-u", "-m", "scenecall", "worker"), str(old_source)
        worker = await self.deployment.spawn(
            *command, PYTHONPATH=path, SCENECALL_DATABASE_URL=self._proxy.url, **keys
        )
        self._note(f"worker-{index} is ready, and logs to {worker.log.name}")
        return worker

    async def replace_worker(self, index, gently=True):
        """Start a new worker, and then tell the old one to stop. Return the wait for its end."""
        new = await self._spawn(index)
        old, self._workers[index] = self._workers[index], new
        self._signal(old, signal.SIGTERM if gently else signal.SIGKILL)
        self._note(f"the earlier worker-{index} is {'told to stop' if gently else 'killed'}")
        return self._wait_for_end(old)

    async def _wait_for_end(self, worker):
        try:
            await eventually(lambda: worker.poll() is not None, STOP_SECONDS)
        except TimeoutError:
            self._failed.append(worker)
            worker.kill()

    def _signal(self, worker, number):
        if worker.poll() is not None:
            self._failed.append(worker)
        worker.send_signal(number)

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
        self._signal(self._workers[victim], signal.SIGKILL)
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

    async def suffer(self, dice, traffic):
        """Every kind of fault at least once, and more rounds for as long as calls keep coming."""
        names = dice.sample(FAULTS, len(FAULTS))
        while True:
            for name in names:
                await asyncio.sleep(dice.uniform(1, 3))
                if self.has_met_every_fault and traffic.is_over:
                    return
                await self._inflict(name, dice)
            calm_until = time.monotonic() + CALM_SECONDS
            while time.monotonic() < calm_until and traffic.share_begun < NO_CALM_FROM_SHARE:
                await asyncio.sleep(0.5)
            names = ["kill_worker", *dice.sample(FAULTS, len(FAULTS))]

    async def _inflict(self, name, dice):
        began = time.monotonic()
        self._note(name)
        await getattr(self, name)(dice)
        self._note(f"{name} is over")
        self.faults[name] += 1
        self.harms.append((began, time.monotonic()))

    @property
    def has_met_every_fault(self):
        return len(self.faults) == len(FAULTS)

    def failed_workers(self):
        """Return those that died unasked, or did not stop when they were told to."""
        return self._failed + [worker for worker in self._workers if worker.poll() is not None]

    def _note(self, what):
        self.timeline.append((time.monotonic(), what))
