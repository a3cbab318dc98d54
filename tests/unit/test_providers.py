import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecall.providers.chat.bodies import ChatParameters, request_body
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.faults import Fault
from scenecall.providers.kinds import PROFILES
from scenecall.providers.routes import ProviderConfig, resolve_route

MESSAGES = [{"role": "user", "content": "json"}]
OBJECT = {"type": "object"}


def body(kind, model, provider=None, **request):
    providers = {"p": ProviderConfig(kind=kind, **provider or {})}
    route = resolve_route(f"p/{model}", providers, "CNY")
    return request_body(route, ChatParameters(MESSAGES, 800, **request))


@pytest.mark.parametrize(
    ("kind", "model", "thinking", "switch", "cap"),
    [
        ("deepseek", "deepseek-flash", False, "disabled", 800),
        ("deepseek", "deepseek-flash", True, "enabled", 4896),
        ("glm", "glm-5.2", False, "disabled", 800),
        ("glm", "glm-5.3-flash", False, "enabled", 4896),
    ],
)
def test_thinking_is_off_where_it_can_be_and_has_room_where_not(kind, model, thinking, switch, cap):
    sent = body(kind, model, thinking=thinking)

    assert (sent["thinking"], sent["max_tokens"]) == ({"type": switch}, cap)


@pytest.mark.parametrize(
    ("kind", "mode", "schema", "expected"),
    [
        ("deepseek", "json_schema", OBJECT, "json_object"),
        ("glm", "json_object", OBJECT, "json_object"),
        ("openai", "json_schema", OBJECT, "json_schema"),
        ("openai", "none", OBJECT, None),
        ("deepseek", "json_object", {"type": "array"}, None),
    ],
)
def test_the_response_format_is_one_that_the_provider_takes(kind, mode, schema, expected):
    sent = body(kind, "glm-5.2", {"response_format": mode}, schema=schema)

    assert sent.get("response_format", {}).get("type") == expected


@pytest.mark.parametrize(
    ("status", "codes", "fault"),
    [
        (429, [1113], Fault.NO_BALANCE),
        (429, [1302, 1305, 1312], Fault.RATE_LIMITED),
        (429, [1304, *range(1308, 1311), *range(1313, 1322)], Fault.QUOTA),
        (429, [1311], Fault.NO_MODEL),
        (429, [1121], Fault.LOCKED),
        (400, [1301], Fault.MODERATION),
        (400, [1261], Fault.TOO_LONG),
        (400, range(1210, 1216), Fault.BAD_REQUEST),
        (500, [1200, 1230, 1234], Fault.SERVER_ERROR),
    ],
)
def test_every_glm_code(status, codes, fault):
    assert {PROFILES["glm"].classify(status, [str(code)], "") for code in codes} == {fault}


def test_a_moderation_error_that_reports_usage_is_billed():
    error = {"message": "Content Exists Risk"}
    data = {"error": error, "usage": {"prompt_tokens": 9, "completion_tokens": 0}}

    reply = read_completion(PROFILES["deepseek"], 400, {}, json.dumps(data).encode())

    assert (reply.fault, reply.usage.input_tokens) == (Fault.MODERATION, 9)


KEYS = st.sampled_from(
    ["choices", "message", "content", "error", "code", "usage", "finish_reason", "model", "id"]
)
SHAPES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(SHAPES, st.sampled_from([200, 400, 500]))
def test_a_body_of_any_shape_is_an_answer_or_a_named_fault(data, status):
    reply = read_completion(PROFILES["deepseek"], status, {}, json.dumps(data).encode())

    assert reply.problem if reply.fault else reply.text.strip()
