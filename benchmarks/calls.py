"""What one call costs in time, against the floor and the peers."""

import contextlib
import statistics
import time

import scenecall
from benchmarks import stage as staging
from benchmarks.sides import floor, ours, pydantic_peer, router, sdk
from benchmarks.turns import in_turns, median_ms, per_second, report
from scenecall.worker.running import resident_worker


async def _sides(stage):
    config, local = stage.project("ours"), stage.project("local", settings=staging.LOCAL)
    for side, *arguments in (["floor"], ["pydantic_peer"], ["ours", config], ["ours", local]):
        await stage.worker(side, *arguments)
    sides = {
        "floor": floor.caller(await staging.connect()),
        "scenecall": await ours.caller(config),
        "scenecall, attempt_mode: local": await ours.caller(local),
        "Pydantic AI": await pydantic_peer.caller(),
        "openai SDK (not durable)": sdk.call,
        "LiteLLM Router (not durable)": router.caller(),
    }
    # Many first calls at once each build Pydantic AI's schemas, and trip the deadlock detector.
    for call in sides.values():
        await call("hello")
    return sides


async def _on_both_servers(measure, rounds, unit):
    for on_disk in (False, True):
        print("Temporal's state", "in a file" if on_disk else "in memory")
        async with staging.set_up(on_disk) as stage:
            report(await in_turns(await _sides(stage), measure, rounds), "floor", unit)


async def latency():
    """median latency of one call at a time, with a separate worker"""
    await _on_both_servers(median_ms, 21, "ms")


async def throughput():
    """calls a second with 32 callers"""
    await _on_both_servers(per_second, 5, "a second")


async def in_process():
    """median latency with client and worker in one process"""
    async with staging.set_up() as stage:
        client = await staging.connect()
        async with floor.worker(client), resident_worker(stage.project("ours")) as scenes:
            sides = {
                "floor": floor.caller(client),
                "floor, eager start": floor.caller(client, eager=True),
                "scenecall (eager start)": lambda text: scenes.call("ask", {"text": text}),
            }
            report(await in_turns(sides, median_ms, rounds=21), "floor", "ms")


async def first_token():
    """time to a streamed answer's first text, from a provider that takes 200 ms to begin"""
    text = "delay=0.2 words=8 gap=0.02"
    async with staging.set_up() as stage:
        config = stage.project("ours")
        await stage.worker("ours", config)
        scenes = await scenecall.connect(config)

        async def direct():
            chat = sdk.client(stage.url).chat.completions
            async for chunk in await chat.create(**sdk.request(text), stream=True):
                yield chunk

        async def wait(stream):
            began, arrivals = time.perf_counter(), []
            async with contextlib.aclosing(stream()) as events:
                arrivals += [time.perf_counter() async for _ in events]
            return 1000 * (arrivals[0] - began)

        sides = {"openai SDK": direct, "scenecall": lambda: scenes.stream("ask", {"text": text})}
        figures = await in_turns(sides, wait, rounds=25)
        report(figures, "openai SDK", "ms")
        added = statistics.median(figures["scenecall"]) - statistics.median(figures["openai SDK"])
        print(f"added: {added:.0f} ms")
