"""docs/reference/python.md, from the public modules' signatures and docstrings."""

import dataclasses
import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import scenecall
from scenecall import flows, testing
from scenecall.client.blocking import BlockingHandle
from scenecall.client.blocking_agents import BlockingAgent
from scenecall.contract.agents import AgentOptions
from scenecall.contract.embedding import EmbedOptions
from scenecall.contract.options import CallOptions, SharedOptions
from scenecall.flows.calling import FlowAgentOptions, FlowCallOptions
from scenecall.flows.embedding import FlowEmbedOptions
from scenecall.wire import AgentProgress, ToolCall
from tools.reference import source
from tools.reference.markdown import (
    code,
    description,
    document,
    generated_from,
    link,
    python_block,
    table,
)
from tools.reference.source import Definition

INTRODUCTION = f"""
# Python API

```python
import scenecall

with scenecall.connect_blocking(simulate=True) as scenes:
    result = scenes.call("summarize", {{"text": "Hello"}}, tenant="acme")
    print(result.text, result.cost)
```

{generated_from("signatures and docstrings")}

[Calling scenes](../calls.md) and [Flows](../flows.md) show how these are used.
Where a signature has `**options`, the keyword arguments are under [Options](#options).
"""

MODULES = (scenecall, flows, testing)
OPTIONS = (
    *(SharedOptions, CallOptions, AgentOptions, EmbedOptions),
    *(FlowCallOptions, FlowAgentOptions, FlowEmbedOptions),
)
RETURNED = (AgentProgress, BlockingAgent, BlockingHandle, ToolCall)
"""Users get these from a method, and never import them."""
ALIASES = {
    "AnyTool": "scenecall.content.tools",
    "ApprovalRule": "scenecall.content.tools",
    "EventKind": "scenecall.contract.agent_events",
    "Input": "scenecall.contract.options",
    "Status": "scenecall.client.call_handle",
    "Texts": "scenecall.contract.embedding",
}
"""Names that signatures use, with their modules."""
BLOCKING: dict[type, type] = {
    scenecall.BlockingScenes: scenecall.Scenes,
    BlockingHandle: scenecall.CallHandle,
    BlockingAgent: scenecall.AgentHandle,
}
"""Each class that wraps an asynchronous one. Its methods are described there."""


def page() -> str:
    sections = (block for module in MODULES for block in _module(module))
    return document([INTRODUCTION, *sections, *_options(), *_returned(), *_aliases(), *_errors()])


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: getattr(module, name) for name in module.__all__}


def _is_error(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Exception)


def _module(module: ModuleType) -> Iterator[str]:
    public = {name: value for name, value in _public(module).items() if not _is_error(value)}
    # A name that `scenecall` has too is described only there.
    homes = {name: scenecall if name in scenecall.__all__ else module for name in public}
    titles = {name: f"{home.__name__}.{name}" for name, home in homes.items()}
    links = [link(code(name), title) for name, title in titles.items()]
    if module is scenecall:
        links.append(f"and the {link('errors', 'Errors')}")
    yield f"## {module.__name__}"
    yield description(module.__doc__, module.__name__)
    yield ", ".join(links) + "."
    for name, value in public.items():
        if homes[name] is module:
            yield from _entry(titles[name], name, value)


def _entry(title: str, name: str, value: Any) -> Iterator[str]:
    definition = _definition(name, value)
    yield f"### {title}"
    if definition.signature or definition.value:
        yield python_block(definition.signature or f"{name} = {definition.value}")
    yield description(definition.doc, title)
    if isinstance(value, type):
        yield from _class(value, source.members(value))


def _definition(name: str, value: Any) -> Definition:
    if inspect.isclass(value) or inspect.isfunction(value):
        return source.definitions(value.__module__)[name]
    # A type alias does not know its module.
    modules = [module for module in sorted(sys.modules) if module.startswith("scenecall.")]
    holders = (m for m in modules if vars(sys.modules[m]).get(name) is value)
    return next(source.definitions(m)[name] for m in holders if name in source.definitions(m))


