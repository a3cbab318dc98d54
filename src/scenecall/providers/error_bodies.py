"""Find the error in a reply's body, wherever its server put it."""

import re
from dataclasses import dataclass
from typing import Any

from scenecall.providers.usage import value_at

_SUCCESS_CODES = ("0", "200", "ok", "success")


@dataclass(frozen=True)
class StatedError:
    codes: list[str]
    """The most exact comes first."""
    status: int | None
    """The HTTP status that the body itself gives."""
    message: str


def error_in(data: Any) -> Any:
    """Return the error in a parsed body, or in one chunk of a stream. None if there is none."""
    for place in (data, value_at(data, 0), value_at(data, "choices", 0)):
        if error := value_at(place, "error"):
            return error
    if not isinstance(data, dict) or data.get("choices"):
        return None
    failed = any(code.lower() not in _SUCCESS_CODES for code in _labels(data, "code"))
    return data if failed or data.get("object") == "error" else None


def read_error(error: Any, data: Any) -> StatedError:
    """Read an error's fields. Some servers put them beside it, at the top of the body."""
    places = (error, data)
    codes = [c for place in places for c in _labels(place, "code", "type", "status", "status_code")]
    status = next((int(code) for code in codes if re.fullmatch(r"[45][0-9][0-9]", code)), None)
    said = (error, *(value_at(place, key) for place in places for key in ("message", "msg")))
    return StatedError(codes, status, next((s for s in said if isinstance(s, str) and s), ""))


def _labels(place: Any, *keys: str) -> list[str]:
    values = (value_at(place, key) for key in keys)
    return [str(value)[:200] for value in values if type(value) in (str, int) and value != ""]
