"""Picoschema, Dotprompt's short form of JSON Schema."""

import copy
import re
from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator

from scenecall.helpers.yamltext import KeyPath

Schema = dict[str, Any]
Lookup = Callable[[str], Schema | None]

_SCALARS = ("string", "integer", "number", "boolean", "null", "any")
_JSON_TYPES = (*_SCALARS[:-1], "object", "array")
_ANNOTATIONS = {"title", "description", "default", "examples", "definitions", "required"}
_KEYWORDS = {*Draft202012Validator.VALIDATORS, *_ANNOTATIONS, "then", "else"}
_KEY = re.compile(r"(?P<name>[^?()]+?)\s*(?P<optional>\?)?\s*(?:\((?P<kind>.*)\))?", re.DOTALL)


class PicoschemaError(ValueError):
    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(problem)
        self.path = path


def to_json_schema(source: Any, named: Lookup) -> Schema:
    if _is_json_schema(source):
        return {"type": "object", **source} if "properties" in source else dict(source)
    converter = _Converter(named)
    schema = converter.value(source, [])
    return schema | {"$defs": converter.definitions} if converter.definitions else schema


def _is_json_schema(source: Any) -> bool:
    """Return whether this is JSON Schema and not Picoschema.

    `type` and `properties` are also good names for fields, so the whole mapping is examined.
    """
    if not isinstance(source, dict):
        return False
    if source.get("type") in ("object", "array"):  # No Picoschema field has these as its type.
        return True
    for key, value in source.items():
        is_field = isinstance(value, str) and _split_description(value)[0] in _SCALARS
        if not (key in _KEYWORDS or str(key).startswith(("$", "x-"))):
            return False
        if is_field and key != "type":
            return False
    properties, declared = source.get("properties"), source.get("type")
    if declared is not None:
        return isinstance(declared, list) or declared in _JSON_TYPES
    if isinstance(properties, dict):
        return all(isinstance(field, dict) for field in properties.values())
    return "$ref" in source or any(isinstance(value, list) for value in source.values())


def _split_description(text: str) -> tuple[str, Schema]:
    kind, _, description = (part.strip() for part in text.partition(","))
    return kind, {"description": description} if description else {}


class _Converter:
    def __init__(self, named: Lookup) -> None:
        self._named = named
        self.definitions: Schema = {}

    def value(self, source: Any, path: KeyPath) -> Schema:
        if isinstance(source, dict):
            return self._object(source, path)
        if not isinstance(source, str):
            raise PicoschemaError(path, "give a type such as string, or fields below it")
        kind, description = _split_description(source)
        if kind in _SCALARS:
            return ({} if kind == "any" else {"type": kind}) | description
        if (schema := copy.deepcopy(self._named(kind))) is None:
            raise PicoschemaError(
                path,
                f"'{kind}' is not a type ({', '.join(_SCALARS)}) or a registered schema. "
                "A list is written `name(array): string`.",
            )
        # A model's references start from the root, so what they point to moves there.
        for name, definition in schema.pop("$defs", {}).items():
            if self.definitions.setdefault(name, definition) != definition:
                raise PicoschemaError(path, f"two of the schemas used here differ on '{name}'")
        return schema | description

    def _object(self, source: dict[Any, Any], path: KeyPath) -> Schema:
        schema: Schema = {"type": "object", "properties": {}, "additionalProperties": False}
        for key, value in source.items():
            place = [*path, key]
            if key == "(*)":
                schema["additionalProperties"] = self.value(value, place)
                continue
            if not (match := _KEY.fullmatch(str(key))):
                raise PicoschemaError(place, "write a field as name, name? or name?(array, text)")
            if match["name"] in schema["properties"]:
                raise PicoschemaError(place, f"the field '{match['name']}' is given twice")
            field = self._field(match["kind"], value, place)
            schema["properties"][match["name"]] = _nullable(field) if match["optional"] else field
            if not match["optional"]:
                schema.setdefault("required", []).append(match["name"])
        return schema

    def _field(self, parenthesis: str | None, value: Any, path: KeyPath) -> Schema:
        if parenthesis is None:
            return self.value(value, path)
        kind, description = _split_description(parenthesis)
        match kind:
            case "array":
                return {"type": "array", "items": self.value(value, path)} | description
            case "object":
                return self.value(value, path) | description
            case "enum" if isinstance(value, list) and value:
                return {"enum": list(value)} | description
            case "enum":
                raise PicoschemaError(path, "an enum takes a list of values, such as [a, b]")
        raise PicoschemaError(path, f"'{kind}' is not array, object or enum")


def _nullable(schema: Schema) -> Schema:
    if schema.keys() & {"$ref", "anyOf", "oneOf", "allOf", "const"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if "enum" in schema and None not in schema["enum"]:
        schema = schema | {"enum": [*schema["enum"], None]}
    if isinstance(kind := schema.get("type"), str) and kind != "null":
        schema = schema | {"type": [kind, "null"]}
    return schema
