"""A list of texts to embed, and its vectors."""

from dataclasses import dataclass

from scenecall.wire.requests import CallRequest


@dataclass(frozen=True)
class ListRequest:
    """Texts to embed, which may be more than one request to the provider takes."""

    call: CallRequest
    with_vectors: bool = False


@dataclass(frozen=True)
class Division:
    starts: list[int]
    """The index of each part's first text."""
    deadline_seconds: float


@dataclass(frozen=True)
class VectorCursor:
    call_ids: list[str]
    skipped_bytes: int = 0
    """Of the first call's vectors."""


@dataclass(frozen=True)
class VectorPage:
    base64: str
    dimensions: int
    calls_done: int
    skipped_bytes: int = 0
    """For the next cursor."""
