"""Whose fault an error is, whichever vendor wrote it and whichever gateway passed it on."""

import json

import pytest

from scenecall import errors
from scenecall.ledger import breaker
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.chat.streams import StreamReader
from scenecall.providers.faults import Fault
from scenecall.providers.kinds import PROFILES
from scenecall.simulator.script import error_reply
from scenecall.testing import Reply, failure
from tests.vendors import route_of, serve


def fault_of(status, body, profile=PROFILES["openai"]):
    return read_completion(profile, status, {}, json.dumps(body).encode()).fault


def error(**fields):
    return {"error": {"message": "no", **fields}}


RELAYED = [
    (400, error(code="data_inspection_failed"), Fault.MODERATION),
    (400, error(code=None, type="DataInspectionFailed"), Fault.MODERATION),
    (400, {"code": "DataInspectionFailed", "message": "no"}, Fault.MODERATION),
    (400, error(code="InternalError.Algo.DataInspectionFailed"), Fault.MODERATION),
    (400, error(code="InputTextSensitiveContentDetected.PolicyViolation"), Fault.MODERATION),
    (400, error(code=1301), Fault.MODERATION),
    (400, {"code": "1301", "msg": "no"}, Fault.MODERATION),
    (400, [error(code=400, type="content_filter")], Fault.MODERATION),
    (500, error(code="sensitive_words_detected", type="new_api_error"), Fault.MODERATION),
    (500, {"error": "upstream said: Content Exists Risk"}, Fault.MODERATION),
    (500, error(message="over the maximum context length"), Fault.TOO_LONG),
    (500, error(code="invalid_request"), Fault.BAD_REQUEST),
    (401, error(code="invalid_request"), Fault.BAD_KEY),
    (403, error(type="exceeded_current_quota_error"), Fault.NO_BALANCE),
    (400, error(code="ARREARAGE"), Fault.NO_BALANCE),
    (403, error(code="OperationDenied.ServiceOverdue"), Fault.NO_BALANCE),
    (429, error(code="1113"), Fault.NO_BALANCE),
    (429, error(code="1112"), Fault.LOCKED),
    (500, error(code="1303"), Fault.RATE_LIMITED),
    (400, error(code="ip_infringement_suspect"), Fault.MODERATION),
    (400, error(code="CustomRoleBlocked"), Fault.MODERATION),
    (400, error(code="faq_rule_blocked"), Fault.MODERATION),
    (403, error(code="insufficient_user_quota", message="用户额度不足"), Fault.NO_BALANCE),
    (404, error(message="model 'm' not found"), Fault.NO_MODEL),
    (429, error(code="insufficient_quota"), Fault.QUOTA),
    (429, error(code="insufficient_quota", message="Allocated quota exceeded"), Fault.RATE_LIMITED),
    (429, error(code="Throttling", message="Free allocated quota exceeded."), Fault.NO_MODEL),
    (404, error(code="InvalidEndpointOrModel.NotFound"), Fault.NO_MODEL),
    (404, error(code=404, message="The model `m` does not exist."), Fault.NO_MODEL),
    (403, error(code="Model.AccessDenied"), Fault.NO_MODEL),
    (503, error(code="model_not_found"), Fault.SERVER_ERROR),
    # What one request can cause must open no breaker.
    (403, error(message="Blocked by the firewall"), Fault.BAD_REQUEST),
    (404, error(message="No endpoint supports tools"), Fault.BAD_REQUEST),
    (400, error(message="bad value: 'model not found, Arrearage'"), Fault.BAD_REQUEST),
    (404, error(message="Cannot fetch https://a.example/model.png: Not Found"), Fault.BAD_REQUEST),
    (404, error(message="No tool named 'model not found'"), Fault.BAD_REQUEST),
    (400, error(code="InvalidParameter.arrearage"), Fault.BAD_REQUEST),
    (403, error(type="PermissionDeniedError"), Fault.BAD_REQUEST),
    (403, error(code="insufficient_user_quota", message="预扣费额度失败"), Fault.BAD_REQUEST),
]
INSIDE_200 = [
    (error(code="data_inspection_failed"), Fault.MODERATION),
    (error(code=400, type="BadRequestError"), Fault.BAD_REQUEST),
    (error(code=400, message="This model's maximum context length is 8"), Fault.TOO_LONG),
    (error(code="429"), Fault.RATE_LIMITED),
    (error(type="rate_limit_error"), Fault.RATE_LIMITED),
    (error(status=402), Fault.NO_BALANCE),
    (error(code=502), Fault.SERVER_ERROR),
    (error(), Fault.SERVER_ERROR),
]


@pytest.mark.parametrize(("status", "body", "fault"), RELAYED)
def test_a_gateway_relays_any_vendors_error(status, body, fault):
    assert fault_of(status, body) == fault


@pytest.mark.parametrize(("body", "fault"), INSIDE_200)
def test_an_error_inside_a_200_is_read_whole_or_streamed(body, fault):
    stream = StreamReader(PROFILES["openai"], lambda text: None)
    for chunk in ({"choices": [{"delta": {"content": "The"}}]}, body):
        stream.feed(f"data: {json.dumps(chunk)}\n\n".encode())

    assert (fault_of(200, body), stream.reply(200, {}).fault) == (fault, fault)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ({"object": "error", "message": "no", "code": 400}, Fault.BAD_REQUEST),
        ({"code": 1113, "msg": "no"}, Fault.NO_BALANCE),
        ({"choices": [{"message": {"content": "The"}, **error(code=429)}]}, Fault.RATE_LIMITED),
        ({"code": 1, "choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]}, None),
        ({"code": 0, "message": "ok"}, Fault.MALFORMED),
    ],
)
def test_an_error_in_another_place_of_a_200(body, fault):
    assert fault_of(200, body) == fault


