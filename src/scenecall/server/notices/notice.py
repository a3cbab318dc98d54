"""One notice at the top of a page."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from urllib.parse import quote


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Notice:
    """A screen reader reads a notice out again whenever it changes. So it has no running counts."""

    key: str
    """The same for as long as the trouble lasts."""
    title: str
    effect: str
    """What is happening to calls."""
    since: datetime | None
    advice: str
    link: Link | None
    tone: Literal["bad", "warn"] = "bad"


def scene_controls(scene: str) -> str:
    return f"/scenes/{quote(scene, safe='')}#controls"
