"""Read a request that a client of any release may have sent."""

import functools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, cast, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from scenecall import wire
from scenecall.errors import InvalidInput
from scenecall.helpers.text import shorten

T = TypeVar("T")

_ATTEMPT_OPTIONS = frozenset(option.name for option in fields(wire.AttemptOptions))


def read_request(kind: type[T], sent: Mapping[str, Any]) -> T:
    """Return the request, or raise InvalidInput. A field that we ignored could be a budget."""
    if unknown := sorted(_unknown_fields(kind, sent)):
        names = shorten(", ".join(f"'{name}'" for name in unknown), 300)
        raise InvalidInput(
            f"The worker does not know the request's field {names}. "
            "If a later release of scenecall added it, upgrade the workers."
        )
    try:
        request: T = _adapter(cast(Hashable, kind)).validate_python(sent)
    except ValidationError as error:
        problem = error.errors()[0]
        place = shorten(".".join(map(str, problem["loc"])), 120)
        raise InvalidInput(
            f"The worker could not read the request: {place}: {problem['msg']}."
        ) from None
    return request


def options_for_plan(request: wire.CallRequest) -> dict[str, Any]:
    """Return the fields of a Plan that carry the request's AttemptOptions."""
    options = {k: v for k, v in wire.without_defaults(request).items() if k in _ATTEMPT_OPTIONS}
    released = {name: options.pop(name) for name in ("tool_choice", "stream") if name in options}
    return released | {"options": options}


def unknown_options(plan: wire.Plan) -> list[str]:
    """Return the options that a later release has put in a plan."""
    return sorted(plan.options.keys() - _ATTEMPT_OPTIONS)


def known_fields() -> list[str]:
    """Return what tells this release's workers from those that know other fields."""
    return [each.name for each in fields(wire.CallRequest)]


def _unknown_fields(kind: Any, sent: Any, place: str = "") -> Iterator[str]:
    if isinstance(sent, list):
        for item in sent:
            yield from _unknown_fields(kind, item, place)
    elif isinstance(sent, Mapping):
        known = _nested_kinds(kind)
        for name, value in sent.items():
            if name not in known and value is not None:
                yield f"{place}{name}"
            elif known.get(name):
                yield from _unknown_fields(known[name], value, f"{place}{name}.")


@functools.cache
def _nested_kinds(kind: Any) -> dict[str, Any]:
    """Return each field's name, with the dataclass that it holds, if any."""
    return {
        name: next(filter(is_dataclass, (hint, *get_args(hint))), None)
        for name, hint in get_type_hints(kind).items()
    }


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
