"""The ledger does not understate: usage wherever it is reported, and warnings about prices."""

import json
from datetime import UTC, datetime

import pytest

from scenecall.cli.project import init
from scenecall.helpers.money import from_nanos
from scenecall.project import Project
from scenecall.project.config import Config
from scenecall.project.price_warnings import price_warnings
from scenecall.providers.chat.completions import read_completion
from scenecall.providers.kinds import PROFILES
from scenecall.providers.prices import price_table
from scenecall.providers.usage import Usage, read_usage
from scenecall.simulator import billing
from scenecall.testing import Reply
from tests.calls import PRICE
from tests.deployment import run_cli
from tests.vendors import route_of, serve

NOW = datetime(2026, 12, 21, tzinfo=UTC)
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "你好"}, "finish_reason": "stop"}
SAFE = {"level": "high"}
RESELLER = {"base_url": "https://reseller.example/v1"}


def counts(prompt, completion, **more):
    total = prompt + completion
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, **more}


@pytest.mark.parametrize(
    ("kind", "body", "usage"),
    [
        # The first three have the shapes and the counts of the vendors' API references.
        (
            "qwen",
            {"usage": counts(3019, 104, prompt_tokens_details={"cached_tokens": 2048})},
            Usage(3019, 2048, 104),
        ),
        ("kimi", {"usage": counts(19, 21, cached_tokens=10)}, Usage(19, 10, 21)),
        ("kimi", {"choices": [CHOICE | {"usage": counts(19, 13)}]}, Usage(19, 0, 13)),
        (
            "doubao",
            {"usage": counts(20, 90, completion_tokens_details={"reasoning_tokens": 80})},
            Usage(20, 0, 90, 80),
        ),
        (
            "openai",
            {"usage": {}, "choices": [CHOICE | {"usage": counts(19, 13, cached_tokens=8)}]},
            Usage(19, 8, 13),
        ),
    ],
)
def test_usage_is_found_where_each_vendor_puts_it(kind, body, usage):
    data = json.dumps({"choices": [CHOICE], **body}).encode()

    reply = read_completion(PROFILES[kind], 200, {}, data)

    assert (reply.text, reply.usage) == ("你好", usage)


@pytest.mark.parametrize(
    "reported",
    [
        counts(100, 5, prompt_tokens_details={"cached_tokens": 30, "cache_write_tokens": 70}),
        counts(100, 5, prompt_tokens_details={"cached_tokens": 30, "cache_write_tokens": 100}),
        counts(100, 5, cached_tokens=30, prompt_tokens_details={"cache_creation_input_tokens": 70}),
        counts(100, 5, cache_read_input_tokens=30, cache_creation_input_tokens=70),
    ],
)
def test_writes_to_the_cache_are_part_of_the_input(reported):
    assert read_usage(PROFILES["openai"], reported) == Usage(100, 30, 5, cache_write_tokens=70)


def test_a_cache_that_is_counted_beside_the_prompt_is_added_to_it():
    reported = counts(10, 5, cache_read_input_tokens=30, cache_creation_input_tokens=70)

    assert read_usage(PROFILES["openai"], reported) == Usage(110, 30, 5, cache_write_tokens=70)


@pytest.mark.parametrize(
    ("kind", "provider", "model", "price", "per_token"),
    [
        ("openai", {}, "m", {}, 2500),
        ("openai", RESELLER, "openai/gpt-5.6", {}, 2500),
        ("openai", RESELLER, "m", {"cache_write": 4}, 4000),
        ("openai", {}, "m", {"tiers": [{"from_input_tokens": 9, "input": 4, "output": 8}]}, 5000),
        ("kimi", {}, "m", {}, 2000),
    ],
)
def test_writes_to_the_cache_are_billed_and_held(kind, provider, model, price, per_token):
    price = route_of(kind, model, provider, price=PRICE | price).price

    cost = price.rates(NOW, 100).nanos(Usage(100, 0, 0, cache_write_tokens=100))

    assert cost == price.worst_case(100, 0, NOW, 60) == 100 * per_token


async def test_a_write_with_no_price_is_recorded_at_the_usual_markup(calls, simulator):
    simulator.script(Reply(usage=counts(20, 1, prompt_tokens_details={"cache_write_tokens": 16})))
    plan = await calls.plan()

    await calls.attempt(plan)

    (row,) = await calls.rows(plan)
    assert (row.cache_write_tokens, row.rate_cache_write) == (16, "2.5")
    assert row.cost_nanos == 4 * 2000 + 16 * 2500 + 8000


@pytest.mark.parametrize(("thinking", "rate"), [(False, "8"), (True, "32")])
async def test_thinking_may_have_its_own_output_price(calls, simulator, thinking, rate):
    options = {"price": PRICE | {"thinking_output": 32}}
    serve(calls, "qwen", "qwen-plus", options=options, thinking=thinking)
    simulator.script(Reply("x" * 10_000, reasoning_tokens=10**6), kind="qwen")
    plan = await calls.plan()

    await calls.attempt(plan)

    (row,) = await calls.rows(plan)
    assert row.rate_output == rate and row.cost_nanos <= row.hold_nanos


