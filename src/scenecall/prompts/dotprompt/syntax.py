"""Parse Handlebars into the engine's nodes, and remember the line of each.

The engine's own parser has no line numbers, drops `{{else each}}`, and knows no `.length`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dotpromptz_handlebars import _render as engine
from dotpromptz_handlebars._types import (
    Block,
    InlinePartial,
    Mustache,
    Node,
    Partial,
    PartialBlock,
    TagToken,
    Text,
)

from scenecall.errors import ConfigError
from scenecall.helpers.text import shorten

MAX_NESTING = 32
LENGTH = "$length"
"""The helper that `x.length` is rewritten to."""

Call = dict[str, Any]
"""The engine's form of a tag: `name`, `args`, `hash` and block `params`, all as source text."""

_GUARD = "\x00"
_BETWEEN_TAGS = re.compile(r"(?<=[^~]\}\})[ \t]++(?=\{\{(?!~))")
_ELSE = re.compile(r"(?:else(?:\s+(?P<chained>\S.*))?|\^)", re.DOTALL)
_LENGTH_OF = re.compile(r"(?:(?P<owner>.+)[./])?(?:length|\[length\])")
_LITERAL = re.compile(r"""(?s)".*"|'.*'|-?\d+(?:\.\d+)?|true|false|null|undefined""")


@dataclass(frozen=True)
class Position:
    file: str
    line: int

    def error(self, problem: str) -> ConfigError:
        return ConfigError(f"{self.file}:{self.line}: {problem}")


@dataclass
class Program:
    nodes: list[Node]
    places: dict[int, Position] = field(default_factory=dict)
    """By a node's `id`, since the engine's nodes have slots and no hash."""


def parse(source: str, file: str, first_line: int = 1) -> Program:
    # The engine takes spaces between two tags for the end of a line, and may drop them.
    source = _BETWEEN_TAGS.sub(lambda spaces: spaces[0] + _GUARD, source)
    try:
        tokens = engine._tokens(source)
    except ValueError as error:
        line = first_line + source.count("\n", 0, max(0, source.rfind("{{")))
        raise Position(file, line).error(f"not valid Handlebars: {error}") from None
    return _Parser(_with_places(tokens, source, file, first_line)).parse()


def is_literal(token: str) -> bool:
    return _LITERAL.fullmatch(token) is not None


def subexpression(token: str) -> Call | None:
    return engine._call(token[1:-1].strip()) if token.startswith("(") else None


def path_parts(path: str) -> list[str]:
    return engine._parts(path)


def _with_places(
    tokens: list[TagToken | str], source: str, file: str, line: int
) -> Iterator[tuple[TagToken | str, Position]]:
    """Yield each token with its position. Each is searched for after the one before it."""
    start = end = 0
    for token in tokens:
        is_tag = isinstance(token, TagToken)
        piece = token.body if isinstance(token, TagToken) else token.removesuffix("{{")
        found = source.find(piece, max(end, source.find("{{", end)) if is_tag else end)
        if found >= 0 and not (isinstance(token, TagToken) and token.raw_block):
            line += source.count("\n", start, found)
            start, end = found, found + len(piece)
        yield token, Position(file, line)


