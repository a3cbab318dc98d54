"""Divide the time that a bill covers into its days."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from scenecall.operations.bills.bill import Bill, Entry

_DAY = timedelta(days=1)
_FILE_TIME_STEP = timedelta(seconds=2)


@dataclass
class Period:
    """A day of the bill, or as much of one as the bill covers."""

    start: datetime
    end: datetime
    entries: list[Entry] = field(default_factory=list)
    is_over: bool = True


def periods_of(bill: Bill, now: datetime) -> list[Period]:
    """Return periods with no gaps, from the bill's first row to its last.

    The hours of today that are over make a period of their own, so that they can be applied.
    """
    known_until = min(now, bill.saved_at + _FILE_TIME_STEP) if bill.saved_at else now
    days: list[Period] = []
    for entry in sorted(bill.entries, key=lambda entry: entry.start):
        if not days:
            days.append(Period(entry.start, entry.end))
        elif entry.start >= days[-1].end and entry.start.date() != days[-1].start.date():
            days += _days_until(days[-1], entry)
        days[-1].entries.append(entry)
        days[-1].end = max(days[-1].end, entry.end)
    return [period for day in days for period in _split(day, known_until)]


def _days_until(last: Period, entry: Entry) -> Iterator[Period]:
    """Yield the days with no rows, and then the entry's. Hours with no rows join their day."""
    midnight = _midnight(entry.start)
    start = max(last.end, midnight) if entry.end - entry.start < _DAY else entry.start
    if last.end - last.start < _DAY and last.end != _midnight(last.end):
        last.end = min(start, _midnight(last.end) + _DAY)
    reached = last.end
    while reached < start:
        yield Period(reached, min(start, reached + _DAY))
        reached += _DAY
    yield Period(start, entry.end)


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def _split(day: Period, known_until: datetime) -> Iterator[Period]:
    if day.end <= known_until:
        yield day
        return
    cut = min((entry.start for entry in day.entries if entry.end > known_until), default=day.start)
    if over := [entry for entry in day.entries if entry.start < cut]:
        yield Period(day.start, cut, over)
    rest = [entry for entry in day.entries if entry.start >= cut]
    yield Period(cut if over else day.start, day.end, rest, is_over=False)
