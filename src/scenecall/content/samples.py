"""A made-up value for a JSON Schema."""

from collections.abc import Callable
from typing import Any

_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "email": "simulated@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def sample_of(root: Any, text_for: Callable[[str], str]) -> Any:
    """Return a value that passes most schemas. `pattern` is ignored.

    `text_for` gives the text of a string, from the name of its field.
    """

    def sample(schema: Any, name: str, depth: int) -> Any:
        if not isinstance(schema, dict) or depth > 16:
            return None
        if "$ref" in schema:
            target: Any = root
            for part in schema["$ref"].split("/")[1:]:
                target = target.get(part, {})
            return sample(target, name, depth + 1)
        if "const" in schema or "enum" in schema:
            return schema["const"] if "const" in schema else schema["enum"][0]
        if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            return sample(choices[0], name, depth + 1)
        declared = schema.get("type", "object")
        match declared[0] if isinstance(declared, list) else declared:
            case "object":
                fields = schema.get("properties", {})
                names = schema.get("required") or ([] if depth else fields)
                return {field: sample(fields.get(field), field, depth + 1) for field in names}
            case "array":
                count = schema.get("minItems", int(depth < 3 and schema.get("maxItems") != 0))
                return [sample(schema.get("items"), name, depth + 1)] * count
            case "string":
                text = text_for(name).ljust(schema.get("minLength", 0), ".")
                return _FORMATS.get(schema.get("format", ""), text[: schema.get("maxLength")])
            case "integer" | "number":
                lowest = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
                return min(lowest, schema.get("maximum", lowest))
            case "boolean":
                return False
        return None

    return sample(root, "", 0)
