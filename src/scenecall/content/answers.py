"""Find the JSON in an answer that may wrap it in a code fence or in prose. Nothing is repaired."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from scenecall.content.work_limits import checkpoint

Span = tuple[int, int]

_MAX_CANDIDATES = 50
_FENCE = re.compile(r"```(?:json\w?)?(.*?)```", re.DOTALL | re.IGNORECASE)
_OPENING = re.compile(r"[{\[]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]', re.DOTALL)


def find_json(answer: str) -> list[list[Span]]:
    """Return the spans that may hold JSON, in three groups, most likely first.

    The groups are the whole answer, its code fences, and its outermost brackets.
    """
    fences = (match.span(1) for match in _FENCE.finditer(answer))
    return [
        [_trim(answer, span) for span in itertools.islice(spans, _MAX_CANDIDATES)]
        for spans in ([(0, len(answer))], fences, _outermost_brackets(answer))
    ]


def parse_json(text: str, **options: Any) -> Any:
    """Parse strict JSON. Unlike `json.loads`, raise ValueError for NaN and Infinity."""
    try:
        return json.loads(text, parse_constant=_finite, parse_float=_finite, **options)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _trim(answer: str, span: Span) -> Span:
    text = answer[slice(*span)]
    start = span[0] + len(text) - len(text.lstrip())
    return start, start + len(text.strip())


def _outermost_brackets(answer: str) -> Iterator[Span]:
    """Yield the span of each outermost pair of brackets.

    A valid part inside a broken value is never yielded: it could be mistaken for the answer.
    """
    position = 0
    while opening := _OPENING.search(answer, position):
        depth, position = 0, len(answer)
        for token in _STRING_OR_BRACKET.finditer(answer, opening.start()):
            checkpoint()
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth == 0:
                position = token.end()
                break
        yield opening.start(), position
