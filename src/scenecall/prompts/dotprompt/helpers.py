"""The helpers that compute values. Those that shape messages are in `render`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dotpromptz_handlebars import HelperOptions

from scenecall.prompts.dotprompt.syntax import LENGTH

EngineHelper = Callable[[list[Any], HelperOptions], Any]

STRUCTURAL = {"role": 1, "history": 0, "media": 0, "section": 1}
BLOCKS = {"if": 1, "unless": 1, "each": 1, "with": 1, "ifEquals": 2, "unlessEquals": 2}
FUNCTIONS = {"json": 1, "lookup": 2, LENGTH: 1}
BUILT_IN = STRUCTURAL | BLOCKS | FUNCTIONS
"""By name, with the number of positional arguments that each takes."""


@dataclass(frozen=True)
class Helper:
    function: Callable[..., Any]
    pure: bool = False


registered: dict[str, Helper] = {}
"""Users' own helpers, from `register_helper`."""


def _json(args: list[Any], options: HelperOptions) -> str:
    indent = options.hash.get("indent")
    indent = min(indent, 10) if type(indent) is int and indent > 0 else None
    separators = (",", ": " if indent else ":")
    return json.dumps(args[0], ensure_ascii=False, indent=indent, separators=separators)


def _equal(left: Any, right: Any) -> bool:
    """Compare as JavaScript's === does, where true is not 1."""
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _lookup(args: list[Any], _: HelperOptions) -> Any:
    owner, key = args
    if isinstance(owner, Mapping):
        return owner.get(str(key))
    if key == "length":
        return _length(owner)
    if isinstance(owner, list) and str(key).isdecimal() and int(key) < len(owner):
        return owner[int(key)]
    return None


def _length(owner: Any) -> Any:
    if isinstance(owner, Mapping):
        return owner.get("length")
    if isinstance(owner, str):
        return len(owner.encode("utf-16-le", errors="surrogatepass")) // 2
    return len(owner) if isinstance(owner, list | tuple) else None


VALUE_HELPERS: dict[str, EngineHelper] = {
    "json": _json,
    "lookup": _lookup,
    LENGTH: lambda args, _: _length(args[0]),
    "ifEquals": lambda args, block: block.fn() if _equal(*args) else block.inverse(),
    "unlessEquals": lambda args, block: block.inverse() if _equal(*args) else block.fn(),
}
