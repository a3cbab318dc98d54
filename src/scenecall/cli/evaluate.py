"""The `scenecall eval` command."""

import asyncio
import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from scenecall.cli.options import AsJson, Simulate, Variant
from scenecall.cli.output import progress_bar, say, say_json, say_table, write_file
from scenecall.errors import ConfigError
from scenecall.helpers.logs import log_to_terminal


def evaluate(
    scene: Annotated[
        str, typer.Argument(help="The scene. Its cases are in golden/SCENE.jsonl or .csv.")
    ],
    version: Annotated[
        str | None, typer.Option(help="The version to run. Default: the config's.")
    ] = None,
    variant: Variant = None,
    compare: Annotated[bool, typer.Option(help="Run the current version too.")] = True,
    concurrency: Annotated[
        int, typer.Option(min=1, max=500, help="How many calls run at once.")
    ] = 8,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    simulate: Simulate = False,
    as_json: AsJson = False,
) -> None:
    """Run a scene's golden set as real, budgeted calls. Exits 1 if the version does not pass."""
    from scenecall.operations.evaluation import golden, report, running
    from scenecall.project import Project
    from scenecall.project.loading import make_importable
    from scenecall.runtime.home import Home

    log_to_terminal(logging.WARNING)
    project = Project.load()
    home = Home(project.path, simulate).simulated_if_dev_is()
    current, candidate = project.scene(scene), project.scene_with_version(scene, version, variant)
    if current.settings.embeds:
        raise ConfigError(f"Scene '{scene}' makes embeddings, and has no prompt to evaluate.")
    if refusal := candidate.refusal(project.prefix_mode):
        raise refusal
    make_importable(project.path.parent)
    current = running.current_version(project, home, current)
    differs = current.prompt.content_hash != candidate.prompt.content_hash
    versions = [candidate, current] if compare and differs else [candidate]
    cases = golden.read_all_cases(project.path.with_name("golden"), scene, versions)
    if junit:
        write_file(junit, "")  # A wrong path should show before anything is spent.

    with progress_bar("Evaluating", len(cases) * len(versions)) as advance:
        runs = asyncio.run(running.evaluate(project, home, versions, cases, concurrency, advance))
    other = runs[1] if len(runs) > 1 else None
    summary = report.as_json(runs[0], other, project.config.currency, home.simulated)
    if junit:
        write_file(junit, report.as_junit(runs[0]))
    (say_json if as_json else _show)(summary)
    if not summary["passed"]:
        raise typer.Exit(1)


def _show(summary: dict[str, Any]) -> None:
    if summary["simulated"]:
        say("The provider is simulated, so this says nothing of the prompt and clears nothing.")
    say_table(
        ["", "version", "passed", "rate", "re-asks", summary["currency"], "median seconds"],
        (
            [
                *(side, " ".join(filter(None, [run["version"], run["variant"]]))),
                *(f"{run['passes']}/{len(run['cases'])}", f"{run['pass_rate']:.0%}"),
                *(run["reasks"], f"{run['cost']:f}", run["median_seconds"]),
            ]
            for side in ("current", "candidate")
            if (run := summary[side])
        ),
    )
    for case in summary["candidate"]["cases"]:
        if case["failures"]:
            how = "regressed" if case["name"] in summary["regressed"] else "failed"
            say(f"\n{case['name']} {how}: {'; '.join(case['failures'])}")
            say(f"  scenecall calls {case['call_id']}")
    if not summary["recorded"]:
        say("\nNot recorded: some cases could not be run.")
    else:
        verdict = "Passed" if summary["passed"] else "Failed"
        where = " in the simulated ledger" if summary["simulated"] else ""
        gate = f"The gate is {summary['min_pass_rate']:.0%} of cases."
        say(f"\n{verdict}, and recorded{where}. {gate}")
