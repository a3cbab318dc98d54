"""The `scenecall reconcile` command."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.ledger import open_ledger
from scenecall.cli.operating import Reason
from scenecall.cli.options import AsJson, Simulate
from scenecall.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    from scenecall.operations.ledger_view import Record


def reconcile(
    provider: Annotated[str, typer.Argument(help="Its name in the config.")],
    file: Annotated[
        Path,
        typer.Argument(help="DeepSeek's ZIP or either CSV in it, or a CSV of day, model and cost."),
    ],
    apply: Annotated[
        bool, typer.Option("--apply", help="Lower the estimates of finished periods to the bill.")
    ] = False,
    key: Annotated[
        list[str] | None, typer.Option(help="Count only the key with this name. Repeat it.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="THEIRS=OURS", help="The bill's name for a model. Repeat it."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(
            help="The time zone of the bill's days. Default: the budget's, or UTC for utc_date."
        ),
    ] = None,
    reason: Reason = "",
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Compare the ledger with a provider's bill. Exit 1 on a difference that is not explained."""
    from scenecall.ledger import schema
    from scenecall.ledger.controls import Operator
    from scenecall.operations.bills.files import read_bill_file
    from scenecall.operations.bills.reconciliation import Reconciliation, reading_for
    from scenecall.project.config_file import config_path, load_config
    from scenecall.runtime.home import Home

    config, _ = load_config(config_path())
    bill = read_bill_file(file, reading_for(config, timezone, key or ()))
    reconciliation = Reconciliation(config, provider, bill, model or ())
    with open_ledger(simulate) as ledger:
        reconciliation.compare(ledger.tx)
    if apply:
        home = Home(config_path(), simulate).simulated_if_dev_is()
        with schema.opened(home.database_url(), config.currency) as database:
            with database.transaction() as tx:
                reconciliation.apply(Operator(tx, getpass.getuser(), reason))
            with database.transaction(writing=False) as tx:
                reconciliation.compare(tx)
    report = reconciliation.report()
    (say_json if as_json else _show)(report)
    if not report["explained"]:
        raise typer.Exit(1)


def _show(report: "Record") -> None:
    lines, currency = report["lines"], report["currency"]
    start, end = (report[edge].isoformat(" ", "minutes") for edge in ("start", "end"))
    say(f"{report['provider']} from {start} to {end}, in {currency}\n")
    say_table(
        ["day", "model", "side", "requests", "hit", "miss", "out", currency, "result"],
        (row for line in lines for row in _rows(line)),
    )
    for line in lines:
        for finding in line["findings"]:
            say(f"\n{line['day']} {line['model']}: {finding['text']}")
    say(f"\nThe bill is {report['bill']:f} {currency}, and the ledger {report['ledger']:f}.")
    if unexplained := sum(not line["explained"] for line in lines):
        say(f"Not explained: {unexplained} of {len(lines)}. Their estimates stay as they are.")
    if applied := report["applied"]:
        done = applied["recorded"]
        say(f"Recorded: you {done}." if done else "There was nothing to apply.")
    elif any(line["can_apply"] for line in lines):
        say("Add --apply to set the estimates of finished periods to the bill.")


def _rows(line: "Record") -> list[list[object]]:
    from scenecall.operations.bills.bill import TOKENS

    result = ", ".join(finding["cause"] for finding in line["findings"]) or "agrees"
    bill, ledger = (
        [side, *(line[side][count] for count in ("requests", *TOKENS)), f"{line[side]['cost']:f}"]
        for side in ("bill", "ledger")
    )
    return [[line["day"], line["model"], *bill, result], ["", "", *ledger, ""]]
