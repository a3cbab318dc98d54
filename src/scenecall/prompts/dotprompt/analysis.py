"""Walk a template without running it, to find mistakes and prove its system section constant.

In place of each value, the walk carries the inputs that the value depends on. The section is
constant if no input is printed in it, and no input decides which text it has.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from dotpromptz_handlebars._types import (
    Block,
    InlinePartial,
    Mustache,
    Node,
    Partial,
    PartialBlock,
    Text,
)

from scenecall.prompts.dotprompt import syntax
from scenecall.prompts.dotprompt.field_paths import ITEM, ITEM_OR_SELF, FieldPath
from scenecall.prompts.dotprompt.helpers import BLOCKS, BUILT_IN, STRUCTURAL, Helper
from scenecall.prompts.dotprompt.scopes import Scope, Use, Uses, Value, start_of
from scenecall.prompts.dotprompt.syntax import Call, Position, Program

MAX_NODES_VISITED = 100_000
ROLES = ("system", "user", "model", "assistant")


@dataclass
class Analysis:
    partials: dict[str, Program] = field(default_factory=dict)
    inputs: dict[str, None] = field(default_factory=dict)
    paths: dict[FieldPath, Position] = field(default_factory=dict)
    """Each path into the input, with its first use."""
    bare_in_block: set[FieldPath] = field(default_factory=set)
    """The paths that are written as one name, inside an `each` or a `with`."""
    names: set[str] = field(default_factory=set)
    """Every name that is read, at any depth."""
    steps_into_input: bool = False
    fixed_text: list[str] = field(default_factory=list)
    media: list[tuple[Call, Position, bool]] = field(default_factory=list)
    """Each {{media}}, and whether every call reaches it."""
    has_turn: bool = False
    """Whether anything can be printed outside the system section."""
    always_printed: dict[str, None] = field(default_factory=dict)
    bare_helpers: dict[str, Position] = field(default_factory=dict)
    system_start: Position | None = None
    system_text: list[tuple[str, Position]] = field(default_factory=list)
    system_uses: set[Use] = field(default_factory=set)


@dataclass(frozen=True)
class _Position:
    in_system: bool = False
    past_system: bool = False
    depends_on: Uses = frozenset()
    """What would move any system text that came next."""


def analyse(
    program: Program, find_partial: Callable[[str], Program | None], helpers: Mapping[str, Helper]
) -> Analysis:
    walker = _Walker(program, find_partial, helpers)
    walker.walk(program.nodes, Scope(), _Position())
    return walker.found


class _Walker:
    def __init__(
        self,
        program: Program,
        find_partial: Callable[[str], Program | None],
        helpers: Mapping[str, Helper],
    ) -> None:
        self.found = Analysis()
        self._places = dict(program.places)
        self._find_partial, self._helpers = find_partial, helpers
        self._nodes_visited = 0

    def walk(self, nodes: list[Node], scope: Scope, at: _Position) -> _Position:
        for node in nodes:
            place = self._places[id(node)]
            self._nodes_visited += 1
            if self._nodes_visited > MAX_NODES_VISITED or len(scope.inside) > syntax.MAX_NESTING:
                raise place.error("its partials expand too far")
            match node:
                case Text():
                    at = self._text(node.value, place, scope, at)
                case Mustache() if node.call["name"] in STRUCTURAL:
                    at = self._structure(node.call, place, scope, at)
                case Mustache():
                    names = self._call(node.call, place, scope).whole()
                    self.found.names.add(node.call["name"])
                    if not scope.conditions:
                        self.found.always_printed |= dict.fromkeys(sorted(names))
                    at = self._output(_uses(names, place), scope, at)
                case Block():
                    at = self._block(node, place, scope, at)
                case InlinePartial():
                    scope = replace(scope, inline={**scope.inline, node.name: node.body})
                case Partial() | PartialBlock():
                    at = self._partial(node, place, scope, at)
        return at

    def _text(self, text: str, place: Position, scope: Scope, at: _Position) -> _Position:
        if text.isspace():  # It matters only if more of the section follows.
            return replace(at, depends_on=at.depends_on | scope.conditions)
        if not scope.in_block:
            self.found.fixed_text.append(text.strip())
        if at.in_system:
            self.found.system_text.append((text, place))
        return self._output(frozenset(), scope, at)

    def _output(self, uses: Uses, scope: Scope, at: _Position) -> _Position:
        if not at.in_system:
            self.found.has_turn = True
            return replace(at, past_system=True)
        self.found.system_uses |= uses | scope.conditions | at.depends_on
        return at

    def _structure(self, call: Call, place: Position, scope: Scope, at: _Position) -> _Position:
        name = call["name"]
        self._check_arguments(call, place)
        if name == "history":
            if len(scope.contexts) > 1 or scope.contexts[0].path != "":
                raise place.error("{{history}} places earlier turns. A field is {{this.history}}.")
            return _Position(past_system=True)
        if name == "media":
            if "url" not in call["hash"] or at.in_system:
                raise place.error(
                    "{{media url=…}} needs a url, and cannot be in the system section"
                )
            self._arguments(call, place, scope)
            self.found.media.append((call, place, not scope.in_block))
            return self._output(frozenset(), scope, at)
        if call["args"][0][0] not in "\"'":
            raise place.error(f"{{{{{name}}}}} takes fixed text in quotes, never an input")
        if name == "section":
            return self._output(frozenset(), scope, at)
        role = call["args"][0][1:-1]
        if role not in ROLES:
            raise place.error(f"'{role}' is not a role. Use system, user or model.")
        if role != "system":
            return replace(at, in_system=False)
        if at.past_system:
            raise place.error("the system section must come first, or it cannot be cached")
        self.found.system_start = self.found.system_start or place
        return _Position(in_system=True, depends_on=scope.conditions)

    def _block(self, block: Block, place: Position, scope: Scope, at: _Position) -> _Position:
        call, name = block.call, block.call["name"]
        if name in BLOCKS:
            self._check_arguments(call, place)
            subject = self._value(call["args"][0], place, scope)
            conditions = _uses(self._arguments(call, place, scope), place)
        elif name in BUILT_IN or name in self._helpers or call["args"] or call["hash"]:
            raise place.error(f"'{name}' cannot open a block. These can: {', '.join(BLOCKS)}.")
        else:
            subject = self._value(name, place, scope)
            conditions = _uses(subject.whole(), place)
        inner = outer = replace(scope, conditions=scope.conditions | conditions, in_block=True)
        if name in ("each", "with") or name not in BLOCKS:
            item = subject.item(ITEM if name == "each" else ITEM_OR_SELF)
            item = subject if name == "with" else item
            index = replace(item, field_path=None)  # The second parameter is no part of the input.
            named = dict.fromkeys(call["params"], index) | dict.fromkeys(call["params"][:1], item)
            parameters = {**scope.parameters, **named}
            self.found.steps_into_input = True
            inner = replace(outer, contexts=(*scope.contexts, item), parameters=parameters)
        one, other = self.walk(block.body, inner, at), self.walk(block.inverse, outer, at)
        decided = conditions if one.in_system != other.in_system else frozenset()
        return _Position(
            one.in_system or other.in_system,
            one.past_system or other.past_system,
            one.depends_on | other.depends_on | decided,
        )

    def _partial(
        self, node: Partial | PartialBlock, place: Position, scope: Scope, at: _Position
    ) -> _Position:
        if node.name in scope.inside:  # Recursion: its body is being walked already.
            return at
        inner = replace(scope, inside=(*scope.inside, node.name))
        if node.name == "@partial-block" and node.name in scope.inline:
            return self.walk(scope.inline[node.name], inner, at)
        body = scope.inline.get(node.name)
        if body is None and (program := self._load(node.name)):
            body = program.nodes
        if isinstance(node, PartialBlock):
            if body is None:
                return self.walk(node.body, scope, at)
            inner = replace(inner, inline={**scope.inline, "@partial-block": node.body})
        if body is None:
            raise place.error(f"there is no partial '{node.name}': expected _{node.name}.prompt")
        context = self._value(node.context_path or "this", place, scope)
        named = {key: self._value(token, place, scope) for key, token in node.hash.items()}
        context = replace(context, fields={**context.fields, **named})
        return self.walk(body, replace(inner, contexts=(context,), parameters={}), at)

    def _load(self, name: str) -> Program | None:
        if name not in self.found.partials and (program := self._find_partial(name)):
            self.found.partials[name] = program
            self._places |= program.places
        return self.found.partials.get(name)

    def _call(self, call: Call, place: Position, scope: Scope, nested: bool = False) -> Value:
        name = call["name"]
        if name in STRUCTURAL or name in BLOCKS:
            form = f"{{{{#{name} …}}}}" if name in BLOCKS else "a tag of its own"
            raise place.error(f"'{name}' can only be used as {form}")
        if name not in BUILT_IN and name not in self._helpers:
            if nested or call["args"] or call["hash"]:
                raise place.error(f"there is no helper '{name}'. Add one with register_helper.")
            return self._value(name, place, scope)
        self._check_arguments(call, place)
        impure = name in self._helpers and not self._helpers[name].pure
        return Value(self._arguments(call, place, scope) | ({f"{name}()"} if impure else set()))

    def _check_arguments(self, call: Call, place: Position) -> None:
        name, given = call["name"], len(call["args"])
        if given != BUILT_IN.get(name, given):
            hint = "" if given else f" For an input of that name, write {{{{this.{name}}}}}."
            raise place.error(f"'{name}' takes {BUILT_IN[name]} argument(s), not {given}.{hint}")
        if not given and not call["hash"]:
            self.found.bare_helpers.setdefault(name, place)

    def _arguments(self, call: Call, place: Position, scope: Scope) -> frozenset[str]:
        tokens = [*call["args"], *call["hash"].values()]
        return frozenset().union(*(self._value(token, place, scope).whole() for token in tokens))

    def _value(self, token: str, place: Position, scope: Scope) -> Value:
        if call := syntax.subexpression(token):
            return self._call(call, place, scope, nested=True)
        if syntax.is_literal(token):
            return Value()
        value, parts = start_of(token, scope)
        for part in parts:
            value = value.child(part)
        if value.path and not value.path.startswith("@"):
            self.found.inputs[value.path.partition(".")[0]] = None
        if value.field_path:
            self.found.paths.setdefault(value.field_path, place)
            if len(scope.contexts) > 1 and parts == [token]:
                self.found.bare_in_block.add(value.field_path)
        self.found.names.update(parts)
        return value


def _uses(names: frozenset[str], place: Position) -> Uses:
    return frozenset(Use(name, place) for name in names)
