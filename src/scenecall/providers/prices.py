"""What tokens cost: by cache hit, by time of day and by length of input."""

import functools
import itertools
import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from importlib import resources
from typing import Annotated, Literal, Self

from pydantic import Field

from scenecall.helpers.money import format_amount
from scenecall.helpers.yamltext import Document, Section
from scenecall.providers.usage import Usage

_BEIJING = timezone(timedelta(hours=8))
_PEAK_HOURS = {9, 10, 11, 14, 15, 16, 17}

USUAL_MARKUP = Decimal("1.25")
"""OpenAI and Qwen bill a write to the cache at this multiple of the input's price."""

PerMillion = Annotated[Decimal, Field(ge=0, le=1_000_000)]


@dataclass(frozen=True)
class Rates:
    """The prices, per million tokens, that apply to one request."""

    input: Decimal
    cached_input: Decimal
    output: Decimal
    band: str
    cache_write: Decimal

    def nanos(self, usage: Usage) -> int:
        return math.ceil((self._input_cost(usage) + usage.output_tokens * self.output) * 1000)

    def miss_nanos(self, usage: Usage) -> int:
        """Return what cache misses cost, above the price of hits."""
        above = self._input_cost(usage) - usage.input_tokens * self.cached_input
        return max(0, math.ceil(above * 1000))

    def columns(self, usage: Usage) -> dict[str, int | str]:
        """Return the tokens and the rates as the ledger stores them: enough to compute the cost."""
        rates = {"input": self.input, "cached_input": self.cached_input, "output": self.output}
        if usage.cache_write_tokens:
            rates["cache_write"] = self.cache_write
        as_text = {f"rate_{name}": format_amount(rate) for name, rate in rates.items()}
        return {**vars(usage), **as_text, "rate_band": self.band}

    def _input_cost(self, usage: Usage) -> Decimal:
        plain = usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens
        return (
            plain * self.input
            + usage.cached_input_tokens * self.cached_input
            + usage.cache_write_tokens * self.cache_write
        )


class _FlatPrice(Section):
    input: PerMillion
    """The price of input that is not in the provider's cache."""
    cached_input: PerMillion | None = None
    """The price of input that is in the cache. Default: the same as `input`."""
    cache_write: PerMillion | None = None
    """The price of input that is written to the cache. Default: 1.25 times `input`, or the same
    as `input` for Kimi."""
    output: PerMillion = Decimal(0)
    """The price of output. Only an embedding model's price may leave this out."""
    thinking_output: PerMillion | None = None
    """The price of all the output of a request that reasons. Default: the same as `output`."""

    def with_cache_write(self, markup: Decimal) -> Self:
        """Return this price, with one for cache writes if it has none."""
        if self.cache_write is not None:
            return self
        return self.model_copy(update={"cache_write": self.input * markup})


class Tier(_FlatPrice):
    """These prices apply to the whole request, once its input is long enough."""

    from_input_tokens: int = Field(gt=0)
    """The length of input from which these prices apply."""
    output: PerMillion
    """The price of output."""


class Price(_FlatPrice):
    tiers: tuple[Tier, ...] = ()
    """Other prices for long inputs."""
    off_peak: Literal["deepseek"] | None = None
    """`deepseek` halves all prices outside DeepSeek's peak hours."""

    @property
    def has_output(self) -> bool:
        return "output" in self.model_fields_set

    def with_cache_write(self, markup: Decimal) -> Self:
        tiers = tuple(tier.with_cache_write(markup) for tier in self.tiers)
        return super().with_cache_write(markup).model_copy(update={"tiers": tiers})

    def rates(self, at: datetime, input_tokens: int, thought: bool = False) -> Rates:
        reached = [tier for tier in self.tiers if input_tokens >= tier.from_input_tokens]
        price = max(reached, key=lambda tier: tier.from_input_tokens) if reached else self
        cached = price.input if price.cached_input is None else price.cached_input
        write = price.input * USUAL_MARKUP if price.cache_write is None else price.cache_write
        output = price.output
        if thought and price.thinking_output is not None:
            output = price.thinking_output
        if self.off_peak is None:
            return Rates(price.input, cached, output, "flat", write)
        if is_deepseek_peak(at):
            return Rates(price.input, cached, output, "peak", write)
        return Rates(price.input / 2, cached / 2, output / 2, "off_peak", write / 2)

    def worst_case(
        self, input_tokens: int, output_tokens: int, start: datetime, seconds: float
    ) -> int:
        """Return the most that a request can cost in nanos, at its start's price or its end's."""
        rates, usage = self.dearest_bill(input_tokens, output_tokens, start, seconds)
        return rates.nanos(usage)

    def dearest_bill(
        self, input_tokens: int, output_tokens: int, start: datetime, seconds: float
    ) -> tuple[Rates, Usage]:
        """Return the rates and the usage of a request's worst case."""
        lengths = [0, *(t.from_input_tokens for t in self.tiers)]
        prices = (self, *self.tiers)
        usages = [Usage(input_tokens, cached, output_tokens) for cached in (0, input_tokens)]
        if any(price.cache_write is not None for price in prices):
            usages.append(Usage(input_tokens, 0, output_tokens, cache_write_tokens=input_tokens))
        modes = {False, any(price.thinking_output is not None for price in prices)}
        moments = [start, start + timedelta(seconds=seconds)] if self.off_peak else [start]
        possible = (
            self.rates(moment, length, thought)
            for moment in moments
            for length in lengths
            for thought in modes
            if length <= input_tokens
        )
        return max(itertools.product(possible, usages), key=lambda bill: bill[0].nanos(bill[1]))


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
    kind: str
    """Whose prices they are."""
    prices: dict[str, Price]
    always_thinks: bool = False
    image_tokens: int = 0
    batch_size: int | None = None


class PriceTable(Section):
    as_of: str
    models: dict[str, KnownModel]
    retired: frozenset[str]


@functools.cache
def price_table() -> PriceTable:
    text = resources.files("scenecall.providers").joinpath("models.yaml").read_text("utf-8")
    return Document.parse(text, "models.yaml").validate(PriceTable)