@pytest.mark.parametrize("model", ["qwen-flash", "qwen-plus", "qwen3.7-plus"])
@pytest.mark.parametrize("tokens", [128_000, 128_001, 256_000, 256_001])
def test_qwens_tiers_start_just_past_each_round_number(model, tokens):
    rates = price_table().models[model].prices["CNY"].rates(NOW, tokens)

    cost = from_nanos(rates.nanos(Usage(tokens, 1000, 500)))

    assert cost == billing.charge(billing.LIST_PRICES, model, 1000, tokens - 1000, 500, NOW)


def test_qwen_plus_charges_more_for_thinking_in_every_tier():
    price = price_table().models["qwen-plus"].prices["CNY"]

    assert [price.rates(NOW, n, thought=True).output for n in (1, 200_000, 300_000)] == [8, 24, 64]


def warnings_for(kind, model, provider=None, **options):
    settings = {"kind": kind, **(provider or {}), "models": {model: options} if options else {}}
    config = {"budget": {"daily": 1}, "providers": {"p": settings}}
    return price_warnings(Config.model_validate(config | {"default_routes": [f"p/{model}"]}))


@pytest.mark.parametrize(
    ("kind", "model", "provider", "options", "words"),
    [
        ("openai", "deepseek-v4-pro", RESELLER, {}, "off-peak discount, but its provider"),
        ("deepseek", "deepseek-v4-pro", RESELLER, {}, "at reseller.example"),
        ("qwen", "deepseek-v4-pro", {}, {}, "Set providers.p.models.deepseek-v4-pro.price"),
        ("qwen", "qwen3.8-max", {"base_url": "https://dashscope-intl.aliyuncs.com"}, {}, "intl"),
        (
            *("deepseek", "deepseek-flash", {}, {"price": {"input": 2, "output": 8}}),
            "loses its cache price of 0.04 and its off-peak discount",
        ),
        ("glm", "glm-5.1", {}, {"price": PRICE}, "loses its prices for long inputs"),
        ("qwen", "qwen3.8-max", {}, {"extra_body": {"enable_search": True}}, "enable_search"),
        ("deepseek", "deepseek-flash", {}, {"extra_body": {"safety_check": SAFE}}, "refused"),
        ("doubao", "m", {"max_tokens_field": "max_tokens"}, {"price": PRICE}, "does not bound"),
        (
            *("openai", "m", RESELLER, {"price": PRICE, "extra_body": {"enable_thinking": True}}),
            "Set providers.p.models.m.max_tokens_field",
        ),
    ],
)
def test_a_setting_that_can_make_the_ledger_wrong_is_named(kind, model, provider, options, words):
    (warning,) = warnings_for(kind, model, provider, **options)

    assert words in warning


@pytest.mark.parametrize(
    ("kind", "model", "provider", "options"),
    [
        ("deepseek", "deepseek-flash", {"base_url": "https://api.deepseek.com/v1"}, {}),
        ("glm", "glm-5.3", {"base_url": "https://api.z.ai/api/paas/v4"}, {}),
        ("openai", "deepseek-v4-pro", RESELLER, {"price": PRICE}),
        ("deepseek", "deepseek-flash", {}, {"price": PRICE | {"off_peak": None}}),
        ("qwen", "qwen3.8-max", {}, {"extra_body": {"enable_thinking": True}}),
    ],
)
def test_a_sound_setting_gets_no_warning(kind, model, provider, options):
    assert warnings_for(kind, model, provider, **options) == []


def test_a_simulated_provider_is_not_taken_for_a_reseller(tmp_path, simulator):
    init(tmp_path)

    assert simulator.stand_in_for(Project.load(tmp_path / "scenecall.yaml")).price_warnings == []


def test_workers_and_the_check_show_a_warning_and_go_on(tmp_path, caplog):
    init(tmp_path)
    path = tmp_path / "scenecall.yaml"
    path.write_text(path.read_text("utf-8").replace("kind: deepseek", "kind: kimi"), "utf-8")

    Project.load(path).log_findings()
    checked = run_cli("prompts", "check", cwd=tmp_path)

    words = "built-in price of deepseek's own service"
    assert words in caplog.text and words in checked.stdout and checked.returncode == 0


def test_qwen_behind_a_gateway_is_told_to_choose_its_cap():
    gateway, price = {"base_url": "https://gateway.example/v1"}, {"input": 1, "output": 1}

    (warning,) = warnings_for("openai", "Qwen3-Next", gateway, price=price)

    assert "models.Qwen3-Next.max_tokens_field" in warning
    assert not warnings_for(
        "openai", "Qwen3-Next", gateway, price=price, max_tokens_field="max_tokens"
    )
