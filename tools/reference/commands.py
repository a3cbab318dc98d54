"""docs/reference/commands.md, from the Typer app."""

from collections.abc import Iterator
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Any

import typer

from scenecall import cli
from tools.reference.markdown import code, description, document, generated_from, link, table

INTRODUCTION = f"""
# Commands

```sh
scenecall call summarize --input '{{"text": "Hello"}}' --simulate
scenecall costs --by scene,model --simulate
```

{generated_from("the commands' help texts")}

`scenecall --version` shows the version, and every command takes `--help`.
[Running it](../running.md#commands) explains exit statuses, `--json` and `--simulate`.
"""

_VALUE_NAMES = {int: "N", float: "NUMBER", Path: "PATH", datetime: "YYYY-MM-DD"}

# Typer keeps the classes of its commands and parameters private.
Command = Any
Parameter = Any


def page() -> str:
    commands = dict(_commands("scenecall", typer.main.get_command(cli.app)))
    summaries = (
        [link(code(name.removeprefix("scenecall ")), name), _help(name, command).split("\n\n")[0]]
        for name, command in commands.items()
    )
    sections = (block for name, command in commands.items() for block in _section(name, command))
    return document([INTRODUCTION, table(["Command", "Does"], summaries), *sections])


def _commands(name: str, command: Command) -> Iterator[tuple[str, Command]]:
    _help(name, command)  # A group gets no section, but `--help` shows its text.
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, subcommand in command.commands.items():
        yield from _commands(f"{name} {word}", subcommand)


def _help(name: str, command: Command) -> str:
    return description(command.help, name)


def _section(name: str, command: Command) -> Iterator[str]:
    arguments = [_usage(p) for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p.param_type_name == "option"]
    usage = [name, *arguments, *(_usage(option) for option in options if option.required)]
    if any(not option.required for option in options):
        usage.append("[OPTIONS]")
    yield f"## {name}"
    yield f"```text\n{' '.join(usage)}\n```"
    yield _help(name, command)
    rows = ([code(_usage(p)), _default(p), _meaning(name, p)] for p in command.params)
    yield table(["Argument or option", "Default", "Meaning"], rows)


def _usage(parameter: Parameter) -> str:
    kind = parameter.type_descriptor.annotation
    if parameter.param_type_name == "argument":
        is_choice = isinstance(kind, type) and issubclass(kind, Enum)
        choices = "|".join(choice.value for choice in kind) if is_choice else ""
        name = (parameter.metavar or choices or parameter.name.upper()).strip("[]")
        return name if parameter.required else f"[{name}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return flags
    return f"{flags} {parameter.metavar or _VALUE_NAMES.get(kind, 'TEXT')}"


def _default(parameter: Parameter) -> str:
    if parameter.required:
        return "required"
    if parameter.default is True:
        return code(parameter.opts[0])
    if parameter.default is False or parameter.default in (None, ""):
        return ""
    return code(parameter.default)


def _meaning(command: str, parameter: Parameter) -> str:
    text = description(parameter.help, f"{command} {parameter.opts[0]}")
    if parameter.min is not None and parameter.max is not None:
        return f"{text} Range: {parameter.min:,} to {parameter.max:,}."
    return text
