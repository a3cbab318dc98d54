"""Every way that a provider fails: what is retried, what fails over, what the breaker counts."""

import socket
from dataclasses import replace

import pytest

import scenecall
from scenecall.testing import Reply, failure
from tests.deployment import API_KEY, CITY, DEEPSEEK, FLAT, GLM, eventually
from tests.integration.parent_flow import ParentFlow

OUTAGE_ERROR = {"error": {"message": "We were unable to start processing your request."}}

# kind, reply, error class, whether its bill is unknown
TRANSIENT = {
    "500": ("deepseek", failure("server_error"), "server_error", False),
    "503": ("deepseek", failure("overloaded"), "server_error", False),
    "gateway page": ("deepseek", Reply(status=502, body=b"<html>"), "server_error", False),
    "200 with a page": ("deepseek", Reply(body=b"<html>"), "malformed_reply", True),
    "200 with no body": ("deepseek", Reply(body=b""), "malformed_reply", True),
    "200 with no choices": ("deepseek", Reply(body={"choices": []}), "malformed_reply", True),
    "keep-alives, then an error": (
        *("deepseek", Reply(body=OUTAGE_ERROR, delay=0.2, keep_alive=b"\n")),
        *("server_error", True),
    ),
    "keep-alives for ever": ("deepseek", Reply(delay=600, keep_alive=b"\n"), "timeout", True),
    "silence": ("deepseek", Reply(delay=600), "timeout", True),
    "hang-up": ("deepseek", Reply(hang_up=True), "connection_lost", True),
    "spaces": ("deepseek", Reply("   "), "empty_reply", False),
    "no resources": (
        *("deepseek", Reply(finish_reason="insufficient_system_resource")),
        *("cut_by_provider", False),
    ),
    "aborted": ("deepseek", Reply(finish_reason="aborted"), "cut_by_provider", False),
    "glm 1234": ("glm", failure("server_error", "glm"), "server_error", False),
    "glm network_error": ("glm", Reply(finish_reason="network_error"), "cut_by_provider", False),
}
ROUTE = {"deepseek": DEEPSEEK, "glm": GLM, "openai": FLAT}
PROVIDER = {"deepseek": "deepseek", "glm": "glm", "openai": "other"}

pytestmark = pytest.mark.usefixtures("glm_filed")


async def start_with_fallback(deployment, kind, reply, **settings):
    fallback = DEEPSEEK if kind == "openai" else FLAT
    deployment.scene(routes=[ROUTE[kind], fallback], attempts_per_route=2, **settings)
    deployment.simulator.always(reply, kind)
    return await deployment.start()


@pytest.mark.parametrize("case", TRANSIENT)
async def test_a_transient_fault_is_retried_counted_and_failed_over(deployment, case):
    kind, reply, error_class, unknown_bill = TRANSIENT[case]
    scenes = await start_with_fallback(deployment, kind, reply, attempt_timeout_seconds=3)

    result = await scenes.call("ask", {"text": "hi"})

    first, second, third = deployment.rows()
    assert [row.reason for row in (first, second, third)] == ["first", "retry", "failover"]
    assert (first.error_class, first.cost_estimated) == (error_class, unknown_bill)
    assert first.outcome == ("timeout" if error_class == "timeout" else "provider_error")
    assert (result.provider, result.attempts, result.cost) == ("other", 3, deployment.total)
    if error_class == "empty_reply":  # The request itself can cause that.
        assert deployment.breaker(kind) is None
    else:
        assert deployment.breaker(kind).failures == 2
    deployment.assert_ledger_balances()


