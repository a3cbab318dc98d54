"""Output schemas: what the model is told, and what is wrong with a value."""

import functools
import itertools
import json
from collections.abc import Callable
from typing import Any, TypeVar

from jsonschema.exceptions import best_match
from pydantic import BaseModel, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from scenecall.content import drafts
from scenecall.content.formats import answer_formats
from scenecall.content.work_limits import OverLimit, checkpoint, seconds_for, time_limit
from scenecall.errors import ConfigError
from scenecall.helpers.text import shorten, storable_json

MAX_SCHEMA_PARTS = 20_000
INSTRUCTIONS = "Reply with one json value and nothing else. It must match this JSON Schema:\n"

_PROBLEMS_SHOWN = 5
_COMPILE_SECONDS_PER_PART = 0.003

ModelClass = TypeVar("ModelClass", bound=type[BaseModel])

_registered: dict[str, type[BaseModel]] = {}


def register_schema(model: ModelClass, name: str | None = None) -> ModelClass:
    """Make a pydantic model known to this process by name. Also a class decorator.

    A worker runs the validators of the models that it knows, and re-asks when one fails.
    """
    name = name or model.__name__
    known = _registered.get(name, model)
    if (known.__module__, known.__qualname__) != (model.__module__, model.__qualname__):
        raise ConfigError(f"The schema name '{name}' is taken by a model in {known.__module__}.")
    _registered[name] = model
    return model


def registered_model(name: str) -> type[BaseModel] | None:
    return _registered.get(name)


def registered_name(class_name: str, schema: str) -> str | None:
    """Return the name of the registered model with this class name and schema, or None."""
    for name, model in _registered.items():
        if model.__name__ == class_name and schema_text(model) == schema:
            return name
    return None


def schema_text(schema: dict[str, Any] | type[BaseModel]) -> str:
    """Return a schema as JSON text.

    The text is the same in every process, because it becomes part of the cached prefix.
    """
    if not isinstance(schema, dict):
        return _model_schema_text(schema)
    ordered = _ordered(storable_json(schema))
    return json.dumps(ordered, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


@functools.lru_cache(maxsize=256)
def _model_schema_text(model: type[BaseModel]) -> str:
    return schema_text(model.model_json_schema())


def _ordered(value: Any, keep_order: bool = False) -> Any:
    if isinstance(value, list):
        return [_ordered(item) for item in value]
    if not isinstance(value, dict):
        return value
    # Fields keep their order: a model that gives its reasons before its verdict does better.
    keys = value if keep_order else sorted(value, key=str)
    return {key: _ordered(value[key], key == "properties" and not keep_order) for key in keys}


def count_parts(value: Any) -> int:
    """Return how many of a schema's values could be schemas: its objects and booleans."""
    if isinstance(value, list):
        return sum(map(count_parts, value))
    if isinstance(value, dict):
        return 1 + sum(map(count_parts, value.values()))
    return isinstance(value, bool)


@functools.lru_cache(maxsize=256)
def compile_schema(text: str, *, for_input: bool = False) -> Callable[[Any], list[str]]:
    """Return a function that lists a value's problems. Raise ValueError for a bad schema.

    Call that function inside a `time_limit`. It raises OverLimit, and nothing else.
    An input has fewer of its formats checked, since a caller cannot be asked again.
    """
    schema = _parse_schema(text)
    if (parts := count_parts(schema)) > MAX_SCHEMA_PARTS:
        raise ValueError(f"it has {parts:,} parts; the limit is {MAX_SCHEMA_PARTS:,}")
    cls = drafts.validator_class(schema)
    try:
        with time_limit(seconds_for(len(text)) + parts * _COMPILE_SECONDS_PER_PART):
            _check_schema(cls, schema, cls.FORMAT_CHECKER, _leads_to_a_schema)
    except OverLimit as error:
        raise ValueError(f"checking it {error}") from None
    # With an empty registry, no $ref is ever fetched.
    formats = cls.FORMAT_CHECKER if for_input else answer_formats(cls.FORMAT_CHECKER)
    validator = cls(schema, registry=Registry(), format_checker=formats)

    def problems(value: Any) -> list[str]:
        try:
            errors = itertools.islice(validator.iter_errors(value), _PROBLEMS_SHOWN)
            best = (best_match([error]) for error in errors)
            return [f"{error.json_path}: {error.message}" for error in best]
        except OverLimit:
            raise
        except Exception as error:
            return [raised_problem(error)]

    return problems


@functools.lru_cache(maxsize=256)
def check_form(text: str) -> None:
    """Raise ValueError for a malformed schema. Apply no limit, and read no clock.

    In a flow this decides whether a child starts, so refusing more would break replays.
    """
    schema = _parse_schema(text)
    cls = drafts.validator_class(schema)
    _check_schema(cls, schema, drafts.formats_without_limits(cls), lambda _: True)


def _parse_schema(text: str) -> dict[str, Any]:
    schema = json.loads(text)
    if not isinstance(schema, dict):
        raise ValueError("a schema is a JSON object")
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("$schema is the URL of a JSON Schema draft")
    return schema


def _check_schema(
    cls: Any, schema: dict[str, Any], formats: Any, is_target: Callable[[Any], bool]
) -> None:
    """Check a schema against its draft, and that what each $ref finds passes `is_target`."""
    for error in cls(cls.META_SCHEMA, format_checker=formats).iter_errors(schema):
        cause = f" ({error.cause})" if error.cause else ""
        raise ValueError(f"at {error.json_path}: {error.message}{cause}")
    root = specification_with(schema.get("$schema", ""), DRAFT202012).create_resource(schema)
    _resolve_references(root, Registry().resolver_with_root(root), is_target)


def _leads_to_a_schema(found: Any) -> bool:
    """Follow further references. A circle of them would make every check raise."""
    seen = set()
    while isinstance(found.contents, dict) and "$ref" in found.contents:
        checkpoint()
        if id(found.contents) in seen:
            return False
        seen.add(id(found.contents))
        found = found.resolver.lookup(found.contents["$ref"])
    return isinstance(found.contents, dict | bool)


def _resolve_references(resource: Any, resolver: Any, is_target: Callable[[Any], bool]) -> None:
    checkpoint()
    if isinstance(resource.contents, dict) and "$ref" in resource.contents:
        reference = resource.contents["$ref"]
        try:
            is_found = is_target(resolver.lookup(reference))
        except (Unresolvable, AttributeError, TypeError, ValueError):
            is_found = False
        if not is_found:
            shown = shorten(str(reference), 200)
            raise ValueError(f"$ref '{shown}' does not lead to a part of this schema")
    for part in resource.subresources():
        _resolve_references(part, resolver.in_subresource(part), is_target)


def raised_problem(error: BaseException) -> str:
    """Word a validator's bug as a problem. The answer is paid for, and must not lose its row."""
    return f"validating it raised {type(error).__name__}: {shorten(str(error), 500)}"


def model_problems(error: ValidationError) -> list[str]:
    return [
        f"{'.'.join(map(str, ['$', *problem['loc']]))}: {shorten(problem['msg'], 180)}"
        for problem in error.errors()[:_PROBLEMS_SHOWN]
    ]
