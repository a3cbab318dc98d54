"""When each alert is raised, and when it is not."""

import asyncio
import random
from datetime import timedelta

import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from scenecall.ledger import budget, cache_health, tables
from scenecall.ledger.controls import Operator
from scenecall.operations.balances import balance_checks
from scenecall.providers.routes import ProviderConfig
from scenecall.testing import Reply, failure
from scenecall.worker import alert_checks

HOUR = 3600


async def raised(calls, event=None):
    query = sa.select(tables.alerts).order_by(tables.alerts.c.due_at)
    rows = await calls.database.read(lambda tx: tx.execute(query).all())
    return [row.body for row in rows if event in (None, row.body["event"])]


async def on_two_workers(calls, check):
    await asyncio.gather(check(calls.context), check(calls.context))


async def record(calls, requests):
    """Add rows like a real call's. Each request is its age in seconds, and what differs."""
    await calls.attempt(plan := await calls.plan("spare"))
    real, rows = (await calls.rows(plan))[0]._asdict(), []
    for number, (age, columns) in enumerate(requests):
        start = calls.now - timedelta(seconds=age)
        times = {"started_at": start, "settled_at": start + timedelta(seconds=0.5)}
        rows.append(real | {"scene": "ask", "attempt": 2 + number} | times | columns)

    def write(tx):
        tx.execute(tables.attempts.insert(), rows)
        spent = budget.Balance(sum(row["cost_nanos"] for row in rows))
        budget.overwrite(tx, budget.platform(real["budget_day"]), spent)

    await calls.database.write(write)