@pytest.mark.parametrize(
    ("kind", "name"), [("deepseek", "rate_limit"), ("glm", "rate_limit"), ("glm", "overloaded")]
)
async def test_429s_without_end_fail_over_and_open_no_breaker(deployment, kind, name):
    scenes = await start_with_fallback(deployment, kind, failure(name, kind))

    result = await scenes.call("ask", {"text": "hi"})

    first, second, *_, last = deployment.rows()
    assert [row.reason for row in (first, second, last)] == ["first", "retry", "failover"]
    assert (first.outcome, first.error_class) == ("provider_error", "rate_limited")
    assert (result.provider, result.cost, first.cost_nanos) == ("other", deployment.total, 0)
    assert deployment.breaker(kind) is None
    deployment.assert_ledger_balances()


@pytest.mark.parametrize(
    ("kind", "name", "reason"),
    [
        ("deepseek", "bad_key", "API key"),
        ("deepseek", "no_balance", "billing"),
        ("glm", "no_balance", "billing"),
        ("glm", "quota", "billing"),
        ("openai", "quota", "billing"),
    ],
)
async def test_an_account_fault_opens_the_breaker_at_once(deployment, kind, name, reason):
    scenes = await start_with_fallback(deployment, kind, failure(name, kind))

    await scenes.call("ask", {"text": "hi"})
    await scenes.call("ask", {"text": "hi"})

    assert deployment.outcomes() == ["provider_error", "ok", "breaker_open", "ok"]
    assert reason in deployment.breaker(PROVIDER[kind]).reason
    deployment.assert_ledger_balances()


@pytest.mark.parametrize(
    ("kind", "reply", "error_class"),
    [
        ("deepseek", failure("bad_request"), "bad_request"),
        ("deepseek", failure("too_long"), "context_too_long"),
        ("deepseek", Reply(status=307, headers={"Location": "/elsewhere"}), "bad_request"),
        ("glm", failure("bad_request", "glm"), "bad_request"),
        ("glm", failure("too_long", "glm"), "context_too_long"),
        ("glm", Reply(finish_reason="model_context_window_exceeded"), "context_too_long"),
    ],
)
async def test_a_rejected_request_fails_over_uncounted(deployment, kind, reply, error_class):
    scenes = await start_with_fallback(deployment, kind, reply)

    await scenes.call("ask", {"text": "hi"})

    assert [row.error_class for row in deployment.rows()] == [error_class, None]
    assert deployment.breaker(kind) is None
    deployment.assert_ledger_balances()


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("deepseek", failure("moderation")),
        ("deepseek", Reply(finish_reason="content_filter")),
        ("glm", failure("moderation", "glm")),
        ("glm", Reply(finish_reason="sensitive")),
    ],
)
async def test_moderation_ends_the_call(deployment, kind, reply):
    scenes = await start_with_fallback(deployment, kind, reply)

    with pytest.raises(scenecall.ContentRefused) as raised:
        await scenes.call("ask", {"text": "hi"})

    assert deployment.outcomes() == ["content_refused"]
    assert raised.value.cost == deployment.simulator.bill
    assert deployment.breaker(kind) is None
    deployment.assert_ledger_balances()


