"""What Temporal Cloud would bill for a call, by the server's own `action` counter."""

import asyncio
import collections
import re

import httpx2

from benchmarks import stage as staging
from benchmarks.sides import floor, ours, pydantic_peer

DOLLARS_FOR_A_MILLION_ACTIONS = 50
CALLS = 20
QUEUED_CALLS = 60


async def measure():
    """billable actions for each call"""
    async with staging.set_up(metrics=True) as stage:
        for side in ("floor", "pydantic_peer"):
            await stage.worker(side)
        peers = {
            "floor": floor.caller(await staging.connect()),
            "Pydantic AI": await pydantic_peer.caller(),
        }
        free = await _our_sides(stage, "free")
        limited = await _our_sides(stage, "limited", max_concurrent=2)
        print("a short call")
        for name, call in (peers | free).items():
            await _count(stage, name, call, "hello", CALLS)
        print("a call of 30 s")
        for name, call in (peers | free).items():
            await _count(stage, name, call, "delay=30", CALLS)
        print(f"a queued call: {QUEUED_CALLS} calls of 1 s at once, with room for 2")
        for name, call in limited.items():
            await _count(stage, name, call, "delay=1", QUEUED_CALLS)


async def _our_sides(stage, name, **limit):
    sides = {}
    for label, settings in staging.MODES.items():
        config = stage.project(f"{name}-{len(sides)}", settings=settings, **limit)
        await stage.worker("ours", config)
        sides[label] = await ours.caller(config)
    return sides


async def _count(stage, name, call, text, calls):
    before = await _actions(stage)
    await asyncio.gather(*(call(text) for _ in range(calls)))
    used = await _actions(stage) - before
    each = used.total() / calls
    parts = ", ".join(f"{count / calls:.1f} {kind}" for kind, count in used.most_common())
    price = f"${each * DOLLARS_FOR_A_MILLION_ACTIONS:.0f} a million calls"
    print(f"  {name:<32} {each:4.1f}  {price:<22} {parts}", flush=True)


async def _actions(stage):
    await asyncio.sleep(2)  # The server reports its metrics once a second.
    async with httpx2.AsyncClient() as http:
        text = (await http.get(f"http://127.0.0.1:{stage.metrics_port}/metrics")).text
    counts = collections.Counter()
    for kind, count in re.findall(r'^action\{.*?action_type="(.+?)".*\} (\S+)$', text, re.M):
        # The server counts markers one by one too, but only their batch is billed.
        if not kind.startswith("command_RecordMarker"):
            counts[kind.removeprefix("command_").removeprefix("grpc_")] += float(count)
    return counts