def spending(percent_of_cap, ages):
    return [(age, {"cost_nanos": percent_of_cap * 10**7 // len(ages)}) for age in ages]


TEN_MINUTES = range(5, 605, 10)
EARLIER = spending(38, [2 * HOUR])


@pytest.mark.parametrize(
    ("hours_after_eight", "requests", "expected"),
    [
        (2, EARLIER + spending(2, TEN_MINUTES), "about 15:00 (Asia/Shanghai)"),
        (2, spending(40, [n / 12 for n in range(7200)]), "about 10:1"),
        (2, EARLIER + spending(1, TEN_MINUTES), None),  # Ten hours away.
        (10.5, EARLIER + spending(2, TEN_MINUTES), None),  # At half past eleven.
        (2, spending(10, TEN_MINUTES), None),  # Too little is spent.
        (2, spending(85, TEN_MINUTES), None),  # The budget's own alert has come.
        (2, spending(40, range(70, 200)), None),  # One burst.
        (2, spending(40, range(5, 605, 100)), None),  # A few dear requests.
    ],
    ids=range(8),
)
async def test_spend_on_course_for_the_cap(calls, hours_after_eight, requests, expected):
    calls.pass_time(hours_after_eight * HOUR)
    await record(calls, requests)
    for _ in range(2):
        await on_two_workers(calls, alert_checks.check_spend)
        calls.pass_time(30)
    texts = [alert["text"] for alert in await raised(calls, "budget_forecast")]
    assert [expected in text for text in texts] == ([True] if expected else []), texts


async def test_the_forecast_follows_an_operators_cap(calls):
    await record(calls, spending(30, TEN_MINUTES))
    today = calls.context.project.config.budget.day(calls.now)
    for cap in (1, 100, 0, 1.125):
        nanos = int(cap * 10**9)
        await calls.database.write(lambda tx, n=nanos: Operator(tx, "me", "").set_cap(today, n))
        await alert_checks.check_spend(calls.context)
        calls.pass_time(30)
    assert [alert["cap"] for alert in await raised(calls, "budget_forecast")] == ["1", "1.125"]


def hitting(cached, ages, version="v1", tokens=1000):
    usage = {"prompt_version": version, "input_tokens": tokens, "cached_input_tokens": cached}
    return [(age, usage) for age in ages]


HEALTHY = hitting(900, range(1000, 1100))


@pytest.mark.parametrize(
    ("requests", "collapsed"),
    [
        (hitting(0, range(1, 26), "v2"), ["v2"]),
        (hitting(0, range(1, 26)), ["v1"]),
        (hitting(0, range(1, 10), "v2"), []),
        (hitting(0, [5] * 200, "v2"), []),  # All were sent before any was answered.
        (hitting(0, range(500, 600), "v2") + hitting(900, range(1, 5)), []),  # Rolled back.
        (hitting(900, range(2, 30)) + hitting(0, [1], tokens=100_000), []),
    ],
    ids=["new version", "same version", "few", "cold burst", "over", "one long input"],
)
async def test_cache_hits_that_collapse(calls, requests, collapsed):
    await record(calls, HEALTHY + requests)
    for _ in range(2):
        await on_two_workers(calls, alert_checks.check_cache_hits)
        calls.pass_time(60)
    assert [alert["prompt_version"] for alert in await raised(calls, "cache_collapse")] == collapsed


def test_hits_that_vary_by_chance_raise_nothing_until_they_stop(calls):
    def usage(cached_tokens):
        times = (calls.now - timedelta(seconds=age) for age in range(len(cached_tokens)))
        return [
            cache_health.Usage("s", "p", "ask", "v1", 1000, cached, at, at)
            for cached, at in zip(cached_tokens, times, strict=True)
        ]

    chance, since = random.Random(1), calls.now - timedelta(minutes=1)
    hits = [900 * (chance.random() < 0.3) for _ in range(3000)]
    for start in range(0, 2000, 20):
        assert not cache_health.certain_collapses(usage(hits[start : start + 1000]), since)
    assert cache_health.certain_collapses(usage([0] * 100 + hits), since)


async def test_a_bill_over_its_hold_is_one_alert_a_day_for_its_route(calls, simulator):
    await calls.attempt(await calls.plan())
    assert await raised(calls) == []
    simulator.always(Reply(usage={"prompt_tokens": 10, "completion_tokens": 5000}))
    plans = []
    for scene, wait in [("ask", 1), ("ask", 1), ("spare", 24 * HOUR), ("ask", 0)]:
        plans.append(await calls.plan(scene))
        await calls.attempt(plans[-1])
        calls.pass_time(wait)
    found = await raised(calls, "hold_passed")
    assert [alert["call_id"] for alert in found] == [plans[n].call_id for n in (0, 2, 3)]
    assert "p/flat billed 0.04002 CNY" in found[0]["text"]


async def test_a_breaker_that_a_probe_closes_says_so(calls, simulator):
    simulator.script(failure("bad_key"))
    await asyncio.gather(calls.attempt(await calls.plan()), return_exceptions=True)
    calls.pass_time(31)
    await calls.attempt(await calls.plan())
    await calls.attempt(await calls.plan())
    events = [(alert["event"], alert["breaker"]) for alert in await raised(calls)]
    assert events == [("breaker_open", "p"), ("breaker_closed", "p")]


@pytest.mark.parametrize("changes", [1, 2, 3, 4, 41, 42, 150, 151])
async def test_a_flapping_breaker_is_quiet_and_its_last_alert_is_true(calls, changes):
    for number in range(changes):
        act = Operator.reset_breaker if number % 2 else Operator.open_breaker
        await calls.database.write(lambda tx, act=act: act(Operator(tx, "me", ""), "p"))
        calls.pass_time(1)
    events = [alert["event"] for alert in await raised(calls)]
    pairs = ["breaker_open", "breaker_closed"] * (changes // 60 + 1)
    assert events in (pairs, pairs[:-1], [*pairs, "breaker_open"])
    assert events[-1] == ("breaker_open" if changes % 2 else "breaker_closed")


@pytest.fixture
def pool(calls, simulator, monkeypatch):
    for name in "ABC":
        monkeypatch.setenv(f"KEY_{name}", f"sk-secret-{name}")

    def configure(**settings):
        keys = {"api_key_env": ["KEY_A", "KEY_B", "KEY_C"], "base_url": f"{simulator.url()}/v1/"}
        calls.configure({"kind": "deepseek"} | keys | settings)

    return configure


async def test_a_balance_is_asked_for_only_if_the_config_says_so(calls, simulator, pool):
    pool()
    await alert_checks.check_balances(calls.context)
    assert simulator.accounts.asked_with == []
    pool(low_balance=50)
    for wait in (299, 1, 0):
        await on_two_workers(calls, alert_checks.check_balances)
        calls.pass_time(wait)
    assert (len(simulator.accounts.asked_with), await raised(calls)) == (2 * 3, [])
    with pytest.raises(ValidationError, match="'glm' does not tell its balance"):
        ProviderConfig(kind="glm", low_balance=1)


async def test_a_low_balance_is_one_alert_a_day_and_again_when_it_is_worse(calls, simulator, pool):
    pool(low_balance=50)
    simulator.accounts.set_balance(failure("bad_key"), "sk-secret-A")
    for amount, wait in [(50, 300), (49, 300), (20, 300), (0, 24 * HOUR), (0, 0)]:
        simulator.accounts.set_balance(amount, "sk-secret-B")
        await on_two_workers(calls, alert_checks.check_balances)
        calls.pass_time(wait)
    assert [alert["text"] for alert in await raised(calls, "low_balance")] == [
        "The balance of p (KEY_B) is 49 CNY, which is low.",
        *["The balance of p (KEY_B) is 0 CNY, too little for requests."] * 2,
    ]


def funds(**amounts):
    infos = [{"currency": unit, "total_balance": n} for unit, n in amounts.items()]
    return Reply(body={"is_available": True, "balance_infos": infos})


@pytest.mark.parametrize(
    ("reply", "state", "said"),
    [
        (funds(USD="0.00", CNY="110.00"), "ok", "0 USD and 110 CNY."),
        (funds(USD="0.00", CNY="9.50"), "warning", "9.5 CNY, which is low"),
        (funds(USD="30.00", CNY="0.00"), "warning", "low_balance is in CNY"),
        (funds(CNY="NaN"), "failed", "not a balance"),
        (Reply(body=b"<html>"), "failed", "not a balance"),
        (Reply(status=401, body={"error": "sk-secret-A is wrong"}), "failed", "key was rejected"),
        (Reply(body={}, hang_up=True), "failed", "no reply"),
    ],
)
async def test_what_doctor_makes_of_a_balance(calls, simulator, pool, reply, state, said):
    pool(low_balance=50, api_key_env="KEY_A")
    simulator.accounts.set_balance(reply)
    (check,) = await balance_checks(calls.context.project.config, simulated=False)
    assert (check.state, said in check.detail, "sk-" in check.detail) == (state, True, False)
