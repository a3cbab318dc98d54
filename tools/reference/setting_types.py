"""A setting's type and range, in the words of someone who writes YAML."""

from collections.abc import Sequence
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue

from tools.reference.markdown import code

_PLAIN = {str: "text", bool: "boolean", int: "integer", float: "number", Decimal: "number"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below", "max_length": "up to"}


def type_in_words(annotation: Any, constraints: Sequence[Any] = ()) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return type_in_words(inner[0], [*constraints, *inner[1:]])
    if origin in (Union, UnionType):
        choices = (type_in_words(each, constraints) for each in inner if each is not NoneType)
        return " or ".join(choices)
    if origin is Literal:
        return " or ".join(map(code, inner))
    if origin in (list, tuple):
        return "list" + _range(constraints, " items")
    if origin is dict or is_section(annotation):
        return "mapping"
    if annotation in (Any, JsonValue):
        return "any"
    return _PLAIN[annotation] + _range(constraints, " characters" if annotation is str else "")


def is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _range(constraints: Sequence[Any], unit: str) -> str:
    # A `Field(…)` inside `Annotated` has a list of constraints of its own.
    flat = [each for given in constraints for each in getattr(given, "metadata", [given])]
    bounds = [
        f"{words} {getattr(constraint, name):,}"
        for name, words in _BOUNDS.items()
        for constraint in flat
        if hasattr(constraint, name)
    ]
    return f", {' '.join(bounds)}{unit}" if bounds else ""
