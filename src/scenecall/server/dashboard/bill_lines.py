"""An attempt's cost as a sum that a reader can check: tokens times rates."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Line:
    label: str
    tokens: int
    rate: Decimal
    """For a million tokens."""

    @property
    def amount(self) -> Decimal:
        return (self.tokens * self.rate).scaleb(-6)


@dataclass(frozen=True)
class Bill:
    band: str
    lines: list[Line]


def bill_of(attempt: Mapping[str, Any]) -> Bill | None:
    """Return what the provider reported, or else the worst case that the attempt counts for."""
    is_held = attempt["cost_estimated"] or attempt["outcome"] == "pending"
    basis = attempt["hold_basis"] if is_held else attempt
    if not basis or basis["rate_input"] is None:
        return None
    cached, written = basis["cached_input_tokens"], basis["cache_write_tokens"] or 0
    kinds = [
        ("Input", basis["input_tokens"] - cached - written, basis["rate_input"]),
        ("Cached input", cached, basis["rate_cached_input"]),
        ("Cache writes", written, basis.get("rate_cache_write")),
        ("Output", basis["output_tokens"], basis["rate_output"]),
    ]
    lines = [Line(label, tokens, Decimal(rate)) for label, tokens, rate in kinds if rate]
    return Bill(basis["rate_band"], lines)