def _class(cls: type, members: dict[str, Definition]) -> Iterator[str]:
    constructor = members.get("__init__")
    # A client or a handle comes from a function, and its constructor takes internal objects.
    if constructor and not cls.__name__.endswith(("Scenes", "Handle", "Agent")):
        yield python_block(constructor.signature)
        yield constructor.doc or ""
    # What overrides a library's method is called by that library, not by users.
    hooks = {name for base in cls.__mro__ if not source.is_ours(base) for name in vars(base)}
    public = [m for name, m in members.items() if not name.startswith("_") and name not in hooks]
    public = [member for member in public if not (member.doc or "").startswith("Internal.")]
    attributes = [*(constructor.members if constructor else ()), *filter(_is_attribute, public)]
    yield table(["Attribute", "Type", "Default", "Meaning"], (_row(cls, a) for a in attributes))
    for method in public:
        if not _is_attribute(method):
            title = f"{cls.__name__}.{method.name}"
            yield f"#### {title}"
            yield python_block(method.signature)
            yield description(method.doc or _as_blocking_form(cls, method.name), title)


def _as_blocking_form(cls: type, method: str) -> str | None:
    if cls not in BLOCKING or not hasattr(BLOCKING[cls], method):
        return None
    original = f"{BLOCKING[cls].__name__}.{method}"
    return f"The blocking form of {link(code(original), original)}."


def _is_attribute(member: Definition) -> bool:
    return not member.signature or bool({"property", "cached_property"} & set(member.decorators))


def _row(cls: type, attribute: Definition) -> list[str]:
    return [
        code(attribute.name),
        code(attribute.annotation) if attribute.annotation else "",
        _default(cls, attribute.name),
        description(attribute.doc, f"{cls.__name__}.{attribute.name}"),
    ]


def _default(cls: type, name: str) -> str:
    field = getattr(cls, "__dataclass_fields__", {}).get(name)
    if field is None:
        return ""
    if field.default_factory in (list, dict):
        return code(field.default_factory())
    if field.default is dataclasses.MISSING:
        return ""
    return code(repr(field.default).removeprefix("datetime."))


def _options() -> Iterator[str]:
    yield "## Options"
    yield "These are keyword arguments. Each is optional."
    for options in OPTIONS:
        definition = source.definitions(options.__module__)[options.__name__]
        yield f"### {options.__name__}"
        yield description(definition.doc, options.__name__)
        for base in definition.bases:
            if base != "TypedDict":
                yield f"They include all of {link(code(base), base)}."
        rows = (_row(options, member) for member in definition.members)
        yield table(["Option", "Type", "Default", "Meaning"], rows)


def _returned() -> Iterator[str]:
    yield "## Returned types"
    yield "Methods return these. You do not need to import them."
    for cls in RETURNED:
        yield from _entry(cls.__name__, cls.__name__, cls)


def _aliases() -> Iterator[str]:
    aliases = (source.definitions(module)[name] for name, module in ALIASES.items())
    rows = ([code(a.name), code(a.value), description(a.doc, a.name)] for a in aliases)
    yield "## Type aliases"
    yield table(["Name", "Stands for", "Meaning"], rows)


def _errors() -> Iterator[str]:
    errors = {name: value for name, value in _public(scenecall).items() if _is_error(value)}
    definitions = {name: _definition(name, error) for name, error in errors.items()}
    rows = (
        [code(name), code(*definition.bases), description(definition.doc, name)]
        for name, definition in definitions.items()
    )
    yield "## Errors"
    yield "Import these from `scenecall`."
    yield table(["Error", "Derives from", "Meaning"], rows)
    for name, error in errors.items():
        if members := source.own_members(error):
            yield f"### scenecall.{name}"
            yield from _class(error, members)
