"""The `scenecall alerts` commands."""

import asyncio
import getpass

import typer

from scenecall.cli.ledger import open_ledger
from scenecall.cli.operating import Reason
from scenecall.cli.options import AsJson, Simulate
from scenecall.cli.output import say, say_json

app = typer.Typer(help="Try the webhook that alerts go to.", no_args_is_help=True)


@app.command("test")
def send_test(reason: Reason = "", simulate: Simulate = False, as_json: AsJson = False) -> None:
    """Send a test alert, and show what the receiver replied."""
    from scenecall.ledger.controls import Operator
    from scenecall.operations import alerting

    webhook = alerting.require_webhook()
    # Not `operating`, which prints a line of its own that would spoil the JSON.
    with open_ledger(simulate, writing=True) as ledger:
        alerting.record_test_alert(Operator(ledger.tx, getpass.getuser(), reason), webhook)
    result = asyncio.run(alerting.send_test_alert(webhook))
    if as_json:
        say_json(result)
    else:
        how = result["format"] + (", signed" if result["signed"] else "")
        say(f"{'Delivered' if result['delivered'] else 'Not delivered'} ({how}): {result['reply']}")
    if not result["delivered"]:
        raise typer.Exit(1)
