"""Which of JSON's types a schema's answer may have."""

from typing import Any
from urllib.parse import unquote

ANY_TYPE = frozenset({"object", "array", "string", "number", "boolean", "null"})

_MAX_PARTS_READ = 1000
_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_KEYWORDS_OF = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems", "contains", "minItems", "maxItems"),
    "string": ("pattern", "format", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


def possible_types(schema: dict[str, Any]) -> frozenset[str]:
    """Return the types that a valid schema's author meant to allow. Integers are numbers.

    A schema with `properties` and no `type` means an object, although any string would pass it.
    """
    return _TypeReader(schema).read(schema)


class _TypeReader:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._parts_left, self._following = root, _MAX_PARTS_READ, set[str]()

    def read(self, schema: Any) -> frozenset[str]:
        self._parts_left -= 1
        if not isinstance(schema, dict) or self._parts_left < 0:
            return ANY_TYPE if schema is not False else frozenset()
        types = _own_types(schema)
        if types == {"object"}:  # Nearly every schema ends here.
            return types
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                types &= frozenset().union(*map(self.read, schema[keyword]))
        for part in schema.get("allOf", ()):
            types &= self.read(part)
        return types & self._follow(schema["$ref"]) if "$ref" in schema else types

    def _follow(self, reference: str) -> frozenset[str]:
        if not reference.startswith("#/") or reference in self._following:
            return ANY_TYPE
        if len(self._following) > 30:
            return ANY_TYPE
        target: Any = self._root
        for step in unquote(reference).split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            target = target.get(name) if isinstance(target, dict) else None
        self._following.add(reference)
        types = self.read(target)
        self._following.remove(reference)
        return types


def _own_types(schema: dict[str, Any]) -> frozenset[str]:
    if "const" in schema or "enum" in schema:
        values = [schema["const"]] if "const" in schema else schema["enum"]
        return frozenset(_TYPE_NAMES.get(type(value), "number") for value in values)
    if declared := schema.get("type"):
        names = declared if isinstance(declared, list) else [declared]
        return frozenset("number" if name == "integer" else str(name) for name in names)
    hinted = (name for name, keywords in _KEYWORDS_OF.items() if schema.keys() & keywords)
    return frozenset(hinted) or ANY_TYPE
