"""What each kind is sent: a cap that bounds its bill, and nothing that it refuses."""

import json

import pytest

from scenecall import errors
from scenecall.helpers.money import from_nanos
from scenecall.providers.chat import limits
from scenecall.providers.chat.bodies import ChatParameters, request_body
from scenecall.providers.routes import ProviderConfig, resolve_route
from scenecall.simulator.dialects import dialect_of
from scenecall.testing import Reply
from tests.vendors import DOUBAO, route_of, serve

MESSAGES = [{"role": "user", "content": "json"}]
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("clock", "dice")]
DASHSCOPE = {"base_url": "https://dashscope.aliyuncs.com/compatible-mode/v1"}
ARK = {"base_url": "https://ark.cn-beijing.volces.com/api/v3"}
GATEWAY = {"base_url": "https://gateway.example/v1"}
MODELS = [
    ("qwen", "qwen3.8-flash"),
    ("kimi", "kimi-k2.6"),
    ("kimi", "kimi-k3"),
    ("doubao", DOUBAO),
    ("glm", "glm-5.3-flash"),
]


def body_for(route, **request):
    return request_body(route, ChatParameters(MESSAGES, 800, **request))


def caps_in(body):
    return {key: value for key, value in body.items() if key.startswith("max_")}


@pytest.mark.parametrize(
    ("kind", "model", "host", "variable"),
    [
        ("qwen", "qwen3.8-max", "dashscope.aliyuncs.com", "DASHSCOPE_API_KEY"),
        ("kimi", "kimi-k3.1-pro", "api.moonshot.cn", "MOONSHOT_API_KEY"),
        ("doubao", DOUBAO, "ark.cn-beijing.volces.com", "ARK_API_KEY"),
    ],
)
def test_a_kind_alone_is_a_provider(kind, model, host, variable, monkeypatch):
    monkeypatch.setenv(variable, "key")
    providers = {"p": ProviderConfig(kind=kind)}

    route = resolve_route(f"p/{model}", providers, "CNY")

    assert route.filed and route.settings.host == host
    assert route.settings.api_keys() == {variable: "key"}
    with pytest.raises(errors.ConfigError, match="has no price"):
        resolve_route("p/unheard-of", providers, "CNY")


@pytest.mark.parametrize(
    ("kind", "provider", "options", "field"),
    [
        ("openai", {}, {}, "max_completion_tokens"),
        ("openai", GATEWAY, {}, "max_tokens"),
        ("openai", DASHSCOPE, {}, "max_completion_tokens"),
        ("openai", ARK, {}, "max_completion_tokens"),
        ("kimi", {}, {}, "max_completion_tokens"),
        ("openai", {"max_tokens_field": "max_tokens"}, {}, "max_tokens"),
        ("deepseek", {"max_tokens_field": "max_completion_tokens"}, {}, "max_completion_tokens"),
        ("qwen", {}, {"max_tokens_field": "max_tokens"}, "max_tokens"),
        (
            *("openai", {"max_tokens_field": "max_tokens"}),
            *({"max_tokens_field": "max_completion_tokens"}, "max_completion_tokens"),
        ),
    ],
)
def test_the_caps_field(kind, provider, options, field):
    assert caps_in(body_for(route_of(kind, "m", provider, **options))) == {field: 800}


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize(
    ("dialect", "kind", "provider", "model"),
    [
        *((kind, kind, {}, model) for kind, model in MODELS),
        ("qwen", "qwen", {}, "qwen-plus"),
        ("qwen", "qwen", {}, "qwen3-235b-a22b-thinking-2507"),
        ("qwen", "qwen", {}, "deepseek-v4-pro"),
        ("qwen", "qwen", {"max_tokens_field": "max_tokens"}, "qwen3.8-max"),
        ("qwen", "openai", DASHSCOPE, "qwen3.8-max"),
        ("doubao", "openai", ARK, "ep-20261201"),
    ],
)
def test_endless_reasoning_stays_within_the_hold(dialect, kind, provider, model, thinking):
    server = dialect_of(dialect)
    for extra in (
        {},
        {"enable_thinking": True},
        {"enable_thinking": True, "thinking_budget": 50_000},
        {"thinking": {"type": "enabled"}},
        {"reasoning_effort": "high"},
    ):
        route = route_of(kind, model, provider, extra_body=extra)
        body = body_for(route, thinking=thinking)

        spent = sum(server.share_output(body, 10**6 if server.thinks(body) else 0))

        assert 800 <= spent <= route.output_cap(800, thinking), extra


@pytest.mark.parametrize(("kind", "model"), [("qwen", "qwen3.8-flash"), ("doubao", DOUBAO)])
def test_simulated_reasoning_is_not_bounded_by_max_tokens(kind, model):
    assert dialect_of(kind).share_output({"model": model, "max_tokens": 8}, 999) == (999, 8)


def test_a_thinking_budget_for_an_unknown_server_is_held_on_top_of_max_tokens():
    route = route_of("openai", "m", GATEWAY, extra_body={"thinking_budget": 9000})

    assert (body_for(route)["max_tokens"], route.output_cap(800, False)) == (800, 9800)


