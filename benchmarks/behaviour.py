"""What each side does at the edge of a budget."""

import asyncio
from decimal import Decimal

from benchmarks import stage as staging
from benchmarks.sides import ours, router

CAP = 0.02
BURST = 100


async def measure():
    """a burst with room for about 10 calls"""
    async with staging.set_up() as stage:
        config = stage.project("capped", budget=CAP)
        await stage.worker("ours", config)
        await _burst(stage, "scenecall", await ours.caller(config))
        await _burst(stage, "LiteLLM Router", router.caller(budget=CAP))


async def _burst(stage, name, call):
    _, before = stage.totals()
    calls = (call("delay=2 words=150") for _ in range(BURST))
    results = await asyncio.gather(*calls, return_exceptions=True)
    answered = sum(not isinstance(result, Exception) for result in results)
    share = (stage.totals()[1] - before) / Decimal(str(CAP))
    print(f"burst, {name}: {answered} of {BURST} answered, for {share:.2f}x the cap", flush=True)
