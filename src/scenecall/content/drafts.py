"""The `jsonschema` package's validators, changed so that they can be stopped.

It has no setting for its regular expressions, so its keywords run here as private copies.
"""

import functools
import importlib
from collections.abc import Hashable, Iterator
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import attrs
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators

from scenecall.content import patterns
from scenecall.content.module_copies import copy_module
from scenecall.content.work_limits import checkpoint


def validator_class(schema: Any) -> Any:
    """Return the validator for the draft that a schema names, or else for 2020-12."""
    return _stoppable(validators.validator_for(schema, default=Draft202012Validator))


@functools.cache
def _stoppable(draft: Any) -> Any:
    keywords = {
        keyword: _COPIES[function.__module__][function.__name__]
        for keyword, function in draft.VALIDATORS.items()
    }
    cls: Any = validators.extend(draft, keywords, format_checker=_formats(draft))  # type: ignore[no-untyped-call]
    fields = [(field.name, field.alias) for field in attrs.fields(cls) if field.init]
    descend = cls.descend

    def evolve(self: Any, **changes: Any) -> Any:
        # The original would go back to the package's own class at any part that has a $schema.
        checkpoint()
        arguments = {alias: getattr(self, name) for name, alias in fields} | changes
        return _stoppable(validators.validator_for(arguments["schema"], default=draft))(**arguments)

    def descend_briefly(self: Any, instance: Any, schema: Any, *args: Any, **kwargs: Any) -> Any:
        errors = descend(self, instance, schema, *args, **kwargs)
        return map(_shortened, errors) if schema is False else errors

    cls.evolve, cls.descend = evolve, descend_briefly
    return cls


def _formats(draft: Any) -> FormatChecker:
    formats = FormatChecker([])
    formats.checkers.update(draft.FORMAT_CHECKER.checkers)
    formats.checks("regex", raises=ValueError)(_is_pattern)
    return formats


def formats_without_limits(cls: Any) -> FormatChecker:
    """Return a validator's formats, changed to accept a pattern of any size."""
    formats = _formats(cls)
    formats.checks("regex")(lambda text: not isinstance(text, str) or patterns.is_well_formed(text))
    return formats


def _is_pattern(value: object) -> bool:
    return not isinstance(value, str) or bool(patterns.compile_pattern(value))


def _multiple_of(validator: Any, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """Divide the numbers as they are written. In floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield _shortened(ValidationError(f"{value!r} is not a multiple of {step}"))


def _shortened(error: ValidationError) -> ValidationError:
    """Cut the middle out of a long message, which has the value first and the problem last.

    `anyOf` keeps each branch's error, and so would keep that many copies of a large value.
    """
    checkpoint()
    if len(error.message) > 180:
        error.message = f"{error.message[:60]}…{error.message[-119:]}"
        error.args = (error.message, *error.args[1:])
    return error


def _are_unique(items: list[Any]) -> bool:
    """Compare by hash. The original compares each object with every other."""
    return len({_comparable(item) for item in items}) == len(items)


def _comparable(value: Any) -> Hashable:
    checkpoint()
    if isinstance(value, dict):
        return frozenset((key, _comparable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_comparable, value))
    return (bool, value) if isinstance(value, bool) else value  # In JSON, true is not 1.


def _additional_properties(instance: dict[str, Any], schema: dict[str, Any]) -> Iterator[str]:
    """Try each pattern alone. The original joins them, which could pass the size limit."""
    named, allowed = schema.get("properties", {}), schema.get("patternProperties", {})
    for name in instance:
        if name not in named and not any(patterns.search(pattern, name) for pattern in allowed):
            yield name


def _as_set(find: Any) -> Any:
    """Make a search for evaluated keys return a set, since each key is then looked up in it."""

    def found(*args: Any) -> set[Any]:
        checkpoint()
        return set(find(*args))

    return found


def _copy_keywords() -> dict[str, dict[str, Any]]:
    names = ("jsonschema._utils", "jsonschema._keywords", "jsonschema._legacy_keywords")
    copies = {name: copy_module(importlib.import_module(name)) for name in names}
    utils, keywords, legacy = copies.values()
    for copy in copies.values():
        copy["re"] = SimpleNamespace(search=patterns.search)
        copy["ValidationError"] = lambda *a, **k: _shortened(ValidationError(*a, **k))
    for name in ("find_evaluated_item_indexes_by_schema", "find_evaluated_property_keys_by_schema"):
        keywords[name] = utils[name] = _as_set(utils[name])
        legacy[name] = _as_set(legacy[name])
    keywords["multipleOf"] = _multiple_of
    keywords |= {"uniq": _are_unique, "find_additional_properties": _additional_properties}
    return copies


_COPIES = _copy_keywords()
