"""The `scenecall calls`, `costs` and `status` commands."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.options import AsJson, FirstDay, LastDay, Simulate, WithBalance
from scenecall.cli.output import note, say, say_json
from scenecall.errors import ConfigError

if TYPE_CHECKING:
    from scenecall.operations.ledger_view import LedgerView
    from scenecall.project.config import Config
    from scenecall.providers.balance import Balance


def calls(
    call_id: Annotated[str | None, typer.Argument(help="Show this call in full.")] = None,
    scene: Annotated[str | None, typer.Option(help="List only this scene's attempts.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many to list.")] = 30,
    refused: Annotated[
        bool, typer.Option("--refused", help="List only the calls that were refused.")
    ] = False,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """List the latest attempts and refusals, or show one call with its messages and answers.

    With --json, the list has only the attempts. Add --refused to get the refused calls instead.
    """
    from scenecall.cli import views

    with open_ledger(simulate) as ledger:
        if call_id is not None:
            (say_json if as_json else views.show_call)(ledger.call(call_id))
        elif refused:
            (say_json if as_json else views.show_refusals)(ledger.refused_calls(limit, scene))
        elif as_json:
            say_json(ledger.attempts(limit, scene))
        else:
            views.show_latest(
                ledger.attempts(limit, scene), ledger.refused_calls(limit, scene), limit
            )


def costs(
    by: Annotated[
        list[str] | None,
        typer.Option(
            help="Group by day, scene (the default), provider, model, prompt, version, variant, "
            "track, outcome, reason, tenant, user or flow. Repeat it, or use commas."
        ),
    ] = None,
    since: FirstDay = None,
    until: LastDay = None,
    flow: Annotated[str | None, typer.Option(help="Only this flow, on whichever days.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Show spend: today's, unless --since or --until is given."""
    from scenecall.cli import views
    from scenecall.ledger.reports import dimensions_named

    try:
        dimensions = dimensions_named(by or ["scene"])
    except ValueError as error:
        raise ConfigError(f"--by {error}") from None
    with open_ledger(simulate) as ledger:
        first = since.date() if since else ledger.first_day(flow) if flow else None
        only = {"flow": flow} if flow else {}
        report = ledger.costs(dimensions, first, until and until.date(), **only)
        (say_json if as_json else views.show_costs_as_csv if as_csv else views.show_costs)(report)


def status(
    balance: WithBalance = False, simulate: Simulate = False, as_json: AsJson = False
) -> None:
    """Show today's budget, and each provider's breaker, limits and queue.

    It also shows the routes that are not filed, and the alerts that did not arrive.
    """
    from scenecall.cli import views

    with open_ledger(simulate) as ledger:
        record = ledger.status()
    balances = _balances(ledger.config, simulate) if balance else []
    if as_json:
        say_json(record | {"balances": list(map(vars, balances))} if balance else record)
    else:
        views.show_status(record)
        if balances:
            say("\n" + "\n".join(map(str, balances)))


def _balances(config: "Config", simulate: bool) -> list["Balance"]:
    from scenecall.operations.balances import NONE_TO_ASK, all_balances
    from scenecall.project.config_file import config_path
    from scenecall.runtime.home import Home

    home = Home(config_path(), simulate).simulated_if_dev_is()
    if not (balances := asyncio.run(all_balances(config, home.simulated))):
        note(NONE_TO_ASK)
    return balances


@contextlib.contextmanager
def open_ledger(simulate: bool, writing: bool = False) -> Iterator["LedgerView"]:
    from scenecall.operations.ledger_view import open_ledger_view
    from scenecall.project.config_file import config_path, load_config
    from scenecall.runtime.home import Home

    config, _ = load_config(config_path())
    home = Home(config_path(), simulate).simulated_if_dev_is()
    with open_ledger_view(config, home.database_url(), writing) as ledger:
        if home.simulated:
            note("This is the ledger of the simulated provider.")
        elif home.has_simulation and not ledger.attempts(limit=1):
            note("Simulated calls are in a ledger of their own: add --simulate to see it.")
        yield ledger
