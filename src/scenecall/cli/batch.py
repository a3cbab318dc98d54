"""The `scenecall batch` command."""

import asyncio
import logging
import signal
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli.options import AsJson, SceneName, Simulate, read_amount
from scenecall.cli.output import note, progress_bar, say, say_json
from scenecall.errors import ConfigError
from scenecall.helpers.logs import log_to_terminal
from scenecall.helpers.text import json_text

if TYPE_CHECKING:
    from scenecall.contract.options import CallOptions
    from scenecall.ledger.database import Database
    from scenecall.operations.batching import Batch
    from scenecall.wire import BatchRequest


def batch(
    scene: SceneName,
    file: Annotated[Path, typer.Argument(help="JSON Lines or CSV: one input to a line.")],
    out: Annotated[
        Path | None, typer.Option(help="Where results go. Default: FILE with .out.jsonl.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=250, help="How many calls run at once.")
    ] = 8,
    off_peak: Annotated[
        bool, typer.Option("--off-peak", help="Call only in the off-peak hours, at half price.")
    ] = False,
    budget: Annotated[str | None, typer.Option(help="The most that this run may spend.")] = None,
    tenant: Annotated[str | None, typer.Option(help="The tenant that the calls are for.")] = None,
    name: Annotated[
        str | None,
        typer.Option(
            help="The batch's name. A new name buys new answers. Default: the file's name."
        ),
    ] = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only estimate the cost.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Call a scene for each line of a file. Run it again to resume; no answer is bought twice."""
    from scenecall.ledger import schema
    from scenecall.operations.batching import Batch
    from scenecall.project import Project, serving
    from scenecall.providers.prices import next_off_peak
    from scenecall.runtime.home import Home
    from scenecall.wire import BatchRequest

    log_to_terminal(logging.WARNING)
    project = Project.load()
    home, currency = Home(project.path, simulate).simulated_if_dev_is(), project.config.currency
    out = out or file.with_suffix(".out.jsonl")
    if out.resolve() == file.resolve() or not out.parent.is_dir():
        raise ConfigError(
            f"--out {out}: name a file other than the input, in a directory that exists"
        )
    bound = project.scene(scene)
    with (
        schema.opened(home.database_url(), currency) as ledger,
        ledger.transaction(writing=False) as tx,
    ):
        served = serving.served_now(tx, project, bound)
    if refusal := served.refusal(project.prefix_mode):
        raise refusal
    options: CallOptions = {"tenant": tenant}
    allowance = None if budget is None else read_amount(budget)
    task_queue = home.task_queue(project.config.task_queue)
    job = Batch(project, served, file, name or file.name, options, task_queue)
    with schema.opened(home.database_url(), currency) as database:
        with database.transaction(writing=False) as tx:
            job.adopt_earlier_id(tx)
            cost = job.estimate(tx, off_peak)
        (say if estimate and not as_json else note)(
            f"{cost.lines:,} lines, {cost.answered:,} of them answered before. The rest cost about "
            f"{cost.low:f} to {cost.high:f} {currency}, before cache hits and retries."
        )
        if estimate:
            if as_json:
                say_json(vars(cost))
            return
        if not yes and sys.stdin.isatty():
            typer.confirm("Go on?", abort=True, err=True)
        if off_peak and (start := next_off_peak(now := datetime.now(UTC))[0]) > now:
            note(f"Waiting for half-price hours, which start at {start:%H:%M} UTC.")
        with database.transaction() as tx:
            job.set_budget(tx, allowance)
        asyncio.run(
            _run(job, database, BatchRequest(job.id, concurrency, off_peak), home.simulated)
        )
        errors = _write_results(job, database, out)
    answered = cost.lines - errors.total()
    if as_json:
        say_json({"flow": job.id, "out": str(out), "answered": answered, "errors": errors})
    else:
        failed = "".join(f", {count:,} {error}" for error, count in errors.items())
        say(f"{answered:,} answered{failed}. Wrote {out}. Spend: scenecall costs --flow {job.id}")
    if errors:
        note("Run the same command again to go on with the rest.")
        raise typer.Exit(1)


async def _run(job: "Batch", database: "Database", request: "BatchRequest", simulate: bool) -> None:
    from scenecall.connecting import connect

    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def stop_gently() -> None:
        note("Stopping once the calls in flight have finished.")
        stop.set()
        loop.remove_signal_handler(signal.SIGINT)

    async with await connect(simulate=simulate) as scenes:
        loop.add_signal_handler(signal.SIGINT, stop_gently)
        with progress_bar("Calling", len(job.lines)) as advance:
            await job.run(scenes, database, request, stop, advance)


def _write_results(job: "Batch", database: "Database", out: Path) -> Counter[str]:
    from scenecall.ledger import batches

    errors = Counter[str]()
    try:
        with database.transaction(writing=False) as tx, out.open("w", encoding="utf-8") as file:
            for result in job.results(tx):
                errors.update([result["error"]] if "error" in result else [])
                file.write(json_text(result) + "\n")
    except OSError as error:
        raise ConfigError(f"Cannot write {out}: {error.strerror}") from None
    with database.transaction() as tx:
        batches.forget(tx, job.id)
    return errors
