"""What the pages read from their addresses."""

from datetime import date, datetime, time
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Query
from pydantic import BeforeValidator, Field

from scenecall.operations.ledger_view import LedgerView

_Plausible = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 1, 1))]
Day = Annotated[_Plausible | None, BeforeValidator(lambda text: text or None)]  # A blank field.
Text = Annotated[str, Query(max_length=300)]


def midnight_of(ledger: LedgerView, day: date) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(ledger.config.budget.timezone))
