"""The `scenecall audit` and `erase` commands."""

import contextlib
import getpass
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.operating import Reason
from scenecall.cli.options import AsJson, Simulate
from scenecall.cli.output import say, say_json
from scenecall.helpers.money import format_nanos

if TYPE_CHECKING:
    from scenecall.ledger.database import Database


def audit(
    repair: Annotated[bool, typer.Option("--repair", help="Set counters from the rows.")] = False,
    reason: Reason = "",
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Check that each counter equals its rows and open holds, and that no row is stuck."""
    from scenecall.ledger import attempts, audit
    from scenecall.ledger.controls import Operator
    from scenecall.ledger.tables import Outcome

    problems = []
    with _database(simulate) as database:
        with database.transaction(writing=False) as tx:
            accounts, stuck = audit.suspects(tx), audit.stuck(tx)
        for account in accounts:
            with database.transaction() as tx:
                if drift := audit.check_account(tx, account, repair):
                    problems.append(
                        f"{account}: the counter says "
                        f"{format_nanos(drift.counter.spent)} spent and "
                        f"{format_nanos(drift.counter.held)} held; the rows say "
                        f"{format_nanos(drift.rows.spent)} and {format_nanos(drift.rows.held)}."
                    )
        for call_id, attempt in stuck:
            problems.append(f"{call_id}: attempt {attempt} is stuck. Is any worker running?")
            if repair:
                with database.transaction() as tx:
                    attempts.abandon(tx, call_id, attempt, Outcome.LOST, "an audit found it stuck")
        if repair and problems:
            with database.transaction() as tx:
                why = " ".join([reason, *problems]).strip()
                Operator(tx, getpass.getuser(), why).record("repaired the ledger")
    if as_json:
        say_json({"problems": problems, "repaired": repair and bool(problems)})
    elif problems:
        say("\n".join([*problems, "Repaired." if repair else "Add --repair to put this right."]))
    else:
        say("Every counter equals its rows, and no row is stuck.")
    if problems and not repair:
        raise typer.Exit(1)


def erase(
    user: Annotated[str, typer.Option(help="The user's id, as it was given on their calls.")],
    tenant: Annotated[
        str | None, typer.Option(help="Erase only in this tenant. Default: in every tenant.")
    ] = None,
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Erase a user's messages and answers for good. What their calls cost stays on record."""
    from scenecall.ledger import erasure
    from scenecall.ledger.controls import Operator

    erased = 0
    with _database(simulate) as database:
        with database.transaction() as tx:
            erasure.stop_user(tx, user, tenant)
        while True:
            with database.transaction() as tx:
                if not (count := erasure.erase_user(tx, user, tenant)):
                    action = f"erased the text of {erased:,} calls of user {user}"
                    Operator(tx, getpass.getuser(), reason).record(action)
                    break
            erased += count
    say(f"Recorded: you {action}. Temporal keeps its own copy until its retention ends.")


def _database(simulate: bool) -> contextlib.AbstractContextManager["Database"]:
    from scenecall.ledger import schema
    from scenecall.project.config_file import config_path, load_config
    from scenecall.runtime.home import Home

    config, _ = load_config(config_path())
    home = Home(config_path(), simulate).simulated_if_dev_is()
    return schema.opened(home.database_url(), config.currency)
