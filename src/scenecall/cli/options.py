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
from scenecall.helpers.money import MAX_AMOUNT

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Simulate = Annotated[
    bool,
    typer.Option("--simulate", help="Use the simulated provider, which has a ledger of its own."),
]
Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A budget day.")]
Variant = Annotated[str | None, typer.Option(help="A variant of a flat .prompt file.")]
InputJson = Annotated[
    str,
    typer.Option(
        "--input", metavar="JSON", help="The prompt's values: a JSON object, @FILE, or - for stdin."
    ),
]


def read_input(argument: str) -> dict[str, Any]:
    try:
        if argument == "-":
            argument = sys.stdin.buffer.read().decode("utf-8-sig")
        elif argument.startswith("@"):
            argument = Path(argument[1:]).read_text(encoding="utf-8-sig")
        values = parse_json(argument)
    except OSError as error:
        raise ConfigError(f"--input {argument}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"--input is not valid JSON: {error}") from None
    if not isinstance(values, dict):
        raise ConfigError("""--input should be a JSON object, such as '{"text": "…"}'""")
    return values


def read_amount(text: str) -> Decimal:
    with contextlib.suppress(InvalidOperation):
        if 0 <= (amount := Decimal(text)) <= MAX_AMOUNT:
            return amount
    raise ConfigError(f"'{text}' is not an amount such as 250 or 0.5.")
