"""How many calls each side gets through a provider's ordinary troubles, at its own defaults."""

import asyncio
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from benchmarks import stage as staging
from benchmarks.sides import ours, router, sdk
from scenecall.testing import Reply, Simulator, failure
from tests.weather import Account, Blip, Flaky, rate_limit

SIDES = ("openai SDK", "LiteLLM's Router", "scenecall")
LINES_AT_ONCE = 8
"""The default of `scenecall batch`."""
SLOTS = 4
ANSWER_SECONDS = 1
OVERLOADED = failure("overloaded", "openai")


@dataclass(frozen=True)
class Ending:
    answered: bool
    seconds: float


class Side:
    """One side's callers, and a provider that only they use."""

    def __init__(self, call, provider):
        self._call, self.provider = call, provider

    async def call(self, number):
        began = time.monotonic()
        (result,) = await asyncio.gather(self._call(f"call#{number}"), return_exceptions=True)
        return Ending(not isinstance(result, BaseException), time.monotonic() - began)

    async def calls(self, count, seconds_apart=0):
        async def in_turn(number):
            await asyncio.sleep(number * seconds_apart)
            return await self.call(number)

        return await asyncio.gather(*map(in_turn, range(count)))

    def meet(self, weather):
        self.provider.always(weather, "openai")

    @property
    def requests(self):
        return len(self.provider.requests)


async def blip(side):
    side.meet(Blip(1.5, rate_limit(retry_after=1)))
    endings, following = await side.calls(10), await side.call(10)
    too = "and the next too" if following.answered else "and not the next"
    return f"{_answered(endings)}, {too}; {side.requests} requests"


async def half_failing(side):
    side.meet(Flaky(0.5, OVERLOADED))
    return f"{_answered(await side.calls(120, 0.25))}; {side.requests} requests"


async def small_account(side):
    side.meet(account := Account(at_once=5, seconds=ANSWER_SECONDS))
    callers = asyncio.Semaphore(LINES_AT_ONCE)

    async def line(number):
        async with callers:
            return await side.call(number)

    return f"{_answered(await asyncio.gather(*map(line, range(100))))}; {account.refused} 429s"


async def outage(side):
    side.meet(OVERLOADED)
    slowest = max(ending.seconds for ending in await side.calls(80, 0.25))
    return f"{side.requests} requests; the slowest caller waited {slowest:.1f} s"


async def fair_queue(side):
    side.meet(Reply(delay=ANSWER_SECONDS))
    endings = await side.calls(100, 0.05)  # Apart, so that they have an order.
    requests = side.provider.requests
    slot_seconds = SLOTS * (requests[-1].at + ANSWER_SECONDS - requests[0].at)
    busy = len(requests) * ANSWER_SECONDS / slot_seconds
    order = (int(re.search(r"call#(\d+)", str(request.body))[1]) for request in requests)
    lost = max(place - number for place, number in enumerate(order))
    return f"{_answered(endings)}; slots {busy:.0%} busy; at most {lost} places lost"


CASES = {
    blip: "10 calls during 1.5 s of 429s with `Retry-After: 1`",
    half_failing: "120 calls, 4 a second, while half of all requests get 503",
    small_account: f"100 lines, {LINES_AT_ONCE} at a time, on an account that allows 5 at once",
    outage: "80 calls over 20 s, while every request gets 503",
    fair_queue: f"100 calls of {ANSWER_SECONDS} s, with a limit of {SLOTS} at once",
}


async def measure():
    """calls answered by a simulated provider in trouble, with every side at its own defaults"""
    _print_row("Weather", *SIDES)
    _print_row(*["---"] * (1 + len(SIDES)))
    # The sides mostly sleep, so they run at once. Each has a process, so that none stalls another.
    spawning, loop = multiprocessing.get_context("spawn"), asyncio.get_running_loop()
    with (
        ProcessPoolExecutor(1, spawning) as for_sdk,
        ProcessPoolExecutor(1, spawning) as for_router,
    ):
        async with staging.set_up() as stage:
            for case, title in CASES.items():
                cells = await asyncio.gather(
                    loop.run_in_executor(for_sdk, _sdk_cell, case),
                    loop.run_in_executor(for_router, _router_cell, case),
                    _our_cell(case, stage),
                )
                _print_row(title, *cells)


# Each case gets a new client and ledger, so that no breaker or cooldown remembers the last.


def _sdk_cell(case):
    if case is fair_queue:
        return "Has no such limit"
    with Simulator() as provider:
        call = sdk.caller_with_retries(provider.url("openai"))
        return asyncio.run(_cell(case, Side(call, provider)))


def _router_cell(case):
    slots = SLOTS if case is fair_queue else None
    with Simulator() as provider:
        call = router.caller_with_retries(provider.url("openai"), slots)
        return asyncio.run(_cell(case, Side(call, provider)))


async def _our_cell(case, stage):
    limit = {"max_concurrent": SLOTS} if case is fair_queue else {}
    with Simulator() as provider:
        config = stage.project(case.__name__, base_url=provider.url("openai"), **limit)
        worker = await stage.worker("ours", config)
        cell = await _cell(case, Side(await ours.caller(config), provider))
        worker.kill()
        return cell


async def _cell(case, side):
    began = time.monotonic()
    return f"{await case(side)}; {time.monotonic() - began:.0f} s"


def _answered(endings):
    return f"{sum(ending.answered for ending in endings)} answered"


def _print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
