"""The `scenecall pin`, `unpin` and `canary` commands. They act on every worker at once."""

import contextlib
from typing import Annotated

import typer

from scenecall.cli.operating import Reason, operating
from scenecall.cli.options import SceneName, Simulate, Variant
from scenecall.cli.output import note
from scenecall.errors import ConfigError


def pin(
    scene: SceneName,
    version: Annotated[
        str | None, typer.Option(help="The version, as `prompts list` shows it.")
    ] = None,
    variant: Variant = None,
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Serve this version of a scene's prompt from the next call on, whatever the config says."""
    from scenecall.operations import pinning
    from scenecall.project import Project

    project = Project.load()
    with operating(reason, simulate) as (operator, ledger):
        pinning.pin(operator, project, scene, version, variant)
        remarks = list(pinning.consequences(ledger.tx, project, scene))
    for remark in remarks:
        note(remark)


def unpin(scene: SceneName, reason: Reason = "", simulate: Simulate = False) -> None:
    """Serve the config's version again, with its canary."""
    from scenecall.operations import pinning
    from scenecall.project import Project

    project = Project.load()
    with operating(reason, simulate) as (operator, _):
        pinning.unpin(operator, project, scene)


def canary(
    scene: SceneName,
    share: Annotated[str, typer.Argument(help="A percentage, `stop`, or `reset` to the config's.")],
    reason: Reason = "",
    simulate: Simulate = False,
) -> None:
    """Change the share of a scene's calls that its canary gets."""
    from scenecall.ledger import scene_changes
    from scenecall.operations import pinning
    from scenecall.project import Project

    percent = None if share == "reset" else 0 if share == "stop" else _read_percent(share)
    project = Project.load()
    with operating(reason, simulate) as (operator, ledger):
        pinning.set_canary_share(operator, project, scene, percent)
        pinned = scene_changes.read(ledger.tx, scene).pin
    if pinned:
        note(f"The scene is pinned to {pinned}. Its canary gets no calls until it is unpinned.")


def _read_percent(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (percent := float(text.removesuffix("%"))) <= 100:
            return percent
    raise ConfigError(f"'{text}' is not a percentage from 0 to 100, `stop` or `reset`.")