@pytest.mark.parametrize(
    ("kind", "status", "code", "message", "fault"),
    [
        ("kimi", 403, "permission_denied_error", "no", Fault.NO_MODEL),
        ("doubao", 429, "QuotaExceeded", "Exhausted its free trial quota", Fault.NO_MODEL),
        ("doubao", 429, "QuotaExceeded", "The request has exceeded the quota.", Fault.RATE_LIMITED),
    ],
)
def test_a_code_that_only_its_own_kind_can_read(kind, status, code, message, fault):
    assert fault_of(status, error(code=code, message=message), PROFILES[kind]) == fault


def test_deepseeks_one_code_says_nothing_inside_a_200():
    outage = error(code="invalid_request_error")

    assert fault_of(200, outage, PROFILES["deepseek"]) == Fault.SERVER_ERROR


@pytest.mark.parametrize("kind", ["qwen", "kimi", "doubao"])
def test_each_new_kinds_simulated_failures(kind):
    expected = {
        "server_error": Fault.SERVER_ERROR,
        "rate_limit": Fault.RATE_LIMITED,
        "bad_key": Fault.BAD_KEY,
        "no_balance": Fault.NO_BALANCE,
        "quota": Fault.NO_BALANCE if kind == "kimi" else Fault.NO_MODEL,
        "no_model": Fault.NO_MODEL,
        "bad_request": Fault.BAD_REQUEST,
        "too_long": Fault.TOO_LONG,
        "moderation": Fault.MODERATION,
    }
    replies = {name: failure(name, kind) for name in expected}

    assert {n: fault_of(r.status, r.body, PROFILES[kind]) for n, r in replies.items()} == expected


@pytest.mark.parametrize("kind", ["qwen", "openai"])
def test_qwens_insufficient_quota_is_never_an_empty_account(kind):
    address = {"base_url": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"}
    profile = route_of(kind, "qwen3.8-flash", address).profile
    body = error(code="insufficient_quota", message="You exceeded your current quota")

    assert [fault_of(s, body, profile) for s in (429, 403)] == [Fault.RATE_LIMITED, Fault.NO_MODEL]


async def open_breakers(calls):
    found = await calls.database.read(breaker.of_provider, "p")
    return {name: state.reason for name, state in found.items() if state.failures}


@pytest.mark.parametrize(
    ("status", "code"), [(400, "data_inspection_failed"), (500, "sensitive_words_detected")]
)
async def test_relayed_moderation_ends_a_call_and_counts_for_nothing(
    calls, simulator, status, code
):
    simulator.always(error_reply(status, code, "no"))

    for stream in (False, True):
        with pytest.raises(errors.ContentRefused):
            await calls.attempt(await calls.plan(stream=stream))

    assert (len(simulator.requests), await open_breakers(calls)) == (2, {})


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(status=403, body=error(type="exceeded_current_quota_error")), "billing"),
        (error_reply(429, "1304", "no"), "billing"),
        (error_reply(429, "1121", "no"), "locked"),
    ],
)
async def test_an_account_fault_is_not_retried_and_shuts_the_provider(
    calls, simulator, reply, reason
):
    simulator.always(reply)

    with pytest.raises(errors.ProviderError):
        await calls.attempt(await calls.plan())

    assert reason in (await open_breakers(calls))["p"] and len(simulator.requests) == 1


async def test_a_model_outside_the_plan_shuts_only_that_model(calls, simulator):
    serve(calls, "glm", "glm-5.3", patience_seconds=0)
    simulator.script(failure("no_model", "glm"), kind="glm")

    with pytest.raises(errors.ProviderError, match="may not use it"):
        await calls.attempt(await calls.plan())
    with pytest.raises(errors.BreakerOpen):
        await calls.attempt(await calls.plan())

    assert (await calls.attempt(await calls.plan("spare"))).model == "spare"
    assert list(await open_breakers(calls)) == ["p/glm-5.3"]
    calls.pass_time(31)
    assert (await calls.attempt(await calls.plan())).model == "glm-5.3"
    assert await open_breakers(calls) == {}


async def test_a_pool_shuts_a_model_only_when_no_key_has_it(calls, simulator, monkeypatch):
    for name in ("KEY_A", "KEY_B"):
        monkeypatch.setenv(name, name.lower())
    serve(calls, "glm", "glm-5.3", provider={"api_key_env": ["KEY_A", "KEY_B"]})
    refusal = failure("no_model", "glm")

    simulator.script(refusal, kind="glm")
    assert (await calls.retry(await calls.plan())).attempts == 2
    assert await open_breakers(calls) == {}

    simulator.always(refusal, "glm")
    with pytest.raises(errors.ProviderError):
        await calls.retry(await calls.plan())
    assert list(await open_breakers(calls)) == ["p/glm-5.3"] and len(simulator.requests) == 4
