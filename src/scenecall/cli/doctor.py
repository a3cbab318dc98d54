"""The `scenecall doctor` command."""

import asyncio
import logging
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.environment import origin_note
from scenecall.cli.options import AsJson, Simulate, WithBalance
from scenecall.cli.output import note, say, say_json
from scenecall.helpers.logs import log_to_terminal

if TYPE_CHECKING:
    from scenecall.operations.checks import Check


def doctor(
    context: typer.Context,
    live: Annotated[
        bool, typer.Option("--live", help="Also try each route with small, paid requests.")
    ] = False,
    balance: WithBalance = False,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Check the config, prompts, keys, database, alerts, Temporal, workers and prices."""
    from scenecall.operations.doctor import run_checks

    checks: list[Check] = []

    async def run() -> None:
        async for check in run_checks(live, simulate, balance):
            if not as_json:
                _show(check, checks[-1].route if checks else None)
            elif check.name == "live":  # What it may cost must be seen before it is spent.
                note(check.detail)
            checks.append(check)

    log_to_terminal(logging.WARNING)
    asyncio.run(run())
    if as_json:
        say_json([{k: v for k, v in vars(check).items() if v is not None} for check in checks])
    if failures := [check.detail for check in checks if check.state == "failed"]:
        if origin := origin_note("\n".join(failures), context.ensure_object(list)):
            note(origin)
        raise typer.Exit(1)


def _show(check: "Check", route_above: str | None) -> None:
    if check.route != route_above:
        say(f"\n{check.route}" if check.route else "")
    say(f"{check.state:<8} {check.name:<10} " + check.detail.replace("\n", "\n" + " " * 20))
