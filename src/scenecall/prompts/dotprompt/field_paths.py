"""Paths into a prompt's input, which may lead through the items of a loop."""

from collections.abc import Mapping, Sequence
from typing import Any

from scenecall.content.work_limits import checkpoint

FieldPath = tuple[str, ...]

# No field can have these names, since `]` ends a name in Handlebars.
ITEM = "[]"
"""In a path: each item of an `each`."""
ITEM_OR_SELF = "[?]"
"""In a path: inside `{{#name}}`, which loops over a list and steps into an object."""


def without_fields(values: dict[str, Any], paths: Sequence[FieldPath]) -> dict[str, Any]:
    """Return a copy of the input that lacks these fields, to check against the schema."""
    for path in paths:
        values = _without(values, path)
    return values


def _without(value: Any, path: FieldPath) -> Any:
    checkpoint()
    name, rest = path[0], path[1:]
    if isinstance(value, list | tuple) and rest:
        loops = name in (ITEM, ITEM_OR_SELF)
        return [_without(v, rest) if loops or name == str(n) else v for n, v in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    if not rest:
        return {key: item for key, item in value.items() if key != name}
    if name == ITEM_OR_SELF:
        return _without(value, rest)
    return {key: _without(v, rest) if name in (ITEM, key) else v for key, v in value.items()}
