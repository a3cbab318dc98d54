"""Limits for a minute, pools of keys, and who may send, with no Temporal."""

import pytest
import sqlalchemy as sa

from scenecall import errors
from scenecall.calls import closing
from scenecall.calls.decisions import AdmittedAttempt, Wait
from scenecall.calls.queueing import RetryLater
from scenecall.ledger import queue, tables
from scenecall.testing import Reply, failure
from tests.postgres import on_both_databases
from tests.weather import rate_limit


@pytest.fixture
def pool(calls, monkeypatch):
    monkeypatch.setenv("KEY_A", "secret-a")
    monkeypatch.setenv("KEY_B", "secret-b")
    calls.configure(provider={"api_key_env": ["KEY_A", "KEY_B"]})


def keys_sent(simulator):
    return "".join(request.headers["authorization"][-1] for request in simulator.requests)


@on_both_databases
@pytest.mark.parametrize("level", ["provider", "model"])
async def test_requests_per_minute(calls, level):
    calls.configure(**{level: {"requests_per_minute": 2}})
    for _ in range(2):
        await calls.attempt(await calls.plan())
    third = await calls.plan()

    calls.pass_time(59)
    assert isinstance(await calls.admit(third), Wait)
    other_model = await calls.admit(await calls.plan("spare"))
    assert isinstance(other_model, Wait if level == "provider" else AdmittedAttempt)
    calls.pass_time(3)
    assert isinstance(await calls.admit(third), AdmittedAttempt)


@on_both_databases
@pytest.mark.parametrize("level", ["provider", "model"])
async def test_tokens_per_minute_count_the_worst_case_until_the_usage_is_known(calls, level):
    calls.configure(**{level: {"tokens_per_minute": 1000}})  # One worst case is about 840.
    for _ in range(3):
        await calls.attempt(await calls.plan())

    assert isinstance(await calls.admit(await calls.plan()), AdmittedAttempt)
    assert isinstance(await calls.admit(await calls.plan()), Wait)


async def test_a_request_over_the_whole_limit_for_a_minute_goes_alone(calls):
    calls.configure(provider={"tokens_per_minute": 10})
    await calls.attempt(await calls.plan())
    second = await calls.plan()

    assert isinstance(await calls.admit(second), Wait)
    calls.pass_time(62)
    assert isinstance(await calls.admit(second), AdmittedAttempt)


@on_both_databases
async def test_a_dead_workers_place_in_line_lapses(calls):
    calls.configure(provider={"requests_per_minute": 1})
    await calls.attempt(await calls.plan())
    abandoned, behind = await calls.plan(), await calls.plan()
    calls.pass_time(60)
    await calls.admit(abandoned)

    calls.pass_time(2)
    assert isinstance(await calls.admit(behind), Wait)
    calls.pass_time(queue.LEASE.total_seconds())
    assert isinstance(await calls.admit(behind), AdmittedAttempt)


async def test_a_pools_keys_take_turns(calls, pool, simulator):
    for _ in range(4):
        await calls.attempt(plan := await calls.plan())

    assert keys_sent(simulator) == "abab"
    assert (await calls.rows(plan))[0].api_key_name == "KEY_B"


@on_both_databases
@pytest.mark.parametrize("fault", ["bad_key", "no_balance"])
async def test_a_dead_key_retires_only_itself_and_comes_back(calls, pool, simulator, fault):
    simulator.script(failure(fault))
    for _ in range(3):
        await calls.retry(await calls.plan())

    status = await calls.status()
    assert keys_sent(simulator) == "abbb" and status["breaker"] == "closed"
    assert [key["breaker"] for key in status["keys"]] == ["open", "closed"]

    calls.pass_time(11)
    await calls.attempt(await calls.plan())
    assert [key["breaker"] for key in (await calls.status())["keys"]] == ["closed", "closed"]


async def test_a_pool_of_dead_keys_fails_and_quotes_none(calls, pool, simulator):
    for key in "ab":
        simulator.script(Reply(status=401, body={"error": {"message": f"Bad key secret-{key}"}}))
    plan = await calls.plan()

    with pytest.raises(errors.ProviderError, match="API key was rejected"):
        await calls.retry(plan)

    status = await calls.status()
    assert keys_sent(simulator) == "ab" and status["breaker"] == "open"
    assert "secret" not in repr([await calls.rows(plan), status])


async def test_a_rate_limited_key_rests_while_the_others_go_on(calls, pool, simulator):
    simulator.script(rate_limit(retry_after=30))
    for _ in range(3):
        await calls.retry(await calls.plan())

    assert keys_sent(simulator) == "abbb"
    assert (await calls.status())["models"][0]["learned_limit"] is None


@pytest.mark.parametrize("given", [[], ["A", "A"], ["A", "sk-1 2"], [["A"]]])
async def test_a_wrong_pool_is_refused(calls, given):
    with pytest.raises(errors.ConfigError, match="api_key_env"):
        calls.configure(provider={"api_key_env": given})


