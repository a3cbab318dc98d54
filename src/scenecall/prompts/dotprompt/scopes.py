"""What a name stands for at some place in a template, without running it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dotpromptz_handlebars._types import Node

from scenecall.prompts.dotprompt import syntax
from scenecall.prompts.dotprompt.field_paths import FieldPath
from scenecall.prompts.dotprompt.syntax import Position

_LOOP_VARIABLES = ("index", "key", "first", "last")


@dataclass(frozen=True)
class Use:
    """An input's dotted path, an `@variable`, `this`, or a helper as `name()`."""

    name: str
    place: Position


Uses = frozenset[Use]


@dataclass(frozen=True)
class Value:
    depends_on: frozenset[str] = frozenset()
    fields: Mapping[str, "Value"] = field(default_factory=dict)
    """A partial's named arguments, which hide fields of the same name."""
    path: str | None = None
    """Where in the input this is, if it is a plain part of it. The whole input is ""."""
    field_path: FieldPath | None = None
    """The same, but also followed into the items of a loop."""

    def child(self, name: str) -> "Value":
        if name in self.fields:
            return self.fields[name]
        field_path = None if self.field_path is None else (*self.field_path, name)
        if self.path is None:
            return Value(self.depends_on, field_path=field_path)
        path = f"{self.path}.{name}".removeprefix(".")
        return Value(frozenset([path]), path=path, field_path=field_path)

    def item(self, step: str) -> "Value":
        field_path = None if self.field_path is None else (*self.field_path, step)
        return Value(self.whole(), field_path=field_path)

    def whole(self) -> frozenset[str]:
        return self.depends_on.union(*(value.whole() for value in self.fields.values()))


_INPUT = Value(frozenset(["this"]), path="", field_path=())


@dataclass(frozen=True)
class Scope:
    contexts: tuple[Value, ...] = (_INPUT,)
    parameters: Mapping[str, Value] = field(default_factory=dict)
    conditions: Uses = frozenset()
    """What decides whether this part of the template runs."""
    inline: Mapping[str, list[Node]] = field(default_factory=dict)
    inside: tuple[str, ...] = ()
    in_block: bool = False


def start_of(path: str, scope: Scope) -> tuple[Value, list[str]]:
    """Return the value that a path starts from, and the field names that follow."""
    parts = syntax.path_parts(path.removeprefix("@"))
    names = [part for part in parts if part not in ("..", ".", "this")]
    if path.startswith("@") and names:
        if names[0] in _LOOP_VARIABLES:
            return Value(frozenset(use.name for use in scope.conditions)), []
        variable = Value(frozenset([f"@{names[0]}"]), path=f"@{names[0]}")
        return _INPUT if names[0] == "root" else variable, names[1:]
    if parts and parts[0] in scope.parameters:
        return scope.parameters[parts[0]], names[1:]
    levels_up = parts.count("..")
    return scope.contexts[-1 - levels_up] if levels_up < len(scope.contexts) else Value(), names
