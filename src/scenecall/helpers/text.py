"""Text and JSON that every database, provider and terminal can take."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from scenecall.errors import ConfigError

MAX_FILE_BYTES = 1024 * 1024
MAX_DEPTH = 64

NAME = re.compile(r"\w[\w.-]{0,99}")
"""Scenes, providers, prompt ids and versions. They end up in ids, paths and labels."""
NAME_RULE = "up to 100 letters, digits, '_', '-' and '.'"

_DUMMY_SECRET_CHARACTERS = 3
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and surrogates, which UTF-8 cannot encode."""
    return _UNSTORABLE.sub("\ufffd", text)


def escape_control_codes(text: str) -> str:
    """Return the text with its terminal control codes escaped."""
    text = text.replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def storable_json(value: Any, depth: int = 0) -> Any:
    """Copy JSON-like data with every string made storable. Raises ValueError past MAX_DEPTH."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, Mapping):
        return {storable_json(k): storable_json(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item, depth + 1) for item in value]
    return value


def canonical_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def json_text(value: Any, indent: int | None = None) -> str:
    """Return JSON for people and other programs. Amounts become decimal text, never floats."""
    return json.dumps(value, ensure_ascii=False, indent=indent, default=_plain)


def _plain(value: Decimal | date) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else value.isoformat()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def without_secret(text: str, secret: str, stand_in: str) -> str:
    """Replace a secret. A dummy such as `x`, for a local server, is left inside longer words."""
    if len(secret) > _DUMMY_SECRET_CHARACTERS:
        return text.replace(secret, stand_in)
    return re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", stand_in, text, flags=re.ASCII)


def read_text(
    path: Path, limit: int = MAX_FILE_BYTES, how_to_save: str = "Save it as UTF-8."
) -> str:
    """Read a file that a person wrote. A byte order mark and line endings make no difference."""
    try:
        if path.stat().st_size > limit:
            raise ConfigError(f"{path}: the file is over the limit of {limit:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(
            f"{path}: the file is not UTF-8, but perhaps GBK or UTF-16. {how_to_save}"
        ) from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if "\x00" in text:
        raise ConfigError(f"{path}: the file holds NUL characters. {how_to_save}")
    return text
