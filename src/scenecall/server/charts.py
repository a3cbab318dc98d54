"""The geometry of the dashboard's charts, as percentages. Templates draw them as SVG."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from scenecall.operations.ledger_view import Record

MAX_COLUMNS = 366


@dataclass(frozen=True)
class Column:
    label: str
    nanos: int
    estimated_nanos: int = 0


@dataclass(frozen=True)
class Span:
    start: float
    width: float


def share(part: float, whole: float) -> float:
    return round(min(100.0, 100 * float(part) / float(whole)), 2) if whole else 0.0


def columns_by_day(days: Sequence[Record], first: date, last: date) -> tuple[list[Column], int]:
    """Return a range's columns, and the days in each: one, unless the range is over a year."""
    length = (last - first).days + 1
    step = math.ceil(length / MAX_COLUMNS)
    spent, estimated = Counter[int](), Counter[int]()
    for day in days:
        index = (day["day"] - first).days // step
        spent[index] += day["cost_nanos"]
        estimated[index] += day["estimated_nanos"]
    starts = (first + timedelta(days=n) for n in range(0, length, step))
    label = "%m-%d" if step == 1 else "%y-%m-%d"
    return [Column(f"{d:{label}}", spent[n], estimated[n]) for n, d in enumerate(starts)], step


def timeline(attempts: Sequence[Record]) -> tuple[list[Span], float]:
    """Return each attempt's span on the call's timeline, and the timeline's length in seconds."""
    if not attempts:
        return [], 0
    origin = attempts[0]["started_at"]
    starts = [(row["started_at"] - origin).total_seconds() for row in attempts]
    lengths = [timedelta(milliseconds=row["latency_ms"] or 0).total_seconds() for row in attempts]
    pairs = list(zip(starts, lengths, strict=True))
    whole = max(start + length for start, length in pairs)
    # An attempt that took no time still needs a mark, and room for it.
    return [Span(0.99 * share(s, whole), max(1, 0.99 * share(n, whole))) for s, n in pairs], whole
