"""A provider's bill, whatever file it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Self


class Unit(StrEnum):
    """What a bill counts, by DeepSeek's names."""

    REQUESTS = "request_count"
    HIT = "input_cache_hit_tokens"
    MISS = "input_cache_miss_tokens"
    OUTPUT = "output_tokens"
    FUNCTION_CALLS = "function_call"


TOKENS = (Unit.HIT, Unit.MISS, Unit.OUTPUT)


@dataclass(frozen=True)
class Entry:
    """One row of a bill: a sum of money, or a count of one unit at a price."""

    start: datetime
    end: datetime
    model: str
    cost: Decimal
    cost_rounding: Decimal
    """How far the true cost may be from the one that was written."""
    unit: Unit | None = None
    count: int = 0
    count_rounding: int = 0
    price: Decimal = Decimal(0)
    key: str = ""


@dataclass(frozen=True)
class Bill:
    name: str
    entries: list[Entry]
    saved_at: datetime | None = None
    """The file cannot hold what was used after this."""


@dataclass
class Billed:
    """What a bill says of one model in one period."""

    is_listed: bool = False
    cost: Decimal = Decimal(0)
    cost_rounding: Decimal = Decimal(0)
    counts: Counter[Unit] = field(default_factory=Counter)
    count_rounding: int = 0
    prices: defaultdict[Unit, set[Decimal]] = field(default_factory=lambda: defaultdict(set))
    """Per million. A day has one for each band."""
    cost_by_key: dict[str, Decimal] = field(default_factory=dict)

    @classmethod
    def sum_of(cls, entries: Iterable[Entry]) -> Self:
        sums: list[Entry] = []
        counted: list[Entry] = []
        for entry in entries:
            (counted if entry.unit else sums).append(entry)
        billed = cls(is_listed=bool(sums or counted))
        # A ZIP has both. Its sums are what was charged.
        for entry in sums or counted:
            billed.cost += entry.cost
            billed.cost_rounding += entry.cost_rounding
        for entry in counted:
            assert entry.unit is not None
            billed.counts[entry.unit] += entry.count
            billed.count_rounding += entry.count_rounding
            billed.cost_by_key[entry.key] = billed.cost_by_key.get(entry.key, 0) + entry.cost
            if entry.count:
                billed.prices[entry.unit].add(entry.price.scaleb(6))
        return billed

    @property
    def has_requests(self) -> bool:
        return Unit.REQUESTS in self.counts

    @property
    def has_tokens(self) -> bool:
        return any(unit in self.counts for unit in TOKENS)
