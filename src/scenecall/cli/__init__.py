"""The `scenecall` command. Each command imports what it needs when it runs, so --help is quick."""

import io
import sys
from typing import Annotated

import typer

from scenecall.cli import (
    agent,
    alerts,
    batch,
    call,
    chat,
    doctor,
    environment,
    evaluate,
    golden,
    ledger,
    maintenance,
    operating,
    pinning,
    project,
    prompts,
    reconcile,
    serve,
    tokens,
)
from scenecall.cli.output import note, print_error
from scenecall.errors import ConfigError, SceneError

app = typer.Typer(
    help="Durable, accounted for and capped LLM calls, on Temporal.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They print local variables, which may hold keys.
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"scenecall {version('scenecall')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    environment.read_env_file(context)


for command in (
    *(project.demo, project.init, serve.dev, serve.worker, serve.serve, call.call),
    *(batch.batch, agent.agent, agent.approvals, chat.chat),
    *(ledger.calls, ledger.costs, ledger.status, doctor.doctor),
    *(operating.cap, operating.breaker, operating.pause, operating.resume, operating.actions),
    *(pinning.pin, pinning.unpin, pinning.canary),
    *(maintenance.audit, maintenance.erase, reconcile.reconcile),
):
    app.command()(command)
app.add_typer(alerts.app, name="alerts")
app.command("eval")(evaluate.evaluate)
app.add_typer(golden.app, name="golden")
app.add_typer(prompts.app, name="prompts")
app.add_typer(tokens.app, name="tokens")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from_env_file: list[str] = []
    try:
        app(prog_name="scenecall", obj=from_env_file)
    except SceneError as error:
        print_error(error)
        if origin := environment.origin_note(str(error), from_env_file):
            note(origin)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
