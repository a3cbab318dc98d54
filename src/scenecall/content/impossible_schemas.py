"""Find the parts of a valid JSON Schema that no value can meet."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scenecall.helpers.text import shorten

_BOUNDS = (
    ("minimum", "maximum", ("number", "integer")),
    ("minLength", "maxLength", ("string",)),
    ("minItems", "maxItems", ("array",)),
)
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
}


@dataclass(frozen=True)
class Contradiction:
    path: tuple[str | int, ...]
    problem: str
    is_fatal: bool
    """No value at all can pass, since every value must have this part."""


def contradictions(
    schema: Any, path: tuple[str | int, ...] = (), is_needed: bool = True
) -> Iterator[Contradiction]:
    """Yield each contradiction within one part. Those between parts are not looked for."""
    if not isinstance(schema, dict):
        return
    is_needed = is_needed and "$ref" not in schema  # Older drafts ignore what is beside one.
    kind = schema.get("type")
    for place, problem in _in_values(schema):
        yield Contradiction((*path, place), problem, is_needed)

    is_needed = is_needed and kind == "object"
    properties, required = schema.get("properties", {}), schema.get("required")
    required = required if isinstance(required, list) else []
    if schema.get("additionalProperties") is False and "patternProperties" not in schema:
        for index, name in enumerate(required):
            if name not in properties:
                problem = (
                    f"'{shorten(name, 80)}' is required, but it is not in `properties`, and "
                    "additionalProperties is false. No value can pass."
                )
                yield Contradiction((*path, "required", index), problem, is_needed)

    needed = set(required) if is_needed else set()
    for name, part in properties.items():
        yield from contradictions(part, (*path, "properties", name), name in needed)
    for keyword in ("items", "additionalProperties"):
        yield from contradictions(schema.get(keyword), (*path, keyword), False)
    for keyword in ("$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems"):
        parts = schema.get(keyword)
        listed = enumerate(parts) if isinstance(parts, list) else ()
        for key, part in parts.items() if isinstance(parts, dict) else listed:
            yield from contradictions(part, (*path, keyword, key), False)


def _in_values(schema: dict[str, Any]) -> Iterator[tuple[str, str]]:
    kind, choices = schema.get("type"), schema.get("enum")
    allowed = _PYTHON_TYPES.get(kind) if isinstance(kind, str) else None
    if choices == []:
        yield "enum", "it lists nothing. No value can pass."
    elif choices and allowed and not any(type(choice) in allowed for choice in choices):
        yield "enum", f"none of these is of the type {kind}. No value can pass."
    for low, high, kinds in _BOUNDS:
        if kind in kinds and low in schema and high in schema and schema[low] > schema[high]:
            yield low, f"it is above {high}. No value can pass."
