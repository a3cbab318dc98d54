"""When a notice begins and ends, on a clock that the test moves."""

import pytest

from scenecall import BudgetExceeded
from scenecall.ledger import alerts, tables, throttle
from scenecall.ledger.controls import Operator
from scenecall.server.notices import Notices
from scenecall.server.service import Service


async def notices(calls):
    return await Notices(Service(None, calls.context.project, calls.database, None)).current()


async def refuse(calls, **options):
    with pytest.raises(BudgetExceeded):
        await calls.attempt(await calls.plan(**options))


async def test_a_cap_is_spent_from_its_first_refusal_until_it_resets(calls):
    calls.configure(budget={"per_tenant_daily": 0})
    began = calls.now
    for tenant in "abcda":
        await refuse(calls, tenant=tenant)
        calls.pass_time(60)
    first, _, last = await notices(calls)
    assert (first.title, first.since) == ("The daily cap of tenant a, 0 CNY, is spent.", began)
    assert "Others have spent this cap too" in last.effect
    calls.pass_time(24 * 3600)
    assert await notices(calls) == []


async def test_the_critical_ceiling_has_its_own_notice(calls):
    calls.configure(budget={"daily": 0, "critical_ceiling": 0}, scene={"critical": True})
    await refuse(calls)
    cap, ceiling = await notices(calls)
    assert "does not stop critical scenes" in cap.effect
    assert ceiling.effect.startswith("Calls of critical scenes are refused.")
    assert ceiling.since == calls.now


async def test_one_call_that_is_too_large_is_soon_old_news(calls):
    calls.configure(budget={"daily": 0.000001})
    await refuse(calls)
    assert "too low for some calls" in (await notices(calls))[0].title
    calls.pass_time(600)
    assert await notices(calls) == []


async def test_a_throttles_notice_stays_the_same_while_429s_go_on(calls):
    def refused(tx, in_flight):
        before = throttle.read(tx, "p/flat")
        after = throttle.after_refusal(before, throttle.Refusal(in_flight), tx.now)
        throttle.write(tx, "p/flat", after.after_answer(tx.now))

    began, seen = calls.now, set()
    for in_flight in (8, 4, 0, 2):
        await calls.database.write(refused, in_flight)
        calls.pass_time(20)
        seen.update(await notices(calls))
    assert [notice.since for notice in seen] == [began]
    calls.pass_time(20)
    assert await notices(calls) == []


async def test_a_new_reason_keeps_the_time_of_the_pause(calls):
    began = calls.now
    for name in ("alice", "bob"):
        with calls.database.transaction() as tx:
            Operator(tx, name, f"{name} says so").pause("ask")
        calls.pass_time(60)
    (notice,) = await notices(calls)
    assert (notice.title, notice.since) == ("Scene ask is paused by bob: bob says so.", began)


async def test_an_alert_that_did_not_arrive(calls):
    with calls.database.transaction() as tx:
        alerts.add(tx, "one", "budget", "text")
        tx.execute(tables.alerts.update().values(problem="HTTP 500", tries=1))
    (notice,) = await notices(calls)
    assert ("HTTP 500" in notice.effect, notice.since) == (True, calls.now)
