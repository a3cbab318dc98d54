"""A batch and its lines."""

from dataclasses import dataclass
from typing import Annotated, Any

from scenecall.wire.requests import SentCall


@dataclass(frozen=True)
class BatchRequest:
    batch_id: str
    concurrency: int
    off_peak: bool = False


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