class _Parser:
    def __init__(self, tokens: Iterator[tuple[TagToken | str, Position]]) -> None:
        self._tokens = tokens
        self._places: dict[int, Position] = {}

    def parse(self) -> Program:
        nodes, stop = self._until_stop(0)
        if stop is not None:
            raise stop[1].error(f"{_format_tag(stop[0])} is outside any block")
        return Program(nodes, self._places)

    def _until_stop(self, depth: int) -> tuple[list[Node], tuple[str, Position] | None]:
        """Return the nodes up to the next `else` or closing tag, and that tag."""
        nodes: list[Node] = []
        for token, place in self._tokens:
            if isinstance(token, str):
                nodes += [self._at(place, Text(token.replace(_GUARD, "")))] if token else []
            elif token.body.startswith("/") or _ELSE.fullmatch(token.body):
                return nodes, (token.body, place)
            elif token.raw_block:
                nodes += self._body("/" + token.body[1:], token.body, place, depth)
            elif not token.body.startswith("!"):
                nodes.append(self._at(place, self._tag(token, place, depth)))
        return nodes, None

    def _tag(self, token: TagToken, place: Position, depth: int) -> Node:
        tag = token.body
        if tag.startswith("#*inline"):
            name = tag.removeprefix("#*inline").strip().strip("\"'")
            return InlinePartial(name, self._body("/inline", tag, place, depth))
        if tag.startswith((">", "#>")):
            call = _call(tag.partition(">")[2], place)
            if call["name"].startswith("(") or len(call["args"]) > 1:
                raise place.error("a partial takes a fixed name, and one context at most")
            context = next(iter(call["args"]), None)
            if tag.startswith(">"):
                return Partial(call["name"], context, call["hash"], token.indent)
            body = self._body(f"/{call['name']}", tag, place, depth)
            return PartialBlock(call["name"], body, context, call["hash"])
        if tag.startswith(("#", "^")):
            call = _call(tag[1:], place)
            block = self._block(call, f"/{call['name']}", tag, place, depth)
            return Block(call, block.inverse, block.body) if tag[0] == "^" else block
        call = _call(tag.removeprefix("&"), place)
        if not call["args"] and not call["hash"]:
            if call["literal"]:  # Handlebars.js reads {{"a b"}} as the field of that name.
                call = _call(f"[{call['name']}]", place)
            call = subexpression(_with_length(call["name"])) or call
        return Mustache(call)

    def _block(self, call: Call, closing: str, tag: str, place: Position, depth: int) -> Block:
        if depth >= MAX_NESTING:
            raise place.error(f"blocks are nested more than {MAX_NESTING} deep")
        body, stop = self._until_stop(depth + 1)
        if stop is None or not (otherwise := _ELSE.fullmatch(stop[0])):
            _require(closing, stop, tag, place)
            return Block(call, body, [])
        if not otherwise["chained"]:
            return Block(call, body, self._body(closing, tag, place, depth))
        chained = self._block(_call(otherwise["chained"], stop[1]), closing, tag, place, depth + 1)
        return Block(call, body, [self._at(stop[1], chained)])

    def _body(self, closing: str, tag: str, place: Position, depth: int) -> list[Node]:
        if depth >= MAX_NESTING:
            raise place.error(f"blocks are nested more than {MAX_NESTING} deep")
        nodes, stop = self._until_stop(depth + 1)
        _require(closing, stop, tag, place)
        return nodes

    def _at(self, place: Position, node: Node) -> Node:
        self._places[id(node)] = place
        return node


def _require(closing: str, stop: tuple[str, Position] | None, tag: str, place: Position) -> None:
    if stop is None:
        raise place.error(f"{_format_tag(tag)} is never closed with {_format_tag(closing)}")
    if stop[0].replace(" ", "") != closing:
        raise stop[1].error(
            f"found {_format_tag(stop[0])}, but {_format_tag(tag)} needs {_format_tag(closing)}"
        )


def _call(text: str, place: Position) -> Call:
    try:
        # The engine knows only single spaces around `as |x|` and none around `=`.
        text = re.sub(r"""("[^"]*"|'[^']*')|\s*(=)\s*|\s+""", _normalize_space, text.strip())
        text = text.replace(_GUARD, "")
        if text.count("(") > 4 * MAX_NESTING:
            raise ValueError("it has too many subexpressions")
        call = _rewritten(engine._call(text))
    except ValueError as error:
        raise place.error(f"{_format_tag(text)} is not valid Handlebars: {error}") from None
    if "length" in call["params"]:
        raise place.error("a block parameter cannot be named length")
    return call


def _normalize_space(match: re.Match[str]) -> str:
    return match[1] or match[2] or " "


def _rewritten(call: Call) -> Call:
    args = [_with_length(token) for token in call["args"]]
    return call | {"args": args, "hash": {k: _with_length(v) for k, v in call["hash"].items()}}


def _with_length(token: str) -> str:
    if call := subexpression(token):
        call = _rewritten(call)
        named = (f"{key}={value}" for key, value in call["hash"].items())
        return f"({' '.join([call['name'], *call['args'], *named])})"
    if not is_literal(token) and (match := _LENGTH_OF.fullmatch(token)):
        return f"({LENGTH} {match['owner'] or 'this'})"
    return token


def _format_tag(tag: str) -> str:
    return "{{" + shorten(" ".join(tag.split()), 60) + "}}"
