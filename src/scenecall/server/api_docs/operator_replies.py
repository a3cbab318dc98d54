"""What the operators' routes answer."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

from scenecall.ledger.cache_health import Collapse
from scenecall.ledger.tokens import Role
from scenecall.providers.balance import Balance


class Health(BaseModel):
    status: Literal["ok"]


class Recorded(BaseModel):
    recorded: str = Field(description="The change, as `scenecall actions` shows it.")


class RecordedWithNotes(Recorded):
    notes: list[str] = Field(description="What else follows from the change.")


class GoldenCase(Recorded):
    scene: str
    case: dict[str, Any] = Field(description="A line for the golden set, without its `expect`.")
    notes: list[str] = Field(description="What the case leaves out.")


class CreatedToken(Recorded):
    token: str


class Token(BaseModel):
    name: str
    role: Role
    tenant: str | None
    scenes: list[str] | None = Field(description="Null for all of them.")
    expires_at: datetime | None
    created_at: datetime
    created_by: str
    revoked_at: datetime | None
    state: Literal["active", "expired", "revoked"]


class AlertTest(Recorded):
    delivered: bool
    format: str
    signed: bool
    reply: str


class Balances(BaseModel):
    balances: list[Balance] = Field(description="One for each key.")


class BudgetStatus(BaseModel):
    day: date
    timezone: str
    currency: str
    cap: Decimal
    cap_changed: bool = Field(description="An operator has set today's cap.")
    critical_ceiling: Decimal | None
    spent: Decimal
    held: Decimal = Field(description="For requests in flight.")
    left: Decimal
    estimated: Decimal = Field(description="The part of `spent` whose bill is unknown.")
    critical: Decimal = Field(description="The part of `spent` that went on critical scenes.")
    rejections: int


class TenantCap(BaseModel):
    tenant: str
    period: Literal["daily", "monthly"]
    cap: Decimal
    spent: Decimal


class BreakerStatus(BaseModel):
    breaker: Literal["closed", "half-open", "open"]
    failures: int
    open_until: datetime | None
    reason: str | None


class ModelStatus(BreakerStatus):
    model: str
    learned_limit: int | None = Field(description="Requests at once, as learned from 429s.")
    in_flight: int
    waiting: int


class KeyStatus(BreakerStatus):
    key: str = Field(description="The variable that holds it.")


class ProviderStatus(BreakerStatus):
    provider: str
    filed: list[str]
    not_filed: list[str]
    in_flight: int
    waiting: int
    models: list[ModelStatus]
    keys: list[KeyStatus]


class ChangedScene(BaseModel):
    kind: Literal["pin", "canary"]
    scene: str
    prompt: str
    version: str | None
    variant: str | None
    replaced: str | None = Field(None, description="Of a pin: what the config named at the time.")
    percent: float | None = Field(None, description="Of a canary.")
    operator: str
    reason: str
    changed_at: datetime
    state: Literal["ok", "warning", "failed"]
    text: str


class UndeliveredAlert(BaseModel):
    id: str
    event: str
    text: str
    at: datetime
    tries: int
    problem: str


class UndeliveredAlerts(BaseModel):
    retrying: int
    given_up: int
    latest: list[UndeliveredAlert]


class OperatorStatus(BaseModel):
    """What `scenecall status --json` prints."""

    budget: BudgetStatus
    tenant_caps: list[TenantCap] = Field(description="Those that an operator has set.")
    providers: list[ProviderStatus]
    paused: dict[str, str] = Field(description="The reason, by scene.")
    changed_scenes: list[ChangedScene]
    cache_collapses: list[Collapse]
    undelivered_alerts: UndeliveredAlerts
