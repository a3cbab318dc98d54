import asyncio

from scenecall.client import long_polls


async def test_a_burst_in_one_long_turn_of_the_loop_opens_few_polls(monkeypatch):
    monkeypatch.setattr(long_polls, "SHORTEST_HOLD_SECONDS", 0)
    polls, opened = long_polls.LongPolls(), []

    async def poll():
        opened.append(True)
        await asyncio.sleep(0.01)

    await asyncio.gather(*(polls.hold(poll, is_new=True) for _ in range(1000)))

    assert len(opened) == long_polls.LONG_POLLS + long_polls.TAKEN_BACK_AT_ONCE
    assert polls.spare == long_polls.LONG_POLLS