@pytest.mark.parametrize("model", ["qwen-plus", "deepseek-v3.2", "kimi/kimi-k2.6"])
def test_qwens_models_that_may_ignore_the_newer_field_get_both(model):
    caps = caps_in(body_for(route_of("openai", model, DASHSCOPE)))

    assert caps == {"max_tokens": 800, "max_completion_tokens": 800}


@pytest.mark.parametrize(
    "model",
    [
        *("qwq-plus", "qwen3.7-max-preview", "qwen3.7-max-2026-05-17", "qwen3.8-2.4t-a95b"),
        *("deepseek-r1", "kimi-k2.7-code", "kimi/kimi-k3.1-pro", "ZHIPU/GLM-5.3"),
    ],
)
def test_a_model_that_cannot_stop_thinking_is_not_told_to(model):
    assert body_for(route_of("openai", model, DASHSCOPE))["enable_thinking"] is True


@pytest.mark.parametrize(("kind", "model"), [("glm", "glm-5.3-flashx"), ("qwen", "glm-5.3")])
def test_any_glm_that_cannot_stop_thinking_is_asked_for_low_effort(kind, model):
    body = body_for(route_of(kind, model))

    assert body["reasoning_effort"] == "low" and dialect_of(kind).rejection(body) is None


@pytest.mark.parametrize(
    ("model", "options"), [("qwen3.8-27b", {}), ("qwen3.8-max", {"max_tokens_field": "max_tokens"})]
)
def test_an_effort_gives_way_where_only_a_budget_bounds_the_bill(model, options):
    route = route_of("openai", model, DASHSCOPE, extra_body={"reasoning_effort": "low"}, **options)

    body = body_for(route)

    assert body["enable_thinking"] and body["thinking_budget"] == 4096
    assert dialect_of("qwen").rejection(body) is None


@pytest.mark.parametrize(("given", "budget"), [(None, 4096), ("50000", 50_000)])
def test_a_thinking_budget_that_is_no_number_is_still_held(given, budget):
    route = route_of("qwen", "qwen-plus", extra_body={"thinking_budget": given})

    assert int(body_for(route, thinking=True)["thinking_budget"]) == budget
    assert route.output_cap(800, True) == 810 + budget


@pytest.mark.parametrize("model", ["qwen3.8-max", DOUBAO])
def test_a_built_in_price_is_not_lent_to_a_route_whose_cap_would_not_bind(model):
    own = DASHSCOPE if model.startswith("qwen") else ARK
    providers = {
        "gateway": ProviderConfig(kind="openai", **GATEWAY),
        "own": ProviderConfig(kind="openai", **own),
    }

    assert resolve_route(f"own/{model}", providers, "CNY")
    with pytest.raises(errors.ConfigError, match="does not bound"):
        resolve_route(f"gateway/{model}", providers, "CNY")


@pytest.mark.parametrize(
    ("kind", "model", "tool_count", "fits"),
    [
        ("qwen", "qwen-plus", 1, True),
        ("qwen", "qwen4-max", 2, False),
        ("qwen", "deepseek-v3.2", 2, True),
        ("doubao", "doubao-1-5-pro-32k-250115", 1, False),
    ],
)
def test_where_a_tool_can_be_required(kind, model, tool_count, fits):
    profile = route_of(kind, model).profile

    why = limits.why_tool_choice_is_refused(profile, False, "required", tool_count)

    assert (why is None) == fits


def test_qwen_is_not_sent_a_budget_beside_an_effort():
    body = body_for(route_of("qwen", "qwen3.8-max", extra_body={"reasoning_effort": "low"}))

    assert body["enable_thinking"] and dialect_of("qwen").rejection(body) is None


@pytest.mark.parametrize(("kind", "model"), MODELS)
@pytest.mark.parametrize("thinking", [False, True])
def test_a_request_is_either_fitted_or_refused_here(kind, model, thinking):
    route, server, sent = route_of(kind, model), dialect_of(kind), 0
    for choice in (None, "none", "required", "clock"):
        for tools in (TOOLS, TOOLS[:1]):
            thinks = route.thinks(thinking)
            if limits.why_tool_choice_is_refused(route.profile, thinks, choice, len(tools)):
                continue
            body = body_for(
                route,
                thinking=thinking,
                temperature=2,
                top_p=0.001,
                tools=tools,
                tool_choice=choice,
            )
            assert server.rejection(body) is None, (choice, tools)
            sent += 1
    assert sent >= 4


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("glm", {"stop": list("abcde")}),
        ("glm", {"top_p": 0.001}),
        ("glm", {"temperature": 0.333}),
        ("glm", {"tools": TOOLS}),
        ("deepseek", {"stop": ["停" * 171]}),
        ("qwen", {"temperature": 2}),
        ("qwen", {"model": "qwen-plus", "tool_choice": "required"}),
        ("qwen", {"response_format": {"type": "json_object"}}),
        ("qwen", {"model": "qwen3.7-max-preview", "enable_thinking": False}),
        ("kimi", {"temperature": 0}),
        ("doubao", {"max_tokens": 1, "max_completion_tokens": 1}),
    ],
)
def test_the_simulator_refuses_what_the_vendor_does(kind, fields):
    assert dialect_of(kind).rejection({"model": "m", "messages": MESSAGES, **fields}).status == 400


