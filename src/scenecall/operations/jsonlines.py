"""Files with one JSON object on each line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scenecall.content.answers import parse_json
from scenecall.errors import ConfigError


def read_objects(path: Path, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object. Skip blank lines."""
    if text.lstrip().startswith("["):
        raise ConfigError(
            f"{path}:1: this is a JSON list. Put one object on each line, as `jq -c '.[]'` does."
        )
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            value = parse_json(line, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            problem = f"{error.msg} at column {error.colno}. Each line is one JSON object."
            raise ConfigError(f"{path}:{number}: not valid JSON: {problem}") from None
        except ValueError as error:
            raise ConfigError(f"{path}:{number}: {error}") from None
        if not isinstance(value, dict):
            raise ConfigError(f"{path}:{number}: each line should be one JSON object")
        yield number, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, item in pairs:
        if key in value:
            raise ValueError(f"the key '{key}' is given twice")
        value[key] = item
    return value
