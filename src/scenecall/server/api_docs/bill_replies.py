"""What the route that takes a bill answers."""

from datetime import date, datetime
from decimal import Decimal

from pydantic import BaseModel, Field

from scenecall.operations.bills.findings import Finding


class BilledUse(BaseModel):
    """A count is null if the bill does not give it."""

    requests: int | None
    input_cache_hit_tokens: int | None
    input_cache_miss_tokens: int | None
    output_tokens: int | None
    cost: Decimal
    keys: dict[str, Decimal] = Field(description="The cost, by the key's name.")


class RecordedUse(BaseModel):
    requests: int
    estimated_requests: int
    input_cache_hit_tokens: int
    input_cache_miss_tokens: int
    output_tokens: int
    cost: Decimal
    exact_cost: Decimal = Field(description="Without the estimates.")


class BillLine(BaseModel):
    day: date
    start: datetime
    end: datetime
    model: str | None
    finished: bool
    explained: bool
    can_apply: bool
    findings: list[Finding]
    bill: BilledUse
    ledger: RecordedUse
    difference: Decimal = Field(description="The bill's cost, less the ledger's.")


class AppliedBill(BaseModel):
    attempts: int
    amount: Decimal
    recorded: str | None


class BillReport(BaseModel):
    """What `scenecall reconcile --json` prints."""

    provider: str
    currency: str
    start: datetime
    end: datetime
    explained: bool
    bill: Decimal
    ledger: Decimal
    lines: list[BillLine]
    applied: AppliedBill | None
