"""The `scenecall prompts compare` and `promote` commands."""

import getpass
from typing import Annotated

import typer

from scenecall.cli.ledger import open_ledger
from scenecall.cli.options import AsJson, FirstDay, SceneName, Simulate, Variant
from scenecall.cli.output import say, say_json
from scenecall.errors import ConfigError, PromptRefused


def compare(
    scene: SceneName, since: FirstDay = None, simulate: Simulate = False, as_json: AsJson = False
) -> None:
    """Show a scene's versions side by side: verdicts, scores, costs and how the prompts differ."""
    from scenecall.cli.comparison_view import show_comparison
    from scenecall.operations.comparison import compare_versions
    from scenecall.project import Project

    project = Project.load()
    bound = project.scene(scene)
    with open_ledger(simulate) as ledger:
        report = compare_versions(ledger.tx, project, bound, since and since.date())
    (say_json if as_json else show_comparison)(report)


def promote(
    scene: SceneName,
    reason: Annotated[str, typer.Option(help="Why the canary is skipped. It is recorded.")],
    version: Annotated[
        str | None, typer.Option(help="The version to clear. Default: the config's.")
    ] = None,
    variant: Variant = None,
    simulate: Simulate = False,
) -> None:
    """Let a core scene serve a version without its canary calls. It must have passed `eval`."""
    from scenecall.ledger import releases
    from scenecall.ledger.controls import Operator
    from scenecall.project import Project, rollout

    if not reason.strip():
        raise ConfigError("--reason should say why.")
    project = Project.load()
    promoted = project.scene_with_version(scene, version, variant)
    candidate = rollout.candidate_of(promoted)
    with open_ledger(simulate, writing=True) as ledger:
        rollout.record_baselines(ledger.tx, project)
        if not releases.is_evaluated(ledger.tx, candidate):
            raise PromptRefused(f"{promoted.prompt.file} has no passing evaluation as it is now.")
        releases.promote(ledger.tx, candidate, f"override by {getpass.getuser()}: {reason}")
        action = f"cleared {promoted.prompt.name} {promoted.prompt.version} for scene {scene}"
        Operator(ledger.tx, getpass.getuser(), reason).record(action)
    say(f"Recorded. Scene {scene} may now serve {promoted.prompt.name} {promoted.prompt.version}.")
