"""The `scenecall golden` commands."""

import contextlib
from typing import Annotated, Any

import typer

from scenecall.cli.operating import Reason, operating
from scenecall.cli.options import Simulate
from scenecall.cli.output import note, say
from scenecall.content.answers import parse_json
from scenecall.errors import ConfigError
from scenecall.helpers.text import json_text

app = typer.Typer(help="Add to a scene's golden set.", no_args_is_help=True)

Texts = list[str] | None


@app.command()
def add(
    call_id: Annotated[str, typer.Argument(help="The call, as `scenecall calls` lists it.")],
    contains: Annotated[Texts, typer.Option(help="A right answer has this text.")] = None,
    not_contains: Annotated[Texts, typer.Option(help="A right answer lacks this text.")] = None,
    regex: Annotated[Texts, typer.Option(help="A right answer matches this pattern.")] = None,
    field: Annotated[
        Texts, typer.Option(metavar="PATH=VALUE", help="A right answer has this value.")
    ] = None,
    as_answered: Annotated[
        bool,
        typer.Option("--as-answered", help="Expect the answer's numbers, booleans and choices."),
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="The case's name. Default: the call's id.")
    ] = None,
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Add a recorded call to its scene's golden set. Give a check; each may be repeated."""
    from scenecall.operations.evaluation import recorded_calls
    from scenecall.project.config_file import config_path

    if not (contains or not_contains or regex or field or as_answered):
        raise ConfigError(
            "Say what a right answer is, with --contains, --not-contains, --regex or --field. "
            "If this call's answer was right, and is JSON, --as-answered will do."
        )
    fields = dict(map(_read_field, field or ()))
    with operating(reason, simulate) as (operator, ledger):
        call = recorded_calls.read_call(ledger.tx, call_id)
        if as_answered and not call.answered_fields:
            raise ConfigError(
                "--as-answered: the call has no JSON answer with a number, a boolean or a choice. "
                "Free text differs from run to run, so give --contains or --regex."
            )
        fields = (call.answered_fields if as_answered else {}) | fields
        checks = {"contains": contains, "not_contains": not_contains, "regex": regex}
        expect = {check: given for check, given in {**checks, "fields": fields}.items() if given}
        case = ({"name": name} if name else {}) | call.case | {"expect": expect}
        recorded_calls.record_copy(operator, call)
        path = recorded_calls.add_case(config_path().with_name("golden"), call.scene, case)
    say(f"Added it to {path}, expecting {json_text(expect)}.")
    for remark in (*call.notes, "It is a user's text, which `erase` cannot reach there. Read it."):
        note(remark)


def _read_field(argument: str) -> tuple[str, Any]:
    path, equals, value = argument.partition("=")
    if not (path and equals):
        raise ConfigError(f"--field {argument}: write it as PATH=VALUE, such as category=billing")
    with contextlib.suppress(ValueError):
        return path, parse_json(value)
    return path, value
