import asyncio
from collections import Counter
from datetime import timedelta

import pytest

from scenecall import DeadlineExceeded
from scenecall.client import start_limiter
from scenecall.client.start_limiter import STARTS_AT_ONCE, StartLimiter


async def test_a_burst_goes_through_a_few_at_a_time():
    limiter, inside, most = StartLimiter(), set(), []

    async def start(number):
        async with limiter.slot(None):
            inside.add(number)
            await asyncio.sleep(0)
            most.append(len(inside))
            inside.remove(number)

    await asyncio.gather(*map(start, range(500)))
    assert (len(most), max(most)) == (500, STARTS_AT_ONCE)


async def test_when_the_server_is_away_the_whole_queue_hears_after_one_timeout(monkeypatch):
    monkeypatch.setattr(start_limiter, "RPC_TIMEOUT", timedelta(seconds=0.2))
    limiter = StartLimiter()

    async def start():
        async with limiter.slot(None):
            await asyncio.sleep(0.4)
            raise ConnectionError

    errors = await asyncio.gather(*(start() for _ in range(100)), return_exceptions=True)
    assert Counter(type(error).__name__ for error in errors) == {
        "ConnectionError": STARTS_AT_ONCE,
        "Unavailable": 100 - STARTS_AT_ONCE,
    }


async def test_a_caller_waits_no_longer_than_its_deadline(monkeypatch):
    monkeypatch.setattr(start_limiter, "STARTS_AT_ONCE", 1)
    limiter = StartLimiter()
    async with limiter.slot(None):
        with pytest.raises(DeadlineExceeded):
            async with limiter.slot(0.01):
                pass


def test_a_client_may_outlive_its_event_loop():
    limiter = StartLimiter()

    async def start():
        async with limiter.slot(None):
            return await asyncio.sleep(0, 1)

    async def burst():
        return sum(await asyncio.gather(*(start() for _ in range(100))))

    assert [asyncio.run(burst()), asyncio.run(burst())] == [100, 100]
