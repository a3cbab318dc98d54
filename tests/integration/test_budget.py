import asyncio
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

import scenecall
from scenecall.ledger import browsing
from scenecall.ledger.database import Database
from scenecall.testing import Reply
from tests.deployment import FLAT, eventually
from tests.postgres import on_both_databases, on_both_databases_slowly

FULL_LENGTH = "x" * 3200  # The 800 tokens of the default output cap.
WORST_CASE = Decimal("0.00782")  # On FLAT: 710 tokens in at 2, and 800 out at 8, per million.


async def burst(scenes, count, scene="ask"):
    calls = (scenes.call(scene, {"text": "hi"}) for _ in range(count))
    results = await asyncio.gather(*calls, return_exceptions=True)
    # Unavailable has many causes, and only its message tells a failing test which it met.
    unavailable = scenecall.Unavailable
    return Counter(repr(r) if isinstance(r, unavailable) else type(r).__name__ for r in results)


@on_both_databases_slowly
@pytest.mark.parametrize(
    ("room", "calls"), [(3, 50), pytest.param(10, 100, marks=pytest.mark.slow)]
)
async def test_a_burst_on_two_workers_fills_the_cap_and_no_more(
    deployment, simulator, connect_for_a_crowd, room, calls
):
    cap = room * WORST_CASE
    deployment.config["budget"]["daily"] = float(cap)
    deployment.scene(routes=[FLAT])
    simulator.always(Reply(FULL_LENGTH, delay=0.5), "openai")
    workers = await asyncio.gather(deployment.spawn(), deployment.spawn())
    scenes = await connect_for_a_crowd()

    ended = await burst(scenes, calls)

    assert ended.keys() == {"CallResult", "BudgetExceeded"}
    assert cap * Decimal("0.8") <= simulator.bill <= cap
    assert Counter(deployment.outcomes())["budget_rejected"] == ended["BudgetExceeded"]
    logs = "".join(worker.log.read_text() for worker in workers)
    assert logs.count("is at 80%") == 1
    deployment.assert_ledger_balances()


async def test_calls_wait_for_holds_instead_of_being_refused(deployment, simulator):
    deployment.config["budget"]["daily"] = float(2 * WORST_CASE)
    deployment.scene(routes=[FLAT])
    simulator.always(Reply("short", delay=0.3), "openai")

    assert await burst(await deployment.start(), 10) == {"CallResult": 10}

    assert {row.hold_nanos for row in deployment.rows()} == {WORST_CASE * 10**9}
    deployment.assert_ledger_balances()


async def test_a_wait_for_holds_ends_at_the_deadline(deployment, simulator):
    deployment.config["budget"]["daily"] = float(WORST_CASE)
    deployment.scene(routes=[FLAT])
    simulator.always(Reply(delay=60), "openai")
    scenes = await deployment.start()
    holder = await scenes.start("ask", {"text": "hi"})
    await eventually(lambda: simulator.requests)

    with pytest.raises(scenecall.DeadlineExceeded):
        await scenes.call("ask", {"text": "hi"}, deadline=2)

    assert len(simulator.requests) == 1
    await holder.cancel()
    await eventually(lambda: simulator.requests[0].abandoned)


async def test_critical_scenes_pass_the_cap_and_stop_at_the_ceiling(deployment, simulator):
    deployment.config["budget"] = {"daily": 0.008, "critical_ceiling": 0.025}
    deployment.scene(routes=[FLAT])
    deployment.scene("vital", routes=[FLAT], critical=True)
    simulator.always(Reply(FULL_LENGTH), "openai")
    scenes = await deployment.start()

    assert await burst(scenes, 5, "vital") == {"CallResult": 3, "BudgetExceeded": 2}
    with pytest.raises(scenecall.BudgetExceeded, match=r"daily budget of 0\.008 CNY"):
        await scenes.call("ask", {"text": "hi"})

    assert Decimal("0.008") < simulator.bill <= Decimal("0.025")
    deployment.assert_ledger_balances()


async def test_a_raised_cap_leaves_critical_scenes_their_margin(deployment, simulator):
    deployment.config["budget"] = {"daily": 0.008, "critical_ceiling": 0.025}
    deployment.scene(routes=[FLAT])
    deployment.scene("vital", routes=[FLAT], critical=True)
    simulator.always(Reply(FULL_LENGTH), "openai")
    scenes = await deployment.start()
    await deployment.cli("cap", "0.025")

    assert await burst(scenes, 5) == {"CallResult": 3, "BudgetExceeded": 2}
    assert (await burst(scenes, 5, "vital"))["CallResult"] >= 2
    assert "0.042" in (await deployment.cli("status")).stdout
    assert simulator.bill <= Decimal("0.042")


async def test_retries_are_admitted_like_first_tries(deployment, simulator):
    deployment.config["budget"]["daily"] = float(2 * WORST_CASE)
    deployment.scene(routes=[FLAT], attempts_per_route=4)
    simulator.always(Reply(FULL_LENGTH, hang_up=True), "openai")
    scenes = await deployment.start()

    with pytest.raises(scenecall.BudgetExceeded):
        await scenes.call("ask", {"text": "hi"})

    assert deployment.outcomes() == ["provider_error", "provider_error", "budget_rejected"]


@on_both_databases
async def test_a_call_across_midnight_settles_on_its_own_day(deployment, simulator):
    now = datetime(2026, 12, 25, 15, 59, 59, tzinfo=UTC)
    database = Database(deployment.database_url, clock=lambda: now)
    deployment.stack.callback(database.close)
    deployment.config["budget"]["daily"] = float(WORST_CASE)
    deployment.scene(routes=[FLAT])
    simulator.script(Reply(FULL_LENGTH, delay=3), kind="openai")
    scenes = await deployment.start(database)

    before = await scenes.start("ask", {"text": "hi"})
    await eventually(lambda: simulator.requests)
    now += timedelta(seconds=2)
    after = await scenes.call("ask", {"text": "hi"})

    days = {date(2026, 12, 25): (await before.result()).cost, date(2026, 12, 26): after.cost}
    with deployment.database.transaction() as tx:
        counters = browsing.spend_by_day(tx, date.min)
    assert {day: Decimal(nanos) / 10**9 for day, nanos in counters.items()} == days
    deployment.assert_ledger_balances()
