"""A prompt's inputs as a JSON Schema, and made-up values for them."""

import re
from typing import Any

from scenecall.content.samples import sample_of
from scenecall.prompts import Prompt
from scenecall.prompts.dotprompt.field_paths import ITEM, ITEM_OR_SELF, FieldPath
from scenecall.prompts.dotprompt.template import DotpromptTemplate

Json = dict[str, Any]

_IMAGE_FIELD = re.compile(r"\{\{~?\s*media\b[^}]*?\burl=(?:[\w./]*[./])?(\w+)")


def input_schema(prompt: Prompt) -> Json:
    """Return the declared schema, filled out with the defaults and what the template reads."""
    declared: Json = {}
    defaults: Json = {}
    paths: list[FieldPath] = []
    if isinstance(template := prompt.template, DotpromptTemplate):
        declared = template.frontmatter.input_schema or {}
        defaults, paths = template.frontmatter.defaults, template.field_paths
    fields = {}
    for name in prompt.inputs:
        field = declared.get("properties", {}).get(name)
        if not isinstance(field, dict) or not field.keys() - {"description"}:
            field = _as_read(_below(name, paths)) | (field if isinstance(field, dict) else {})
        fields[name] = field | ({"default": defaults[name]} if name in defaults else {})
    required = list(prompt.required_inputs)
    return declared | {"type": "object", "properties": fields, "required": required}


def sample_input(prompt: Prompt, schema: Json) -> Json:
    """Return values for the inputs that have no default, but for those declared optional."""
    images = _IMAGE_FIELD.findall("".join([prompt.source.text, *prompt.partials.values()]))
    fields = schema["properties"]
    left_out = [] if prompt.sends_images == "always" else images  # Its routes may take none.
    names = [name for name in fields if "default" not in fields[name] and name not in left_out]
    if isinstance(prompt.template, DotpromptTemplate) and prompt.template.frontmatter.input_schema:
        names = schema["required"] or names

    def text_for(name: str) -> str:
        return "https://example.com/image.png" if name in images else f"Your {name} here"

    made = sample_of(schema | {"required": names}, text_for) or {}
    return {name: (fields.get(name, {}).get("examples") or [made.get(name)])[0] for name in names}


def _as_read(paths: list[FieldPath]) -> Json:
    """Return the schema of a value, given the paths into it that the template reads."""
    names = list(dict.fromkeys(path[0] for path in paths if path))
    if loop := next((name for name in names if name in (ITEM, ITEM_OR_SELF, "0")), None):
        return {"type": "array", "items": _as_read(_below(loop, paths))}
    if not names:
        return {"type": "string"}
    fields = {name: _as_read(_below(name, paths)) for name in names}
    return {"type": "object", "properties": fields, "required": names}


def _below(name: str, paths: list[FieldPath]) -> list[FieldPath]:
    return [path[1:] for path in paths if path[:1] == (name,)]
