"""Run a template, and split its output into turns.

The helpers that shape messages leave a mark that holds a fresh random number, and the output is
split on that alone. No value can hold it, so no value can start a message or add a media part.
"""

import secrets
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from dotpromptz_handlebars import _render as engine
from dotpromptz_handlebars._types import Node

from scenecall.content.module_copies import copy_module
from scenecall.content.work_limits import OverLimit, checkpoint
from scenecall.prompts.dotprompt.helpers import VALUE_HELPERS, EngineHelper
from scenecall.prompts.model import Values

MAX_RENDERED_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class Media:
    url: Any
    content_type: Any = None


@dataclass(frozen=True)
class SectionMark:
    name: str


@dataclass
class Turn:
    role: str
    parts: list[str | Media | SectionMark] = field(default_factory=list)


@dataclass(frozen=True)
class Turns:
    before_history: list[Turn]
    after_history: list[Turn]


_HISTORY = object()
_characters = ContextVar("characters", default=0)
"""How much of the current rendering has been made."""


def _within_limits(render: Any) -> Any:
    """Wrap one of the engine's functions, which has no limits of its own, to count its text."""

    def counted(*args: Any, **kwargs: Any) -> str:
        checkpoint()
        before = _characters.get()
        text: str = render(*args, **kwargs)
        if before + len(text) > MAX_RENDERED_CHARACTERS:
            raise OverLimit(f"makes over {MAX_RENDERED_CHARACTERS:,} characters, the limit")
        _characters.set(before + len(text))
        return text

    return counted


_engine = copy_module(engine)
_engine |= {name: _within_limits(_engine[name]) for name in ("_render", "_render_one")}


def render_turns(
    nodes: list[Node],
    partials: Mapping[str, list[Node]],
    helpers: Mapping[str, EngineHelper],
    values: Values,
    context: Values,
) -> Turns:
    fence = f"<{secrets.token_hex(16)}>"
    marks: list[Any] = []

    def mark(thing: Any) -> str:
        marks.append(thing)
        return f"{fence}{len(marks) - 1}{fence}"

    structural: dict[str, EngineHelper] = {
        "role": lambda args, _: mark(Turn(args[0])),
        "history": lambda *_: mark(_HISTORY),
        "section": lambda args, _: mark(SectionMark(args[0])),
        "media": lambda _, tag: mark(Media(tag.hash["url"], tag.hash.get("contentType"))),
    }
    _characters.set(0)
    output = _engine["render_program"](
        nodes,
        values,
        # The engine keeps these two for itself, and would run the second as a template.
        data={key: value for key, value in context.items() if key not in ("root", "partial-block")},
        helpers={**helpers, **VALUE_HELPERS, **structural},
        partials=dict(partials),
        escape_html=False,
        strict=False,
    )
    pieces = output.split(fence)
    return _gather([marks[int(piece)] if n % 2 else piece for n, piece in enumerate(pieces)])


def _gather(pieces: list[Any]) -> Turns:
    turns, history_at = [Turn("user")], None
    for piece in pieces:
        checkpoint()
        if isinstance(piece, Turn):
            turns.append(piece)
        elif piece is _HISTORY:
            history_at = history_at or len(turns)
            turns.append(Turn("model"))  # As Dotprompt has it.
        elif not isinstance(piece, str) or piece.strip():
            turns[-1].parts.append(piece)
    if history_at is None:
        turns = [turn for turn in turns if turn.parts]
        history_at = len(turns) - (bool(turns) and turns[-1].role == "user")
    before, after = turns[:history_at], turns[history_at:]
    return Turns([turn for turn in before if turn.parts], [turn for turn in after if turn.parts])
