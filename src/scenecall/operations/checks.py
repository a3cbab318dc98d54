"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal

State = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    detail: str
    route: str | None = None
    """Set on what `--live` finds out about one route."""
