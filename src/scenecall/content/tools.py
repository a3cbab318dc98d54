"""Tools as a model sees them, and as an agent runs them."""

import inspect
import json
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol, runtime_checkable

import pydantic
from pydantic_core import to_jsonable_python

from scenecall.content import schemas
from scenecall.content.answers import parse_json
from scenecall.content.work_limits import OverLimit, checkpoint, seconds_for, time_limit
from scenecall.errors import InvalidInput
from scenecall.helpers.text import shorten, storable

MAX_TOOLS = 128
MAX_RESULT_CHARACTERS = 120_000
"""For a step's results together, which must fit one payload at twelve bytes a character."""
BAD_ARGUMENTS = "The arguments are not valid JSON"

_QUICK_PARTS, _QUICK_CHARACTERS = 300, 30_000
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_NO_PARAMETERS = {"type": "object", "properties": {}}


ApprovalRule = bool | Mapping[str, Any] | Callable[..., Any]
"""Which uses of a tool a person must approve. True means all of them. A mapping means those
whose arguments pass its JSON Schemas. An activity means those for which it does not return
False."""


@runtime_checkable
class DescribedTool(Protocol):
    def definition(self) -> Mapping[str, Any]:
        """Return the tool's name, description and parameters, as a model is given them."""


@dataclass(frozen=True)
class Tool:
    """An activity, with its options as a tool. For the defaults, pass the activity itself."""

    activity: Callable[..., Any]
    """The activity. Its type hints and its docstring describe it to the model."""
    approval: ApprovalRule = False
    """Which uses a person must approve. Give True for all, a mapping of arguments to JSON
    Schemas, or an activity that decides. See docs/tools.md."""
    timeout: timedelta = timedelta(minutes=1)
    """The time limit for each attempt."""
    attempts: int = 3
    """How often the activity is tried. Give 1 if it is not safe to repeat."""
    task_queue: str | None = None
    """The task queue that serves the activity. Default: the agent's."""


AnyTool = Tool | DescribedTool | Callable[..., Any] | Mapping[str, Any]
"""An activity, a workflow class, one of the tool classes, or a tool's definition in OpenAI's
shape."""


def tools_text(tools: Sequence[AnyTool], *, check_large_schemas: bool = False) -> str:
    """Return the tools' definitions as JSON text, or raise InvalidInput.

    The text is the same in every process and for any order of tools, because providers cache it.
    Large schemas are left for the worker to check, since they would block a caller's event loop.
    So are the limits on size and time, on which a flow's replay must not depend.
    """
    if len(tools) > MAX_TOOLS:
        raise InvalidInput(f"There are {len(tools):,} tools; the limit is {MAX_TOOLS}.")
    functions: dict[str, str] = {}
    parameters = []
    try:
        for function in map(_definition, tools):
            name = function.get("name")
            if not isinstance(name, str) or not _NAME.fullmatch(name) or name in functions:
                raise ValueError(
                    f"{shorten(repr(name), 80)} is not a name of its own in A-Z a-z 0-9 _ -"
                )
            parameters.append(function.get("parameters", _NO_PARAMETERS))
            functions[name] = schemas.schema_text({"type": "function", "function": dict(function)})
        _check_parameters(parameters, check_large_schemas)
    except (ValueError, TypeError, NameError, AttributeError, pydantic.PydanticUserError) as error:
        raise InvalidInput(f"A tool cannot be described: {error}") from None
    return f"[{','.join(functions[name] for name in sorted(functions))}]"


def _check_parameters(parameters: list[Any], check_large_schemas: bool) -> None:
    texts = list(map(schemas.schema_text, parameters))
    parts = schemas.count_parts(parameters)
    if not check_large_schemas:
        if parts <= _QUICK_PARTS and sum(map(len, texts)) <= _QUICK_CHARACTERS:
            for text in texts:
                schemas.check_form(text)
        return
    if parts > schemas.MAX_SCHEMA_PARTS:
        raise ValueError(
            f"the tools' schemas have {parts:,} parts; the limit is {schemas.MAX_SCHEMA_PARTS:,}"
        )
    for text in texts:
        schemas.compile_schema(text)


def parameters_by_name(text: str) -> dict[str, Any]:
    functions = (tool["function"] for tool in json.loads(text))
    return {function["name"]: function.get("parameters", _NO_PARAMETERS) for function in functions}


def problems_with(tool_calls: Sequence[Mapping[str, Any]], offered: str) -> list[str | None]:
    """Return, for each tool call, a message that tells the model why it cannot run, or None."""
    texts = {name: schemas.schema_text(each) for name, each in parameters_by_name(offered).items()}
    with time_limit(seconds_for(sum(len(call["arguments"]) for call in tool_calls))):
        return [_problem_with(call["name"], call["arguments"], texts) for call in tool_calls]


def _problem_with(name: str, arguments: str, parameters: Mapping[str, str]) -> str | None:
    if name not in parameters:
        return f"There is no tool '{shorten(name, 80)}'. The tools are: {', '.join(parameters)}."
    try:
        checkpoint()
        if not isinstance(value := parse_json(arguments), dict):
            raise ValueError("they must be one object")
        found = schemas.compile_schema(parameters[name])(value)
    except (ValueError, RecursionError) as error:
        # They are quoted because the history will hold {} in their place.
        return f"{BAD_ARGUMENTS}: {error}. They were: {shorten(arguments, 500)}"
    except OverLimit as error:
        return f"Checking the arguments against the schema {error}."
    return f"The arguments are wrong: {storable('; '.join(found))}" if found else None


def _definition(tool: AnyTool) -> Mapping[str, Any]:
    if isinstance(tool, Mapping):  # OpenAI's form, with or without its wrapper.
        if tool.get("type", "function") != "function":
            raise ValueError("only tools of the type function are supported")
        return {key: value for key, value in tool.get("function", tool).items() if key != "type"}
    if isinstance(tool, DescribedTool):
        return tool.definition()
    return describe(tool.activity if isinstance(tool, Tool) else tool)


def describe(function: Callable[..., Any]) -> dict[str, Any]:
    """Return a function as a tool, from its name, its docstring and its type hints."""
    hints = typing.get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        p.name: (hints.get(p.name, Any), ... if p.default is p.empty else p.default)
        for p in parameters_of(function)
    }
    config = pydantic.ConfigDict(extra="forbid")
    model = pydantic.create_model(function.__name__, __config__=config, **fields)
    return {
        "name": name_of(function),
        "description": inspect.getdoc(function) or "",
        "parameters": model.model_json_schema(),
    }


def name_of(function: Callable[..., Any]) -> str:
    definition = getattr(function, "__temporal_activity_definition", None)
    return str(definition.name) if definition else function.__name__


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [p for p in inspect.signature(function).parameters.values() if p.name != "self"]


def defaults_of(function: Callable[..., Any]) -> dict[str, Any]:
    return {p.name: _default(p) for p in parameters_of(function) if p.default is not p.empty}


def _default(parameter: inspect.Parameter) -> Any:
    default = parameter.default
    if isinstance(default, pydantic.fields.FieldInfo):
        default = None if default.is_required() else default.get_default(call_default_factory=True)
    return to_jsonable_python(default)


def shorten_result(result: str, room: int) -> str:
    """Return a tool's result cut to `room` characters, with a note if it was cut."""
    note = f" [cut from {len(result)} characters]" if len(result) > room else ""
    return storable(shorten(result, max(1, room - len(note)))) + note
