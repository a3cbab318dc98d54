"""What scenes really serve, where an operator has overruled the config."""

from collections.abc import Callable
from typing import Any

from scenecall.errors import SceneError
from scenecall.ledger import releases, scene_changes
from scenecall.ledger.database import Row, Transaction
from scenecall.project import Project, rollout, serving
from scenecall.project.config import Config
from scenecall.project.scenes import Scene

Record = dict[str, Any]


def changed_scenes(tx: Transaction, config: Config, project: Callable[[], Project]) -> list[Record]:
    """Return a record of each pin and each canary share. Prompts are loaded only for a pin.

    Each has a `text` for people, and a `state` that is ok, warning or failed.
    """
    pins = scene_changes.all_pins(tx)
    pinned = {row.scene for row in pins}
    return [
        *(_pin(tx, project, row) for row in pins),
        *(_share(config, row, row.scene in pinned) for row in scene_changes.all_shares(tx)),
    ]


def serving_now(tx: Transaction, project: Project, scene: Scene) -> Record:
    """Return the versions that a scene serves, given the scene as it is served."""
    canary = scene.canary
    refused = canary and _refusal(tx, project, canary)
    percent = scene.settings.canary.percent if canary and scene.settings.canary else None
    changes = changed_scenes(tx, project.config, lambda: project)
    return {
        "current": str(scene.pin) if scene.lacks_its_pin else scene.label,
        "pinned": scene.pin is not None,
        "canary": canary and canary.label,
        "canary_percent": 0 if refused else percent,
        "canary_refused": refused and str(refused),
        "changes": [change for change in changes if change["scene"] == scene.name],
    }


def why_no_calls(tx: Transaction, project: Project, scene: Scene, version: Scene) -> str | None:
    """Return why a version of the scene gets no calls, given the scene as it is served."""
    if version.track == "canary" and scene.pin:
        return f"The scene is pinned to {scene.pin}, until `scenecall unpin {scene.name}`."
    if version.track == "canary" and scene.canary is None:
        return f"An operator stopped it, until `scenecall canary {scene.name} reset`."
    if refusal := _refusal(tx, project, version):
        return str(refusal)
    if version.track == "canary" and scene.settings.canary and not scene.settings.canary.percent:
        return "The config gives it 0% of calls."
    return None


def _pin(tx: Transaction, load: Callable[[], Project], row: Row) -> Record:
    opening = f"Scene {row.scene} is pinned to {scene_changes.name_in(row)}, {_origin(row)}."
    try:
        project = load()
        state, remark = _judge_pin(tx, project, project.scene(row.scene), row.replaced)
    except SceneError as error:
        state, remark = "warning", f"It cannot be checked here. {error}"
    return row._asdict() | {"kind": "pin", "state": state, "text": f"{opening} {remark}"}


def _judge_pin(tx: Transaction, project: Project, scene: Scene, replaced: str) -> tuple[str, str]:
    pinned, unpin = serving.served_now(tx, project, scene), f"`scenecall unpin {scene.name}`"
    if refusal := _refusal(tx, project, pinned):
        return "failed", f"Its calls are refused. {refusal} Pin another version, or run {unpin}."
    canary = f" Its canary, {scene.canary.label}, gets no calls." if scene.canary else ""
    if scene.label == replaced:
        return "ok", f"The config names {scene.label}.{canary}"
    if scene.label == pinned.label:
        return "warning", f"The config now names that too, so run {unpin}.{canary}"
    moved = f"The config has since moved from {replaced} to {scene.label}"
    return "warning", f"{moved}, which gets no calls until you run {unpin}.{canary}"


def _share(config: Config, row: Row, is_pinned: bool) -> Record:
    canary, settings = scene_changes.name_in(row), config.scenes.get(row.scene)
    change = f"set to {row.percent:g}%" if row.percent else "stopped"
    opening = f"The canary of scene {row.scene}, {canary}, was {change} {_origin(row)}."
    if settings and settings.canary and serving.canary_name(settings) == canary:
        state, remark = "ok", f"The config says {settings.canary.percent:g}%."
        remark += " It gets no calls while the scene is pinned." if is_pinned else ""
    else:
        reset = f"`scenecall canary {row.scene} reset`"
        state, remark = "warning", f"The config no longer has that canary, so run {reset}."
    return row._asdict() | {"kind": "canary", "state": state, "text": f"{opening} {remark}"}


def _refusal(tx: Transaction, project: Project, version: Scene) -> SceneError | None:
    if not releases.has_baseline(tx, version.name):  # No worker has seen it as a core scene.
        return version.refusal(project.prefix_mode)
    return rollout.refusal_of(tx, version, project.prefix_mode)


def _origin(row: Row) -> str:
    reason = f" ({row.reason})" if row.reason else ""
    return f"by {row.operator} on {row.changed_at:%Y-%m-%d at %H:%M} UTC{reason}"
