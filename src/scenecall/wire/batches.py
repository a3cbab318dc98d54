"""A batch and its lines."""

from dataclasses import dataclass
from typing import Annotated, Any

from scenecall.wire.requests import SentCall


@dataclass(frozen=True)
class BatchTotals:
    """The lines that have ended since the batch was started, for the Temporal UI."""

    answered: int = 0
    failed: int = 0
    cost_nanos: int = 0
    currency: str = ""
    cost_estimated: bool = False


@dataclass(frozen=True)
class BatchRequest:
    batch_id: str
    concurrency: int
    off_peak: bool = False
    totals: BatchTotals = BatchTotals()


SentBatch = Annotated[dict[str, Any], BatchRequest]


@dataclass(frozen=True)
class BatchLine:
    number: int
    request: SentCall


@dataclass(frozen=True)
class BatchPage:
    lines: list[BatchLine]
    opens_at: float = 0
    """Unix time, as is the next. Between the two, lines may be started."""
    closes_at: float | None = None


@dataclass(frozen=True)
class BatchOutcome:
    batch_id: str
    number: int
    call_id: str | None
    error: str | None = None
    message: str | None = None
