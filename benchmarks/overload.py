"""What one worker does when it is offered twice the calls that it can answer."""

import asyncio
import collections
import contextlib
import json
import sqlite3
import statistics
import time
from dataclasses import dataclass

import scenecall
from benchmarks import stage as staging

DEADLINE_SECONDS = 20
CAPACITY_SECONDS = 12
OVERLOAD_SECONDS = 60


@dataclass(frozen=True)
class Ending:
    scene: str
    how: str
    seconds: float
    at: float


async def _call(scenes, scene="ask"):
    began, how = time.monotonic(), "answered"
    try:
        await scenes.call(scene, {"text": "hello"})
    except scenecall.SceneError as error:
        how = type(error).__name__ + (" after its start" if error.call_id else " before its start")
    return Ending(scene, how, time.monotonic() - began, time.monotonic())


async def _capacity(scenes, seconds):
    """Return the answers a second that 32 callers get."""
    began, endings = time.monotonic(), []

    async def caller():
        while time.monotonic() < began + seconds:
            endings.append(await _call(scenes))

    await asyncio.gather(*(caller() for _ in range(32)))
    return sum(e.how == "answered" for e in endings) / (time.monotonic() - began)


async def _offer(scenes, per_second):
    """Make calls at a fixed rate, however they fare. One in fifty is critical."""
    began, calls = time.monotonic(), []
    for number in range(int(per_second * OVERLOAD_SECONDS)):
        await asyncio.sleep(began + number / per_second - time.monotonic())
        calls.append(asyncio.create_task(_call(scenes, "ask" if number % 50 else "urgent")))
    return began, await asyncio.gather(*calls)


def _project(stage):
    path = stage.project("overload")
    config = json.loads(path.read_text())
    scene = config["scenes"]["ask"] | {"deadline_seconds": DEADLINE_SECONDS}
    config["scenes"] = {"ask": scene, "urgent": scene | {"critical": True}}
    path.write_text(json.dumps(config))
    return path


def _paid_answers(config):
    with contextlib.closing(sqlite3.connect(config.parent / ".scenecall/ledger.db")) as ledger:
        return ledger.execute("SELECT count(*) FROM ob_ai_call WHERE outcome = 'ok'").fetchone()[0]


async def measure():
    """one worker, offered twice the calls that it can answer"""
    async with staging.set_up() as stage:
        config = _project(stage)
        await stage.worker("ours", config)
        scenes = await scenecall.connect(config)
        await _capacity(scenes, 2)  # To warm up.
        before = await _capacity(scenes, CAPACITY_SECONDS)
        paid = _paid_answers(config)
        began, endings = await _offer(scenes, 2 * before)
        paid = _paid_answers(config) - paid
        after = await _capacity(scenes, CAPACITY_SECONDS)

    answers = [e for e in endings if e.how == "answered"]
    # The first deadline's worth of time only fills the queue.
    steady = sum(DEADLINE_SECONDS <= e.at - began < OVERLOAD_SECONDS for e in answers)
    rate = steady / (OVERLOAD_SECONDS - DEADLINE_SECONDS)
    print(f"capacity: {before:.1f} a second before, and {after:.1f} after")
    print(f"answers a second, against their mean: {2 * rate / (before + after):.2f}x")
    print(f"paid answers that reached a caller: {len(answers)} of {paid}")
    print(f"longest wait, against the deadline: {_share(max(e.seconds for e in endings))}")
    groups = collections.defaultdict(list)
    for ending in endings:
        groups[ending.scene, ending.how].append(ending.seconds)
    for (scene, how), waits in sorted(groups.items()):
        median = _share(statistics.median(waits))
        print(f"  {scene}, {how}: {len(waits)} calls, median wait {median}", flush=True)


def _share(seconds):
    return f"{seconds / DEADLINE_SECONDS:.2f}x"
