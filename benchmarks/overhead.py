"""Where a call's cost above the floor goes."""

import collections
import functools
import os

import psutil

from benchmarks import stage as staging
from benchmarks.sides import floor, ours, skeleton
from benchmarks.turns import in_turns, median_ms, per_second, report

PROCESSES = ("server", "worker", "client")


class Profiled:
    """A side that adds up the processor time of its calls, in each process."""

    def __init__(self, call, server, worker):
        self._call, self._calls, self._seconds = call, 0, collections.Counter()
        self._processes = [psutil.Process(pid) for pid in (server.pid, worker.pid, os.getpid())]

    async def measure(self, measure):
        self._seconds.subtract(self._seconds_so_far())
        figure = await measure(self._counted_call)
        self._seconds.update(self._seconds_so_far())
        return figure

    def milliseconds_a_call(self):
        return [1000 * self._seconds[name] / self._calls for name in PROCESSES]

    async def _counted_call(self, text):
        self._calls += 1
        await self._call(text)

    def _seconds_so_far(self):
        times = (process.cpu_times() for process in self._processes)
        return {name: t.user + t.system for name, t in zip(PROCESSES, times, strict=True)}


async def measure():
    """where the cost above the floor goes, with Temporal's state in memory"""
    async with staging.set_up() as stage:
        config, client = stage.project("ours"), await staging.connect()
        bare, bones = await stage.worker("floor"), await stage.worker("skeleton", stage.root / "db")
        whole = await stage.worker("ours", config)
        sides = {
            "floor": (floor.caller(client), bare),
            "+ local activity, attributes": (skeleton.caller(client, writes=False), bones),
            "+ three one-row transactions": (skeleton.caller(client, writes=True), bones),
            "+ prompt and ledger: scenecall": (await ours.caller(config), whole),
        }
        print("One call at a time")
        await _profile(sides, stage.server, median_ms, 31, "ms")
        print("32 callers")
        await _profile(sides, stage.server, per_second, 3, "a second")


async def _profile(sides, server, measure, rounds, unit):
    profiled = {name: Profiled(call, server, worker) for name, (call, worker) in sides.items()}
    measure_one = functools.partial(Profiled.measure, measure=measure)
    report(await in_turns(profiled, measure_one, rounds), "floor", unit)
    print(f"{'Processor ms for a call':<34}", *(f"{name:>7}" for name in (*PROCESSES, "all")))
    for name, side in profiled.items():
        each = side.milliseconds_a_call()
        print(f"{name:<34}", *(f"{ms:7.1f}" for ms in (*each, sum(each))), flush=True)
