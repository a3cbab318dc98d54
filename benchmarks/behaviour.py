"""What each side does at the edge of a budget, and when its worker is killed."""

import asyncio
import time
from decimal import Decimal

from benchmarks import stage as staging
from benchmarks.sides import floor, ours, pydantic_peer, router

CAP = 0.02
BURST = 100


async def measure():
    """a burst with room for about 10 calls, and kill -9 in mid-request"""
    async with staging.set_up() as stage:
        config = stage.project("capped", budget=CAP)
        await stage.worker("ours", config)
        await _burst(stage, "scenecall", await ours.caller(config))
        await _burst(stage, "LiteLLM Router", router.caller(budget=CAP))

        config = stage.project("ours")
        await _kill(stage, "scenecall", await ours.caller(config), "ours", config)
        await _kill(stage, "floor", floor.caller(await staging.connect()), "floor")
        await _kill(stage, "Pydantic AI", await pydantic_peer.caller(), "pydantic_peer")


async def _burst(stage, name, call):
    _, before = stage.totals()
    calls = (call("delay=2 words=150") for _ in range(BURST))
    results = await asyncio.gather(*calls, return_exceptions=True)
    answered = sum(not isinstance(result, Exception) for result in results)
    share = (stage.totals()[1] - before) / Decimal(str(CAP))
    print(f"burst, {name}: {answered} of {BURST} answered, for {share:.2f}x the cap", flush=True)


async def _kill(stage, name, call, *side):
    worker, (before, _) = await stage.worker(*side), stage.totals()
    calling = asyncio.create_task(call("delay=2"))
    while stage.totals()[0] == before:
        await asyncio.sleep(0.02)
    worker.kill()
    killed = time.monotonic()
    await stage.worker(*side)
    result = await calling
    seconds, requests = time.monotonic() - killed, stage.totals()[0] - before
    rows = getattr(result, "attempts", "no")
    print(
        f"kill, {name}: answered after {seconds:.0f} s; {requests} requests, {rows} rows",
        flush=True,
    )
