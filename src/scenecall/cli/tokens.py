"""The `scenecall tokens` commands."""

import re
from datetime import datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from scenecall.cli.ledger import open_ledger
from scenecall.cli.operating import Reason, operating
from scenecall.cli.options import AsJson, Simulate
from scenecall.cli.output import note, say, say_json, say_table
from scenecall.errors import ConfigError

app = typer.Typer(help="Create, list and revoke the HTTP API's tokens.", no_args_is_help=True)

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="A name for the token.")],
    tenant: Annotated[
        str | None, typer.Option(help="The tenant that it calls as. Default: the token's name.")
    ] = None,
    scenes: Annotated[
        list[str] | None, typer.Option(help="Allow only these scenes. Repeat it, or use commas.")
    ] = None,
    expires: Annotated[
        str | None,
        typer.Option(help="When it expires: after a time such as 12h or 90d, or as a date begins."),
    ] = None,
    for_operator: Annotated[
        bool,
        typer.Option(
            "--operator", help="Make a token for the dashboard and the operators' routes."
        ),
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="An operator's token that can change nothing.")
    ] = False,
    reason: Reason = "",
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Create a token, and print it. It cannot be shown again."""
    from scenecall.ledger import tokens
    from scenecall.ledger.tokens import Grant, Role

    role = Role.READ_ONLY if read_only else Role.OPERATOR if for_operator else Role.TENANT
    token, allowed = tokens.new_token(), _read_scenes(scenes) if scenes else None
    with operating(reason, simulate, to_stderr=True) as (operator, ledger):
        is_first, zone = not tokens.version(ledger.tx).created, ledger.config.budget.timezone
        expires_at = None if expires is None else _read_expiry(expires, ledger.tx.now, zone)
        tokens.create(operator, token, Grant(name, role, tenant, allowed, expires_at))
    if as_json:
        say_json({"token": token})
    else:
        say(token)
    note("Keep this token now. It cannot be shown again.")
    if is_first:
        note("From now on, every server asks for a token. The dashboard needs an operator's.")


@app.command("list")
def list_tokens(simulate: Simulate = False, as_json: AsJson = False) -> None:
    """List each token's name, terms and state. Those in environment variables are left out."""
    from scenecall.ledger import tokens

    with open_ledger(simulate) as ledger:
        records = tokens.describe_all(ledger.tx)
    if as_json:
        say_json(records)
        return
    rows = (
        [
            *(r["name"], r["state"], r["role"], r["tenant"]),
            r["tenant"] and ",".join(r["scenes"] or ["*"]),
            r["expires_at"] and f"{r['expires_at']:%Y-%m-%d %H:%M}",
            r["created_by"],
        ]
        for r in records
    )
    say_table(["name", "state", "role", "tenant", "scenes", "expires (UTC)", "created by"], rows)


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The token's name.")],
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Revoke a token, on every server. Calls that it has started finish."""
    from scenecall.ledger import tokens

    with operating(reason, simulate) as (operator, _):
        tokens.revoke(operator, name)


def _read_scenes(groups: list[str]) -> list[str]:
    from scenecall.project import Project

    project = Project.load()
    names = (name.strip() for group in groups for name in group.split(","))
    return [project.scene(name).name for name in dict.fromkeys(names) if name]


def _read_expiry(text: str, now: datetime, timezone: str) -> datetime:
    try:
        if duration := re.fullmatch(r"(\d+)([smhd])", text):
            return now + timedelta(**{_UNITS[duration[2]]: int(duration[1])})
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise ConfigError(
            f"--expires {text}: give a time such as 12h or 90d, or a date such as 2027-06-30."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))
