"""Refuse a call whose input a mistyped placeholder would leave out.

The prompt itself still loads. Its braces may be meant as text, and only a call that gives a value
of that name shows that they are not.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from scenecall.errors import InvalidInput
from scenecall.prompts.model import Values

OPENING, CLOSING = "{｛﹛", "}｝﹜"
SINGLE_BRACES = re.compile(f"[{OPENING}]([^{OPENING}{CLOSING}\\n]{{1,200}}+)[{CLOSING}]")

ANY_INPUT = "this"


@dataclass
class LostInputs:
    messages: dict[str, str] = field(default_factory=dict)
    """By each name that only a mistyped placeholder mentions."""
    at_any_depth: bool = False

    def refuse_any_in(self, values: Values, prompt: str) -> None:
        if not self.messages:
            return
        for name in _keys(values) if self.at_any_depth else values:
            if message := self.messages.get(name):
                raise InvalidInput(f"Prompt {prompt} would leave out the input '{name}'. {message}")
        if values and (message := self.messages.get(ANY_INPUT)):
            raise InvalidInput(f"Prompt {prompt} would leave out its input. {message}")


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from value
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        yield from _keys(item)
