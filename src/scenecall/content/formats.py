"""The values of `format` that are checked in a model's answer, beside the draft's own."""

import contextlib
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any

from jsonschema import FormatChecker
from pydantic import AnyUrl, TypeAdapter, ValidationError

_DATE_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[Tt _](\d\d:\d\d(?::\d\d)?)(.*))?", re.ASCII | re.DOTALL
)
_EMAIL = re.compile(r"[^@\s]++@[^@\s]++")
_HOSTNAME = re.compile(r"(?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+(?<!-)(?:\.|\Z)){1,127}+")
_NO_SPACES = re.compile(r"\S*+")


def answer_formats(of_draft: FormatChecker) -> FormatChecker:
    formats = FormatChecker([])
    formats.checkers.update(of_draft.checkers)
    for name, is_valid in _CHECKS.items():
        formats.checks(name)(partial(_passes, is_valid))
    return formats


def _passes(is_valid: Callable[[str], object], value: object) -> bool:
    return not isinstance(value, str) or bool(is_valid(value))


def _is_date_time(text: str) -> bool:
    """Return whether it is an ISO date. As in pydantic, it needs no time and no offset."""
    if match := _DATE_TIME.fullmatch(text):
        date, clock, rest = match[1], match[2] or "00:00", match[3] or ""
        clock = clock[:5] if clock[5:] == ":60" else clock  # A leap second.
        with contextlib.suppress(ValueError):
            return bool(datetime.fromisoformat(f"{date}T{clock}{rest.upper()}"))
    return False


def _pydantic_reads(kind: Any) -> Callable[[str], bool]:
    """Check as pydantic does, so that a worker and a caller's model agree on a value."""
    adapter = TypeAdapter(kind)

    def is_valid(text: str) -> bool:
        try:
            adapter.validate_strings(text, strict=True)
        except ValidationError:
            return False
        return True

    return is_valid


_CHECKS: dict[str, Callable[[str], object]] = {
    "date-time": _is_date_time,
    "time": _pydantic_reads(time),
    "duration": _pydantic_reads(timedelta),
    "hostname": _HOSTNAME.fullmatch,
    **dict.fromkeys(("email", "idn-email"), _EMAIL.fullmatch),
    **dict.fromkeys(("uri", "iri", "url"), _pydantic_reads(AnyUrl)),
    **dict.fromkeys(("uri-reference", "iri-reference"), _NO_SPACES.fullmatch),
}