async def test_a_connection_that_is_never_made_is_unsent_and_free(deployment):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        deployment.provider("deepseek", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        scenes = await start_with_fallback(deployment, "deepseek", Reply())
        await scenes.call("ask", {"text": "hi"})

    assert deployment.outcomes() == ["unreachable", "unreachable", "ok"]
    assert deployment.breaker().failures == 2
    deployment.assert_ledger_balances()


@pytest.mark.parametrize("filler", [b"\n", b": keep-alive\n\n"])
async def test_keep_alives_before_the_answer_are_no_fault(deployment, simulator, filler):
    scenes = await deployment.start()
    simulator.script(Reply("Paris", delay=0.3, keep_alive=filler))

    assert (await scenes.call("ask", {"text": "hi"})).text == "Paris"
    assert deployment.outcomes() == ["ok"]


async def test_an_answer_with_no_usage_costs_its_hold(deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply(usage={}))

    result = await scenes.call("ask", {"text": "hi"})

    (row,) = deployment.rows()
    assert (row.outcome, row.cost_estimated, row.cost_nanos) == ("ok", True, row.hold_nanos)
    assert result.input_tokens is None
    deployment.assert_ledger_balances()


async def test_a_short_retry_after_is_obeyed(deployment, simulator):
    scenes = await start_with_fallback(deployment, "deepseek", Reply())
    simulator.script(replace(failure("rate_limit"), headers={"Retry-After": "3"}))

    result = await scenes.call("ask", {"text": "hi"})

    first, second = simulator.requests
    assert result.provider == "deepseek" and second.at - first.at >= 3


async def test_a_long_retry_after_fails_over_instead(deployment):
    limited = replace(failure("rate_limit"), headers={"Retry-After": "120"})
    scenes = await start_with_fallback(deployment, "deepseek", limited)

    await scenes.call("ask", {"text": "hi"})

    assert [row.provider for row in deployment.rows()] == ["deepseek", "other"]


async def test_free_text_cut_at_the_cap_is_returned_and_flagged(deployment):
    scenes = await start_with_fallback(deployment, "deepseek", Reply("x" * 4000))

    result = await scenes.call("ask", {"text": "hi"})

    assert result.truncated and result.text == "x" * 3200
    assert deployment.outcomes() == ["truncated"]
    deployment.assert_ledger_balances()


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        (Reply('{"city": "Par', finish_reason="length"), {"output_schema": CITY}),
        (Reply(reasoning_tokens=10**6), {"thinking": True}),
    ],
    ids=["half an object", "reasoning only"],
)
async def test_a_cut_that_leaves_no_answer_is_billed_and_not_repeated(deployment, reply, settings):
    scenes = await start_with_fallback(deployment, "deepseek", reply, **settings)

    result = await scenes.call("ask", {"text": "hi"})

    assert deployment.outcomes() == ["truncated", "ok"] and not result.truncated
    assert deployment.rows()[0].cost_nanos > 0
    deployment.assert_ledger_balances()


async def test_retries_do_not_multiply_under_a_parent_workflow(deployment, simulator):
    simulator.always(failure("server_error", "openai"), "openai")
    deployment.scene(routes=[DEEPSEEK, FLAT], attempts_per_route=2)
    simulator.always(failure("server_error"))
    scenes = await deployment.start(workflows=[ParentFlow])

    failed_with = await scenes.client.execute_workflow(
        ParentFlow.run, id=deployment.queue, task_queue=deployment.queue
    )

    assert failed_with == "RoutesExhausted"
    assert len(simulator.requests) == len(deployment.rows()) == 4
    assert {row.parent_flow for row in deployment.rows()} == {deployment.queue}


async def test_max_attempts_bounds_the_whole_call(deployment, simulator):
    scenes = await start_with_fallback(
        deployment, "deepseek", failure("server_error"), max_attempts=2
    )

    with pytest.raises(scenecall.RoutesExhausted) as raised:
        await scenes.call("ask", {"text": "hi"})

    causes = [type(cause) for cause in raised.value.causes.values()]
    assert causes == [scenecall.ProviderError, scenecall.AttemptLimitReached]
    assert len(simulator.requests) == 2


async def test_a_key_that_the_provider_quotes_is_kept_out_of_everything(deployment, simulator):
    worker = await deployment.spawn()
    scenes = await deployment.connect()
    simulator.script(Reply(status=401, body={"error": {"message": f"Bad key {API_KEY}"}}))

    handle = await scenes.start("ask", {"text": "hi"})
    with pytest.raises(scenecall.RoutesExhausted, match="Bad key"):
        await handle.result()

    history = await scenes.client.get_workflow_handle(handle.workflow_id).fetch_history()
    await eventually(lambda: "breaker of deepseek is open" in worker.log.read_text())
    stored = [deployment.rows(), deployment.breaker(), worker.log.read_text()]
    assert API_KEY not in repr(stored) + repr([e.SerializeToString() for e in history.events])
