"""How long a call takes to recover from its worker's death or freeze, and to be cancelled."""

import asyncio
import contextlib
import functools
import signal
import time

import scenecall
from benchmarks import stage as staging
from benchmarks.sides import floor, ours, pydantic_peer
from scenecall.testing import Reply, Simulator


async def measure():
    """kill -9, a freeze and a cancellation, each in the middle of a request"""
    async with staging.set_up() as stage:
        for name, settings in staging.MODES.items():
            await _cancel(stage, name, settings)
    for harm in (signal.SIGKILL, signal.SIGSTOP):
        async with staging.set_up() as stage:
            sides = {
                "floor": (floor.caller(await staging.connect()), "floor"),
                "Pydantic AI": (await pydantic_peer.caller(), "pydantic_peer"),
            }
            for number, (name, settings) in enumerate(staging.MODES.items()):
                config = stage.project(f"ours-{number}", settings=settings)
                sides[name] = (await ours.caller(config), "ours", config)
            # The waits overlap, since they are timeouts and use no processor.
            waits = [await _harm(stage, harm, name, *side) for name, side in sides.items()]
            await asyncio.gather(*waits)


async def _harm(stage, harm, name, call, *side):
    """Harm the worker in mid-request, start another, and return a task that reports the end."""
    worker, (before, _) = await stage.worker(*side), stage.totals()
    calling = asyncio.ensure_future(call("delay=1"))
    while stage.totals()[0] == before:
        await asyncio.sleep(0.02)
    worker.send_signal(harm)
    calling.add_done_callback(functools.partial(_report, harm, name, time.monotonic()))
    await stage.worker(*side)
    return calling


def _report(harm, name, harmed_at, calling):
    rows = getattr(calling.result(), "attempts", "no")
    seconds = time.monotonic() - harmed_at
    print(f"{harm.name}, {name}: answered after {seconds:.0f} s; {rows} rows", flush=True)


async def _cancel(stage, name, settings):
    with Simulator(prices={"flat": ("2", "2", "8")}) as simulator:
        simulator.always(Reply(delay=60), "openai")
        url = simulator.url("openai")
        config = stage.project(f"cancel-{len(settings)}", settings=settings, base_url=url)
        await stage.worker("ours", config)
        handle = await (await scenecall.connect(config)).start("ask", {"text": "hello"})
        while not simulator.requests:
            await asyncio.sleep(0.02)
        began = time.monotonic()
        await handle.cancel()
        while not simulator.requests[0].abandoned:
            await asyncio.sleep(0.02)
        print(f"cancel, {name}: closed after {time.monotonic() - began:.1f} s", flush=True)
        with contextlib.suppress(scenecall.CallCancelled):
            await handle.result()
