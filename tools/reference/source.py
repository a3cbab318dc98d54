"""Reads definitions as they are written.

Python keeps no docstring for an attribute, and each version prints annotations in its own way.
The source has neither problem, and reading it here costs the package nothing at import.
"""

import ast
import functools
import importlib.util
import inspect
import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Definition:
    """A class, a function or a variable."""

    name: str
    doc: str | None
    annotation: str = ""
    """A variable's type, or what a function returns."""
    value: str = ""
    signature: str = ""
    """Only a function has one."""
    decorators: tuple[str, ...] = ()
    bases: tuple[str, ...] = ()
    members: tuple["Definition", ...] = ()
    """A class's own members, or the documented attributes that a method sets on `self`."""


@functools.cache
def definitions(module: str) -> dict[str, Definition]:
    """Return a module's definitions by name. Of a function's overloads, the last is kept."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    text = Path(spec.origin).read_text("utf-8")
    return {found.name: found for found in _read(ast.parse(text).body, text)}


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("scenecall.")


def own_members(cls: type) -> dict[str, Definition]:
    return {member.name: member for member in definitions(cls.__module__)[cls.__name__].members}


def members(cls: type) -> dict[str, Definition]:
    """Return a class's members, with inherited ones. An override may inherit its docstring."""
    found: dict[str, Definition] = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        for name, member in own_members(base).items():
            inherited = found[name].doc if name in found else None
            found[name] = replace(member, doc=member.doc or inherited)
    return found


def _read(body: list[ast.stmt], text: str) -> Iterator[Definition]:
    for node, following in itertools.zip_longest(body, body[1:]):
        match node:
            case ast.ClassDef():
                inside = tuple(_read(node.body, text))
                bases = tuple(_written(base, text) for base in node.bases)
                yield Definition(node.name, ast.get_docstring(node), bases=bases, members=inside)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield _function(node, text)
            case ast.AnnAssign(target=target) | ast.Assign(targets=[target]):
                yield Definition(
                    name=_written(target, text).removeprefix("self."),
                    doc=_docstring(following),
                    annotation=_written(getattr(node, "annotation", None), text),
                    value=_written(node.value, text),
                )


def _function(node: Function, text: str) -> Definition:
    lines = text.split("\n")[node.lineno - 1 : node.body[0].lineno - 1]
    header = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    return Definition(
        name=node.name,
        doc=ast.get_docstring(node),
        annotation=_written(node.returns, text),
        signature=textwrap.dedent(header).rstrip().removesuffix(":"),
        decorators=tuple(_written(decorator, text) for decorator in node.decorator_list),
        members=tuple(found for found in _read(node.body, text) if found.doc),
    )


def _docstring(node: ast.stmt | None) -> str | None:
    match node:
        case ast.Expr(value=ast.Constant(value=str(doc))):
            return inspect.cleandoc(doc)
    return None


def _written(node: ast.expr | None, text: str) -> str:
    """Return an expression's source on one line."""
    if node is None:
        return ""
    lines = text.split("\n")[node.lineno - 1 : node.end_lineno]
    encoded = [line.encode() for line in lines]  # Columns count bytes.
    encoded[-1] = encoded[-1][: node.end_col_offset]
    encoded[0] = encoded[0][node.col_offset :]
    return (
        " ".join(line.decode().strip() for line in encoded).replace("[ ", "[").replace(", ]", "]")
    )
