"""The processes, and the things that are done to them."""

import asyncio
import os
import signal
import sys
from collections import Counter
from pathlib import Path

from scenecall.runtime.embedded import EmbeddedServer
from scenecall.workflows.call_activities import HEARTBEAT_TIMEOUT

WORKERS = 3


class Fleet:
    def __init__(self, directory, postgres):
        self.postgres, self.faults = postgres, Counter()
        self._temporal = EmbeddedServer(directory)
        self.server = self._temporal.join()
        self.deployment, self._command, self._workers = None, (), []

    def close(self):
        self._temporal.leave()

    async def start_workers(self, deployment, without):
        self.deployment = deployment
        self._command = ("-m", "tests.chaos.worker", *filter(None, [without]))
        self._workers = await asyncio.gather(*(self._spawn() for _ in range(WORKERS)))

    async def _spawn(self):
        path = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
        return await self.deployment.spawn(*self._command, PYTHONPATH=path, DEEPSEEK_API_KEY="none")

    async def kill_worker(self, dice):
        victim = dice.randrange(WORKERS)
        self._workers[victim].kill()
        self._workers[victim] = await self._spawn()

    async def pause_worker(self, dice):
        worker = dice.choice(self._workers)
        worker.send_signal(signal.SIGSTOP)
        await asyncio.sleep(HEARTBEAT_TIMEOUT.total_seconds() + dice.uniform(3, 6))
        worker.send_signal(signal.SIGCONT)

    async def restart_temporal(self, dice):
        os.kill(self.server.pid, signal.SIGKILL)
        await asyncio.sleep(dice.uniform(1, 3))
        ports = (int(url.rpartition(":")[2]) for url in (self.server.address, self.server.ui_url))
        self.server = await asyncio.to_thread(self._temporal.join, *ports)

    async def restart_postgres(self, dice):
        await asyncio.to_thread(self.postgres.stop, "immediate")
        await asyncio.sleep(dice.uniform(1, 3))
        await asyncio.to_thread(self.postgres.start)

    async def suffer(self, dice, calls_are_coming):
        """Every kind of fault at least once, and more for as long as calls keep coming."""
        kinds = [self.pause_worker, self.restart_temporal, self.restart_postgres]
        while not self.faults or calls_are_coming():
            for fault in [self.kill_worker, *dice.sample([*kinds, self.kill_worker], 4)]:
                await asyncio.sleep(dice.uniform(2, 4))
                await fault(dice)
                self.faults[fault.__name__] += 1

    def dead_workers(self):
        return sum(worker.poll() is not None for worker in self._workers)
