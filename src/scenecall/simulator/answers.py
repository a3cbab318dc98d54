"""The simulator's default answers. They say that they do not come from a model."""

import contextlib
import json
from typing import Any

from scenecall.content.schemas import INSTRUCTIONS
from scenecall.helpers.text import shorten

_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "email": "simulated@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def stand_in_answer(messages: list[dict[str, Any]]) -> str:
    for message in messages:
        _, found, rest = str(message["content"]).partition(INSTRUCTIONS)
        if found:
            schema, _ = json.JSONDecoder().raw_decode(rest)
            return json.dumps(_instance(schema, schema), ensure_ascii=False)
    asked = shorten(" ".join(str(messages[-1]["content"]).split()), 80)
    return f"[simulated] A model would answer here. It was asked: {asked}"


def stand_in_tool_calls(body: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return a call of the forced tool, or else of the first, once for each user message.

    A message such as `refund {"amount": 5}` gets just that call, so that any tool can be tried.
    """
    choice = body.get("tool_choice", "auto")
    if choice == "none" or (choice == "auto" and body["messages"][-1]["role"] == "tool"):
        return []
    functions = [tool["function"] for tool in body.get("tools", ())]
    if isinstance(choice, dict):
        functions = [f for f in functions if f["name"] == choice["function"]["name"]]
    name, _, arguments = str(body["messages"][-1]["content"]).strip().partition(" ")
    if any(function["name"] == name for function in functions):
        with contextlib.suppress(ValueError):
            if isinstance(given := json.loads(arguments), dict):
                return [(name, given)]
    schemas = {function["name"]: function.get("parameters", {}) for function in functions[:1]}
    return [(name, _instance(schema, schema)) for name, schema in schemas.items()]


def _instance(schema: Any, root: dict[str, Any], depth: int = 0) -> Any:
    """Return a value that passes most schemas. `pattern` is ignored."""
    if not isinstance(schema, dict) or depth > 16:
        return None
    if "$ref" in schema:
        target: Any = root
        for part in schema["$ref"].split("/")[1:]:
            target = target.get(part, {})
        return _instance(target, root, depth + 1)
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _instance(choices[0], root, depth + 1)
    declared = schema.get("type", "object")
    match declared[0] if isinstance(declared, list) else declared:
        case "object":
            fields = schema.get("properties", {})
            names = schema.get("required") or ([] if depth else fields)
            return {name: _instance(fields.get(name), root, depth + 1) for name in names}
        case "array":
            count = schema.get("minItems", int(depth < 3 and schema.get("maxItems") != 0))
            return [_instance(schema.get("items"), root, depth + 1)] * count
        case "string":
            text = "[simulated]".ljust(schema.get("minLength", 0), ".")[: schema.get("maxLength")]
            return _FORMATS.get(schema.get("format", ""), text)
        case "integer" | "number":
            lowest = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
            return min(lowest, schema.get("maximum", lowest))
        case "boolean":
            return False
    return None
