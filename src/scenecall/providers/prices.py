"""What tokens cost: by cache hit, by time of day and by length of input."""

import functools
import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from importlib import resources
from typing import Annotated, Literal

from pydantic import Field

from scenecall.helpers.yamltext import Document, Section
from scenecall.providers.usage import Usage

_BEIJING = timezone(timedelta(hours=8))
_PEAK_HOURS = {9, 10, 11, 14, 15, 16, 17}

PerMillion = Annotated[Decimal, Field(ge=0, le=1_000_000)]


@dataclass(frozen=True)
class Rates:
    """The prices, per million tokens, that apply to one request."""

    input: Decimal
    cached_input: Decimal
    output: Decimal
    band: str

    def nanos(self, usage: Usage) -> int:
        per_million = (
            (usage.input_tokens - usage.cached_input_tokens) * self.input
            + usage.cached_input_tokens * self.cached_input
            + usage.output_tokens * self.output
        )
        return math.ceil(per_million * 1000)

    def miss_nanos(self, usage: Usage) -> int:
        """Return what cache misses cost, above the price of hits."""
        missed = usage.input_tokens - usage.cached_input_tokens
        return max(0, math.ceil(missed * (self.input - self.cached_input) * 1000))


class _FlatPrice(Section):
    input: PerMillion
    cached_input: PerMillion | None = None
    output: PerMillion


class Tier(_FlatPrice):
    """Prices for the whole request, once its input is this long."""

    from_input_tokens: int = Field(gt=0)


class Price(_FlatPrice):
    tiers: tuple[Tier, ...] = ()
    off_peak: Literal["deepseek"] | None = None

    def rates(self, at: datetime, input_tokens: int) -> Rates:
        reached = [tier for tier in self.tiers if input_tokens >= tier.from_input_tokens]
        price = max(reached, key=lambda tier: tier.from_input_tokens) if reached else self
        cached = price.input if price.cached_input is None else price.cached_input
        if self.off_peak is None:
            return Rates(price.input, cached, price.output, "flat")
        if is_deepseek_peak(at):
            return Rates(price.input, cached, price.output, "peak")
        return Rates(price.input / 2, cached / 2, price.output / 2, "off_peak")

    def worst_case(
        self, input_tokens: int, output_tokens: int, start: datetime, seconds: float
    ) -> int:
        """Return the most that a request can cost in nanos, at its start's price or its end's."""
        lengths = [0, *(t.from_input_tokens for t in self.tiers)]
        return max(
            self.rates(moment, length).nanos(Usage(input_tokens, cached, output_tokens))
            for moment in (start, start + timedelta(seconds=seconds))
            for length in lengths
            for cached in (0, input_tokens)
            if length <= input_tokens
        )


def is_deepseek_peak(at: datetime) -> bool:
    local = at.astimezone(_BEIJING)
    return (
        local.weekday() < 5
        and local.hour in _PEAK_HOURS
        and local.date() not in chinese_holidays(local.year)
    )


def next_off_peak(now: datetime) -> tuple[datetime, datetime]:
    """Return when DeepSeek's half price next starts, which may be now, and when it ends."""
    hour = now.replace(minute=0, second=0, microsecond=0)
    while is_deepseek_peak(hour):
        hour += timedelta(hours=1)
    start = max(now, hour)
    while not is_deepseek_peak(hour):
        hour += timedelta(hours=1)
    return start, hour


@functools.cache
def chinese_holidays(year: int) -> frozenset[date]:
    import holidays  # Slow to import, and a client never needs it.

    return frozenset(holidays.country_holidays("CN", years=year))


class KnownModel(Section):
    prices: dict[str, Price]
    always_thinks: bool = False
    image_tokens: int = 0


class PriceTable(Section):
    as_of: str
    models: dict[str, KnownModel]
    retired: frozenset[str]


@functools.cache
def price_table() -> PriceTable:
    text = resources.files("scenecall.providers").joinpath("models.yaml").read_text("utf-8")
    return Document.parse(text, "models.yaml").validate(PriceTable)
