"""Compare the fields that a template reads with those that its input schema declares."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from scenecall.prompts.dotprompt.analysis import Analysis
from scenecall.prompts.dotprompt.field_paths import ITEM, ITEM_OR_SELF, FieldPath
from scenecall.prompts.dotprompt.picoschema import Schema
from scenecall.prompts.dotprompt.syntax import Position
from scenecall.prompts.model import Review

_SCALARS = {"string", "integer", "number", "boolean"}
_MAX_REFERENCES = 32


@dataclass(frozen=True)
class _Undeclared:
    path: FieldPath
    siblings: Collection[str]
    """The fields that the schema has in its place."""
    is_forbidden: bool
    is_in_scalar: bool = False
    is_plain: bool = False
    """It is reached through `properties` alone."""


def check(
    analysis: Analysis, schema: Schema, defaults: Collection[str], found: Review
) -> list[FieldPath]:
    """Add each undeclared field to `found`, and return those that the schema would refuse.

    Google's renderer takes any field, so one that is only left out of the schema gets a note.
    """
    paths, top_level = analysis.paths, _resolved(schema, schema).get("properties", {})
    read = {path[:length] for path in paths for length in range(1, len(path) + 1)}
    fields: dict[FieldPath, tuple[_Undeclared, Position]] = {}
    for path, place in paths.items():
        if field := _first_undeclared(schema, path):
            fields.setdefault(field.path, (field, place))
    for field, place in fields.values():
        is_inner = len(field.path) > 1 and field.path in analysis.bare_in_block
        advice = _mistake(field, read, top_level if is_inner else ())
        shown = ".".join(field.path).replace(f".{ITEM_OR_SELF}", "").replace(f".{ITEM}", ITEM)
        problem = f"'{shown}' is not in input.schema."
        if advice is None or (field.path[0] in defaults and len(field.path) == 1):
            close = difflib.get_close_matches(field.path[-1], field.siblings, 1, 0.7)
            advice = f"Declare it, unless you meant '{close[0]}'." if close else "Declare it."
            found.notes.append(str(place.error(f"{problem} The caller's value is used. {advice}")))
        elif field.is_forbidden and field.is_plain and field.path[0] not in defaults:
            raise place.error(f"{problem} {advice}")
        else:  # Release 0.1.0 loaded these, so they still load.
            found.mistakes.append(str(place.error(f"{problem} {advice}")))
    defaulted = (_first_undeclared(schema, (name,)) for name in defaults)
    every = [*(field for field, _ in fields.values()), *filter(None, defaulted)]
    return [field.path for field in every if field.is_forbidden]


def _mistake(field: _Undeclared, read: Collection[FieldPath], outer: Collection[str]) -> str | None:
    """Return the fix if the field is surely a mistake, or else None."""
    *owner, name = field.path
    if name in outer:
        return f"The input has it further out: write @root.{name}."
    if field.is_in_scalar:
        return "The value there has no fields. Write {{this}} for the value itself."
    for sibling in field.siblings:
        if sorted(sibling.lower()) == sorted(name.lower()):
            return f"Did you mean '{sibling}'?"
    # A near name that the template never reads is an input that would never be sent.
    unread = [sibling for sibling in field.siblings if (*owner, sibling) not in read]
    close = difflib.get_close_matches(name, unread, 1, 0.7 if name.isascii() else 0.5)
    return f"Did you mean '{close[0]}'?" if close else None


def _first_undeclared(root: Schema, path: FieldPath) -> _Undeclared | None:
    """Return the first field on the path that the schema lacks, or None if that is not known."""
    part: Any = root
    is_plain = True
    for length, name in enumerate(path, 1):
        schema = _resolved(part, root)
        is_plain = is_plain and schema is part and name not in (ITEM, ITEM_OR_SELF)
        declared = schema.get("type", [])
        kinds = {*([declared] if isinstance(declared, str) else declared)} - {"null"}
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        if kinds == {"array"}:
            if name not in (ITEM, ITEM_OR_SELF) and not name.isdecimal():
                return None
            part, is_plain = None if "prefixItems" in schema else schema.get("items"), False
        elif name == ITEM_OR_SELF:
            part = schema if kinds == {"object"} else None
        elif name == ITEM:
            part = None if properties else others
        elif name in properties:
            part = properties[name]
        elif kinds and kinds <= _SCALARS:
            return _Undeclared(path[:length], (), is_forbidden=False, is_in_scalar=True)
        elif schema.keys() & {"patternProperties", "allOf", "anyOf", "oneOf", "$ref"}:
            if others is not False or "patternProperties" in schema:
                return None
            return _Undeclared(path[:length], properties, is_forbidden=True)
        elif others is False or (others is None and properties):
            return _Undeclared(path[:length], properties, others is False, is_plain=is_plain)
        else:
            part, is_plain = others, False
    return None


def _resolved(schema: Any, root: Schema) -> Schema:
    """Follow the references and the `X or null` that pydantic writes for a nested model."""
    for _ in range(_MAX_REFERENCES):
        if not isinstance(schema, dict):
            break
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        steps = str(schema.get("$ref", "")).split("/")
        if "properties" in schema or not (len(choices) == 1 or len(steps) == 3):
            return schema
        schema = choices[0] if choices else root.get(steps[1], {}).get(steps[2])
    return {}
