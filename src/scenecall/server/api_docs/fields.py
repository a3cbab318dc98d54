"""A JSON Schema's fields, as rows for people to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scenecall.helpers.text import json_text

Json = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    schema: Json
    note: str


def fields_of(schema: Json, prefix: str = "") -> Iterator[Field]:
    """Yield an object's fields, each followed by the fields that are written out inside it."""
    for name, field in schema.get("properties", {}).items():
        field = field if isinstance(field, dict) else {}
        yield Field(prefix + name, field, note_on(field, name in schema.get("required", ())))
        yield from fields_of(field, f"{prefix}{name}.")
        if isinstance(items := field.get("items"), dict):
            yield from fields_of(items, f"{prefix}{name}[].")


def note_on(schema: Json, is_required: bool) -> str:
    if is_required:
        presence = "Present, but may be null." if _may_be_null(schema) else "Required."
    elif schema.get("default") is None:
        presence = "Optional."
    else:
        presence = f"Optional. Default: {json_text(schema['default'])}."
    return f"{presence} {schema.get('description', '')}".strip()


def choices_of(schema: Any) -> list[Json]:
    """Return the forms that a value may take, each with one type at most."""
    if not isinstance(schema, dict):
        return [{}]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [form for choice in choices for form in choices_of(choice)]
    if isinstance(types := schema.get("type"), list) and "enum" not in schema:
        return [{"type": name} if name == "null" else schema | {"type": name} for name in types]
    return [schema]


def _may_be_null(schema: Json) -> bool:
    # A schema that says nothing of the value's type allows null too.
    typed = {"type", "$ref", "enum", "const", "allOf"}
    return any(
        form.get("type") == "null" or None in form.get("enum", ()) or not typed & form.keys()
        for form in choices_of(schema)
    )
