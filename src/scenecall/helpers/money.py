"""Money is a whole number of nanos (1e-9 of the currency) or a Decimal, never a float."""

import math
from decimal import Decimal

MAX_AMOUNT = 1_000_000_000
"""The largest budget. In nanos, it still fits a 64-bit column."""


def to_nanos(amount: Decimal) -> int:
    """Convert an amount to nanos. Round down, so that a cap never grows."""
    return math.floor(amount.scaleb(9))


def from_nanos(nanos: int) -> Decimal:
    return Decimal(format_amount(Decimal(nanos).scaleb(-9)))


def format_amount(amount: Decimal) -> str:
    """Return an amount as text, with no exponent and no trailing zeros."""
    return f"{amount.normalize():f}"


def format_nanos(nanos: int, currency: str = "") -> str:
    return f"{format_amount(from_nanos(nanos))} {currency}".rstrip()
