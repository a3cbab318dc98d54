from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecall.helpers.money import from_nanos
from scenecall.providers.kinds import PROFILES
from scenecall.providers.prices import price_table
from scenecall.providers.usage import Usage, read_usage
from scenecall.simulator import billing

MONDAY_PEAK = datetime(2026, 12, 21, 2, tzinfo=UTC)
CHAT_MODELS = sorted(name for name, m in price_table().models.items() if m.batch_size is None)


def price(model):
    return price_table().models[model].prices["CNY"]


def cost(usage, at=MONDAY_PEAK, model="deepseek-flash"):
    return from_nanos(price(model).rates(at, usage.input_tokens).nanos(usage))


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt_cache_hit_tokens": 800},
        {"prompt_tokens_details": {"cached_tokens": 800}},
        {"prompt_cache_hit_tokens": 800, "prompt_tokens_details": {"cached_tokens": 800}},
    ],
)
def test_cached_tokens_are_counted_once_in_either_field(fields):
    usage = read_usage(
        PROFILES["deepseek"], {"prompt_tokens": 1000, "completion_tokens": 0, **fields}
    )

    assert cost(usage) == Decimal("0.000432")  # 200 at 2 and 800 at 0.04, per million.


def test_more_cached_tokens_than_input_is_never_a_negative_cost():
    reported = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_cache_hit_tokens": 1200}

    assert cost(read_usage(PROFILES["deepseek"], reported)) == Decimal("0.00004")


@pytest.mark.parametrize(("total", "output"), [(110, 100), (190, 180)])
def test_reasoning_is_billed_once_wherever_it_is_counted(total, output):
    reported = {"prompt_tokens": 10, "completion_tokens": 100, "total_tokens": total}
    reported["completion_tokens_details"] = {"reasoning_tokens": 80}

    assert read_usage(PROFILES["deepseek"], reported) == Usage(10, 0, output, 80)


@pytest.mark.parametrize("count", [None, -1, "10", True, 1e300, float("nan"), [1]])
def test_a_senseless_count_leaves_the_bill_unknown(count):
    assert (
        read_usage(PROFILES["deepseek"], {"prompt_tokens": 10, "completion_tokens": count}) is None
    )


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("2026-12-21T02:00", 10),
        ("2026-12-21T12:00", 5),
        ("2026-12-26T02:00", 5),  # A Saturday.
        ("2026-10-01T02:00", 5),
        ("2026-10-10T02:00", 5),  # A make-up working Saturday.
        ("2026-12-21T00:59:59", 5),
        ("2026-12-21T01:00", 10),
        ("2026-12-21T04:00", 5),
        ("2026-12-21T09:59:59", 10),
    ],
)
def test_peak_hours(at, expected):
    assert cost(Usage(10**6, 0, 10**6), datetime.fromisoformat(at + "Z")) == expected


@given(
    st.sampled_from(CHAT_MODELS),
    st.integers(0, 365 * 24 * 60).map(lambda n: MONDAY_PEAK - timedelta(minutes=n)),
    *[st.integers(0, 40_000)] * 3,
)
def test_a_cost_equals_the_simulators_bill_and_is_within_its_hold(model, at, hit, miss, output):
    charged = cost(Usage(hit + miss, hit, output), at, model)

    assert charged == billing.charge(billing.LIST_PRICES, model, hit, miss, output, at)
    began = at - timedelta(seconds=60)
    assert charged <= from_nanos(price(model).worst_case(hit + miss + 5, output, began, 60))
