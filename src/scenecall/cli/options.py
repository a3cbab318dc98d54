"""Options that several commands share."""

import contextlib
import sys
from datetime import datetime
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecall.content.answers import parse_json
from scenecall.errors import ConfigError
from scenecall.helpers.lookalikes import behind_json_error
from scenecall.helpers.money import MAX_AMOUNT

WithBalance = Annotated[
    bool, typer.Option("--balance", help="Also ask DeepSeek for each key's balance. It is free.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Simulate = Annotated[
    bool,
    typer.Option("--simulate", help="Use the simulated provider, which has a ledger of its own."),
]
SceneName = Annotated[str, typer.Argument(help="A scene in scenecall.yaml.")]
FirstDay = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="The first day, in the budget's time zone."),
]
LastDay = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="The last day, in the budget's time zone."),
]
Variant = Annotated[str | None, typer.Option(help="A variant of a flat .prompt file.")]
InputJson = Annotated[
    str,
    typer.Option(
        "--input", metavar="JSON", help="The prompt's values: a JSON object, @FILE, or - for stdin."
    ),
]
MessagesJson = Annotated[
    str, typer.Option("--messages", metavar="JSON", help="Earlier turns: a JSON list, or @FILE.")
]


def read_input(argument: str) -> dict[str, Any]:
    values = _read_json("--input", argument)
    if not isinstance(values, dict):
        raise ConfigError("""--input should be a JSON object, such as '{"text": "…"}'""")
    return values


def read_arguments(argument: str) -> dict[str, Any]:
    values = _read_json("--arguments", argument)
    if not isinstance(values, dict):
        raise ConfigError("""--arguments should be a JSON object, such as '{"amount": 50}'""")
    return values


def read_messages(argument: str) -> list[Any]:
    messages = _read_json("--messages", argument)
    if not isinstance(messages, list):
        raise ConfigError("--messages should be a JSON list of objects with `role` and `content`")
    return messages


def _read_json(option: str, argument: str) -> Any:
    try:
        if argument == "-":
            argument = sys.stdin.buffer.read().decode("utf-8-sig")
        elif argument.startswith("@"):
            argument = Path(argument[1:]).read_text(encoding="utf-8-sig")
        return parse_json(argument)
    except OSError as error:
        raise ConfigError(f"{option} {argument}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(
            f"{option} is not valid JSON: {error}{behind_json_error(error)}"
        ) from None


def read_amount(text: str) -> Decimal:
    with contextlib.suppress(InvalidOperation):
        if 0 <= (amount := Decimal(text)) <= MAX_AMOUNT:
            return amount
    raise ConfigError(f"'{text}' is not an amount such as 250 or 0.5.")
