"""Numbered pages of calls, oldest first. New calls join the last page, so the others stay put."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

from scenecall.ledger import call_lists
from scenecall.ledger.call_lists import Condition
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.flow_calls import Period

PageNumber = Annotated[int | None, Query(alias="page", ge=1)]


@dataclass(frozen=True)
class CallPage:
    calls: list[Row]
    number: int
    last: int
    skipped: int
    period: Period
    """Whatever else happened in this time belongs on this page."""

    def links(self, address: Callable[[int], str]) -> dict[str, str]:
        earlier = {"First": 1, "Earlier": self.number - 1} if self.number > 1 else {}
        later = {"Later": self.number + 1, "Last": self.last} if self.number < self.last else {}
        return {label: address(number) for label, number in (earlier | later).items()}


def read_page(tx: Transaction, which: Condition, size: int, number: int | None) -> CallPage:
    """Return a page of calls. With no number, or one past the end, it is the last."""
    last = max(1, math.ceil(call_lists.count(tx, which) / size))
    number = min(number or last, last)
    skipped = (number - 1) * size
    calls = call_lists.oldest_first(tx, which, skipped, size + 1)
    start = calls[0].created_at if skipped else None
    end = calls[size].created_at if len(calls) > size else None
    return CallPage(calls[:size], number, last, skipped, Period(start, end))
