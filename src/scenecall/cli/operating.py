"""Commands for whoever is on call. They take effect at once, on every worker."""

import contextlib
import getpass
import shlex
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.ledger import open_ledger
from scenecall.cli.options import AsJson, SceneName, Simulate, read_amount
from scenecall.cli.output import note, say, say_json, say_table
from scenecall.errors import ConfigError

if TYPE_CHECKING:
    from scenecall.ledger.controls import Operator
    from scenecall.operations.ledger_view import LedgerView

Reason = Annotated[str, typer.Option(help="Why you do this. It is recorded, with your login name.")]


class BreakerAction(StrEnum):
    OPEN = "open"
    RESET = "reset"


def cap(
    amount: Annotated[str, typer.Argument(help="An amount, or `reset` for the config's.")],
    tenant: Annotated[str | None, typer.Option(help="Change this tenant's daily cap.")] = None,
    monthly: Annotated[
        bool, typer.Option("--monthly", help="Change the tenant's monthly cap instead.")
    ] = False,
    user: Annotated[
        str | None, typer.Option(help="Change this user's cap for today, within --tenant.")
    ] = None,
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Change the platform's or a user's cap for today, or a tenant's until it is reset."""
    from scenecall.operations.caps import change_cap, changed_tenant_caps

    chosen = None if amount == "reset" else read_amount(amount)
    with operating(reason, simulate) as (operator, ledger):
        change_cap(operator, ledger.config.budget, chosen, tenant, monthly, user)
        standing = changed_tenant_caps(ledger.tx, ledger.config.budget) if tenant else []
    # Another of the tenant's caps may go on refusing the calls that this change was to let through.
    changed = None if user else "monthly" if monthly else "daily"
    for other in standing:
        if other["tenant"] == tenant and other["period"] != changed:
            flag = " --monthly" if other["period"] == "monthly" else ""
            note(
                f"The tenant's {other['period']} cap of {other['cap']:f} still applies. "
                f"To undo it: scenecall cap reset --tenant {shlex.quote(other['tenant'])}{flag}"
            )


def breaker(
    action: Annotated[BreakerAction, typer.Argument(help="What to do.")],
    provider: Annotated[str, typer.Argument(help="Its name in the config.")],
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Open or reset a provider's breaker. One that you open stays open until you reset it."""
    with operating(reason, simulate) as (operator, ledger):
        if provider not in ledger.config.providers:
            raise ConfigError(f"The providers are: {', '.join(ledger.config.providers)}.")
        (operator.open_breaker if action == BreakerAction.OPEN else operator.reset_breaker)(
            provider
        )


def pause(scene: SceneName, reason: Reason = "", simulate: Simulate = False) -> None:
    """Refuse new calls of a scene. Those that have begun finish."""
    from scenecall.project import Project

    with operating(reason, simulate) as (operator, ledger):
        operator.pause(scene if scene in ledger.config.scenes else Project.load().scene(scene).name)


def resume(scene: SceneName, reason: Reason = "", simulate: Simulate = False) -> None:
    """Take calls of a paused scene again."""
    with operating(reason, simulate) as (operator, ledger):
        if scene not in ledger.status()["paused"]:
            raise ConfigError(f"Scene '{scene}' is not paused.")
        operator.resume(scene)


def actions(
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many to list.")] = 30,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """List what operators have changed, newest first."""
    with open_ledger(simulate) as ledger:
        records = ledger.actions(limit)
    if as_json:
        say_json(records)
        return
    rows = ([f"{r['at']:%Y-%m-%d %H:%M}", r["operator"], r["action"], r["reason"]] for r in records)
    say_table(["when (UTC)", "who", "what", "why"], rows)


@contextlib.contextmanager
def operating(
    reason: str, simulate: bool, *, to_stderr: bool = False
) -> Iterator[tuple["Operator", "LedgerView"]]:
    """Make a change in one transaction, and then say what was recorded."""
    from scenecall.ledger.controls import Operator

    with open_ledger(simulate, writing=True) as ledger:
        yield Operator(ledger.tx, getpass.getuser(), reason), ledger
        done = ledger.actions(1)[0]["action"]
    (note if to_stderr else say)(f"Recorded: you {done}.")