async def test_a_429_uses_no_try(calls, simulator):
    calls.configure(scene={"attempts_per_route": 1})
    simulator.script(rate_limit(), rate_limit())

    assert (await calls.retry(await calls.plan())).attempts == 3


async def test_a_max_attempts_that_the_config_sets_counts_429s(calls, simulator):
    calls.configure(scene={"max_attempts": 2})
    simulator.always(rate_limit())

    with pytest.raises(errors.ProviderError, match="429"):
        await calls.retry(await calls.plan())
    assert len(simulator.requests) == 2


async def test_a_long_retry_after_is_waited_out_on_the_last_route(calls, simulator):
    simulator.script(rate_limit(retry_after=45))
    began = calls.now

    await calls.retry(await calls.plan())

    assert (calls.now - began).total_seconds() == 45


async def test_a_direct_call_that_fails_alone_makes_three_tries(calls, simulator):
    simulator.always(failure("server_error"))

    with pytest.raises(errors.ProviderError, match="after 3 tries"):
        await calls.retry(await calls.plan())


async def test_one_callers_failures_do_not_hold_another_back(calls, simulator):
    simulator.script(*[failure("server_error")] * 8)
    for _ in range(8):
        with pytest.raises(RetryLater):
            await calls.attempt(await calls.plan(tenant="a"))

    assert isinstance(await calls.admit(await calls.plan(tenant="a")), Wait)
    await calls.attempt(await calls.plan(tenant="b"))
    assert (await calls.status())["breaker"] == "closed"


@pytest.mark.parametrize(("cooldown", "decision"), [(10, Wait), (30, errors.BreakerOpen)])
async def test_a_call_waits_for_a_breaker_only_if_that_can_help(
    calls, simulator, cooldown, decision
):
    calls.configure(provider={"breaker": {"failures": 1, "cooldown_seconds": cooldown}})
    simulator.script(failure("server_error"))
    with pytest.raises(RetryLater):
        await calls.attempt(await calls.plan())

    assert isinstance(await calls.admit(await calls.plan()), decision)


async def test_a_call_with_no_patience_still_retries_a_429(calls, simulator):
    calls.configure(scene={"patience_seconds": 0})
    simulator.script(rate_limit(), rate_limit())

    assert (await calls.retry(await calls.plan())).attempts == 3


async def test_a_stated_limit_is_learned_from_the_429(calls, simulator):
    for _ in range(4):
        await calls.admit(await calls.plan())
    simulator.script(rate_limit(message="Your requests exceed the concurrency limit of 3"))
    with pytest.raises(RetryLater):
        await calls.attempt(await calls.plan())

    assert (await calls.status())["models"][0]["learned_limit"] == 3


async def test_two_timeouts_leave_a_call_its_third_try(calls, simulator):
    calls.configure(scene={"attempt_timeout_seconds": 0.2})
    simulator.script(Reply(delay=60), Reply(delay=60))
    plan = await calls.plan()
    for _ in range(2):
        calls.pass_time(60)
        with pytest.raises(RetryLater):
            await calls.attempt(plan)

    assert isinstance(await calls.admit(plan), Wait)
    calls.pass_time(5)
    assert (await calls.attempt(plan)).attempts == 3


@on_both_databases
@pytest.mark.parametrize(
    ("waited", "decision"), [(5, AdmittedAttempt), (12, errors.DeadlineExceeded)]
)
async def test_a_call_that_queued_is_sent_only_if_it_can_be_answered(calls, waited, decision):
    await calls.attempt(await calls.plan())
    await calls.database.write(
        lambda tx: tx.execute(sa.update(tables.attempts).values(latency_ms=10_000))
    )
    plan = await calls.plan(deadline=20)
    calls.pass_time(waited)

    assert isinstance(await calls.admit(plan, waiting_in="slots:p"), decision)


async def test_nothing_is_bought_after_the_deadline(calls, simulator):
    plan = await calls.plan(deadline=10)
    calls.pass_time(10)

    with pytest.raises(errors.DeadlineExceeded):
        await calls.attempt(plan)
    assert simulator.requests == []


async def test_a_refusal_is_the_same_when_it_is_asked_for_again_after_the_close(calls):
    plan = await calls.plan(flow="f", flow_budget=0)
    await calls.database.write(closing.close_call, plan.call_id, "BudgetExceeded")

    assert isinstance(await calls.admit(plan), errors.BudgetExceeded)


@pytest.mark.parametrize("paused_run", [1, 2])
async def test_a_worker_that_wakes_leaves_its_replacement_alone(calls, simulator, paused_run):
    plan = await calls.plan()
    await calls.admit(plan, activity_attempt=3)

    with pytest.raises(errors.Unavailable, match="taken this request over"):
        await calls.attempt(plan, activity_attempt=paused_run)

    assert [row.outcome for row in await calls.rows(plan)] == ["pending"]
    assert simulator.requests == []


async def test_a_replacement_does_not_buy_beside_a_worker_that_woke_first(calls):
    plan = await calls.plan()
    await calls.admit(plan, activity_attempt=1)

    assert isinstance(await calls.admit(plan, activity_attempt=2), Wait)