def test_simulated_kimi_wants_a_tool_turns_reasoning_and_gets_it():
    call = {"id": "1", "function": {"name": "now", "arguments": "{}"}}
    turns = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "noon"},
    ]
    body = request_body(route_of("kimi", "kimi-k3"), ChatParameters(turns, 800, tools=TOOLS))

    assert dialect_of("kimi").rejection(body) is None
    assert "reasoning_content" in str(dialect_of("kimi").rejection(body | {"messages": turns}).body)


def test_glm_gets_the_nearest_sampling_values():
    body = body_for(route_of("glm", "glm-5.2"), temperature=0.333, top_p=0.004)

    assert (body["temperature"], body["top_p"]) == (0.33, 0.01)


def test_a_named_tool_is_the_only_one_offered_where_it_cannot_be_named():
    body = body_for(route_of("kimi", "kimi-k3"), tools=TOOLS, tool_choice="dice")

    assert [tool["function"]["name"] for tool in body["tools"]] == ["dice"]
    assert body["tool_choice"] == "required"


def test_stop_sequences_that_could_never_fire_make_room():
    stop = ["a", "b", "a", "bb", "c", "d"]

    assert body_for(route_of("glm", "glm-5.2"), stop=stop)["stop"] == list("abcd")
    assert body_for(route_of("openai", "m", GATEWAY), stop=stop)["stop"] == stop


@pytest.mark.parametrize(
    ("kind", "model", "provider", "stop", "why"),
    [
        ("openai", "m", {}, list("abcde"), "it takes at most 4 stop sequences"),
        ("openai", "m", GATEWAY, list("abcde"), None),
        ("openai", DOUBAO, ARK, ["a"], None),
        ("doubao", DOUBAO, {}, ["a"], "it takes no stop sequences"),
        ("deepseek", "m", {}, ["停" * 171], "it takes no stop sequence over 512 bytes"),
        ("kimi", "kimi-k3", {}, ["停" * 11], "it takes no stop sequence over 32 bytes"),
    ],
)
def test_limits_on_stop_sequences(kind, model, provider, stop, why):
    assert limits.why_stop_is_refused(route_of(kind, model, provider).profile, stop) == why


async def test_a_route_that_is_left_out_says_why_once(calls, caplog):
    serve(calls, "glm", "glm-5.2", routes=["p/glm-5.2", "other/flat"], stop=list("abcde"))

    plans = [await calls.plan(), await calls.plan()]

    why = "it takes at most 4 stop sequences"
    assert (plans[1].routes, plans[1].routes_left_out) == (["other/flat"], {"p/glm-5.2": why})
    assert caplog.text.count(why) == 1
    with pytest.raises(errors.InvalidInput, match=f"p/glm-5.2: {why}"):
        await calls.plan(model="p/glm-5.2")


async def test_what_is_added_to_tools_is_held(calls, simulator):
    serve(calls, "glm", "glm-5.2")
    plan = await calls.plan(tools=[{"name": f"tool_{n:059}"} for n in range(40)])

    await calls.attempt(plan)

    (row,) = await calls.rows(plan)
    sent = json.dumps(simulator.requests[0].body["tools"], separators=(",", ":"))
    assert row.hold_tokens - 800 > len(sent)


@pytest.mark.parametrize(
    ("kind", "model", "takes_it"),
    [
        ("glm", "glm-5.3-flash", True),
        ("deepseek", "deepseek-flash", True),
        ("glm", "glm-5.2", False),
    ],
)
async def test_an_image_is_held_at_its_dearest_or_its_route_is_left_out(
    calls, kind, model, takes_it
):
    look = '{{text}} {{media url="data:image/png;base64,AAAA"}}'
    serve(calls, kind, model, prompt=look, routes=[f"p/{model}", "other/flat"])
    plan = await calls.plan()

    if takes_it:
        answer = await calls.attempt(plan)
        (row,) = await calls.rows(plan)
        assert answer.model == model and 1024 < row.input_tokens < row.hold_tokens - 800
    else:
        assert "no images" in plan.routes_left_out[f"p/{model}"]


@pytest.mark.parametrize(("kind", "model"), MODELS[:4])
async def test_a_new_kinds_ledger_equals_its_bill(calls, simulator, kind, model):
    serve(calls, kind, model, prompt="Be brief. " * 60 + "{{text}}", thinking=True)
    simulator.always(Reply("Paris", reasoning_tokens=4000), kind)

    answers = [await calls.attempt(await calls.plan(stream=stream)) for stream in (False, True)]

    assert from_nanos(sum(answer.cost_nanos for answer in answers)) == simulator.bill
    assert answers[1].text == "Paris" and answers[1].cached_input_tokens > 0
    assert answers[1].output_tokens > 4000
