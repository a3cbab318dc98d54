"""Match users' regular expressions within a time limit.

`re` runs without a limit, and blocks every other thread while it matches. `regex` does neither.
"""

import contextlib
import functools
import importlib
import re
from dataclasses import dataclass
from typing import Any

import regex
from pydantic_core import SchemaError, SchemaValidator, core_schema

from scenecall.content import work_limits
from scenecall.helpers.text import shorten

# `regex` blocks other threads while it prepares a pattern. These two limits keep that short.
MAX_PATTERN_SIZE = 20_000
"""In characters, with repeats written out, which is how `regex` compiles them."""
MAX_SPELLED_CHARACTERS = 500
"""In any one alternative. Preparing to search for fixed text takes cubic time."""

_GROUP_SIZE = 10
_FIRST_TRY_SECONDS = 0.05
_MAX_LINEAR_STEPS = 5_000_000
"""The linear engine also blocks other threads, so it takes only what it will finish at once."""

_re_parser = importlib.import_module("re._parser")
_TOKEN = re.compile(r"\\[pPN]\{[\w =^&.-]*+\}|\\.|\[\^?\]?|\(\?<(?![=!])|\{\d*+,?\d*+\}|.", re.S)

# As `re` reads them. Its \w also takes numbers such as ① and ², and its \s four separators.
_IN_A_CLASS = {r"\w": r"\w\p{No}", r"\s": r"\x1c-\x1f\s"}
_OUTSIDE_A_CLASS = {
    r"\w": r"[\w\p{No}]",
    r"\W": r"[^\w\p{No}]",
    r"\s": r"[\s\x1c-\x1f]",
    r"\S": r"[^\s\x1c-\x1f]",
}


@dataclass(frozen=True)
class _Pattern:
    compiled: regex.Pattern[str]
    largest_size: int
    """With optional repeats written out too."""


def search(pattern: str, text: str) -> bool:
    """Return whether the pattern is found in the text. Raise OverLimit if that takes too long."""
    work_limits.checkpoint()
    known = compile_pattern(pattern)
    with contextlib.suppress(TimeoutError):
        return bool(known.compiled.search(text, timeout=_FIRST_TRY_SECONDS, concurrent=True))
    if known.largest_size * len(text) <= _MAX_LINEAR_STEPS and (linear := _linear(pattern)):
        return linear.isinstance_python(text)
    seconds = min(work_limits.seconds_left(), work_limits.seconds_for(len(text)))
    try:
        return bool(known.compiled.search(text, timeout=seconds, concurrent=True))
    except TimeoutError:
        message = f"took too long, in matching the pattern '{shorten(pattern, 80)}'"
        raise work_limits.OverLimit(message) from None


@functools.lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> _Pattern:
    """Compile a pattern in Python's syntax, or with `\\p{…}`. Raise ValueError for a bad one."""
    too_large = f"with its repeats written out, it is over {MAX_PATTERN_SIZE:,} characters"
    if len(pattern) > MAX_PATTERN_SIZE:
        raise ValueError(too_large)
    try:
        tokens = _TOKEN.findall(pattern)
        tree = _re_parser.parse("".join(map(_for_re, tokens)))
        if _size(tree, optional_repeats=False) > MAX_PATTERN_SIZE:
            raise ValueError(too_large)
        if _spelled_characters(tree) > MAX_SPELLED_CHARACTERS:
            raise ValueError(f"it spells out over {MAX_SPELLED_CHARACTERS} characters in a row")
        compiled = regex.compile(_for_regex(tokens), regex.VERSION0, cache_pattern=False)
        return _Pattern(compiled, _size(tree, optional_repeats=True))
    except (re.error, regex.error, OverflowError) as error:
        raise ValueError(getattr(error, "msg", str(error))) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_well_formed(pattern: str) -> bool:
    """Return whether the pattern can be parsed, whatever its size."""
    for spelling in (pattern, "".join(map(_for_re, _TOKEN.findall(pattern)))):
        with contextlib.suppress(re.error, OverflowError, RecursionError):
            _re_parser.parse(spelling)
            return True
    return False


@functools.lru_cache(maxsize=32)
def _linear(pattern: str) -> SchemaValidator | None:
    """Return pydantic's matcher, which never backtracks, or None if it lacks some of the syntax."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None


def _for_re(token: str) -> str:
    """Return a stand-in for syntax that `re` lacks, so that its parser can measure the pattern."""
    if token.startswith((r"\p{", r"\P{")):
        return r"\w"
    return "(?P<" if token == "(?<" else token


def _for_regex(tokens: list[str]) -> str:
    """Return a pattern that means to `regex` what these tokens mean to `re`."""
    parts, in_class = [], False
    for token in tokens:
        # `regex` would read {d} as a fuzzy match, and [: as the start of a POSIX class.
        if token == "{" or (in_class and token[0] == "["):
            parts.append("\\" + token)
        else:
            parts.append((_IN_A_CLASS if in_class else _OUTSIDE_A_CLASS).get(token, token))
        in_class = token not in ("]", "[]", "[^]") if in_class else token[0] == "["
    return "".join(parts)


def _size(node: Any, optional_repeats: bool) -> int:
    match node:
        case (_, (int(least), int(most), _re_parser.SubPattern() as body)):
            bounded = optional_repeats and most != _re_parser.MAXREPEAT
            copies = most if bounded else least + (most > least)
            return max(1, copies) * max(1, _size(body, optional_repeats))
        case (_, (_, _, _, _re_parser.SubPattern() as body)):  # A group.
            return _GROUP_SIZE + _size(body, optional_repeats)
        case _re_parser.SubPattern() | list() | tuple():
            return max(1, sum(_size(part, optional_repeats) for part in node))
    return 0


def _spelled_characters(node: Any) -> int:
    match node:
        case (kind, _) if kind is _re_parser.LITERAL or kind is _re_parser.IN:
            return 1
        case (kind, (_, alternatives)) if kind is _re_parser.BRANCH:
            return max(map(_spelled_characters, alternatives))
        case _re_parser.SubPattern() | tuple():
            return sum(map(_spelled_characters, node))
    return 0
