"""Notices of scenes that are paused, or whose calls are refused."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from urllib.parse import urlencode

from scenecall.errors import SceneError
from scenecall.helpers.text import shorten
from scenecall.ledger import call_counts, controls, releases
from scenecall.ledger.database import Row, Transaction
from scenecall.operations.scene_status import Record, changed_scenes
from scenecall.project import Project, rollout
from scenecall.project.scenes import Scene
from scenecall.server.notices.notice import Link, Notice, scene_controls

REFUSALS_SHOWN_FOR = timedelta(minutes=15)
REFUSALS_IN_A_ROW = 3
"""Fewer, after a call that was taken, are one caller's mistake and not the scene's trouble."""


def notices(tx: Transaction, project: Project) -> Iterator[Notice]:
    yield from map(_paused, controls.all_pauses(tx))
    changes = changed_scenes(tx, project.config, lambda: project)
    yield from (_changed(change) for change in changes if change["state"] != "ok")

    pins = {change["scene"]: change["state"] for change in changes if change["kind"] == "pin"}
    start = tx.now - REFUSALS_SHOWN_FOR
    refusals = call_counts.refusals_since(tx, start)
    for scene in project.callable_scenes.values():
        if scene.name not in project.scenes and scene.name not in refusals:
            continue  # A prompt that has no scene, and that no one calls, may be a draft.
        run = _latest_run(tx, scene.name, refusals.get(scene.name, []), start)
        if scene.name not in pins and (error := _refusal(tx, project, scene)):
            yield _unservable(scene, error, run)
        elif run and pins.get(scene.name) != "failed":
            yield _refusing(scene, run)


def _latest_run(
    tx: Transaction, scene: str, refusals: Sequence[Row], start: datetime
) -> Sequence[Row]:
    """Return the refusals since the scene last took a call, if they are enough to be trouble."""
    if not refusals or (accepted := call_counts.last_accepted(tx, scene, start)) is None:
        return refusals
    run = list(takewhile(lambda row: row.created_at > accepted, refusals))
    return run if len(run) >= REFUSALS_IN_A_ROW else []


def _refusal(tx: Transaction, project: Project, scene: Scene) -> SceneError | None:
    if scene.settings.core and releases.has_baseline(tx, scene.name):
        return rollout.refusal_of(tx, scene, project.prefix_mode)
    return scene.refusal(project.prefix_mode)


def _paused(pause: Row) -> Notice:
    who = f" by {pause.operator}" if pause.operator else ""
    why = f": {pause.reason.rstrip('.。')}" if pause.reason else ""
    return Notice(
        f"paused {pause.scene}",
        f"Scene {pause.scene} is paused{who}{why}.",
        "Its new calls are refused.",
        pause.paused_at,
        "",
        Link("Resume it", scene_controls(pause.scene)),
        "warn",
    )


def _changed(change: Record) -> Notice:
    kind, scene = change["kind"], change["scene"]
    return Notice(
        f"{kind} {scene}",
        f"The {kind} of scene {scene} needs attention.",
        change["text"],
        change["changed_at"],
        "",
        Link(f"Change the {kind}", scene_controls(scene)),
        "bad" if change["state"] == "failed" else "warn",
    )


def _unservable(scene: Scene, error: SceneError, run: Sequence[Row]) -> Notice:
    return Notice(
        f"refused {scene.name}",
        f"Scene {scene.name} cannot serve {scene.label}.",
        f"Every call is refused{'' if run else ', from when it was deployed'}. "
        + shorten(str(error), 400),
        run[-1].created_at if run else None,
        "Mend that, or serve another version.",
        Link("Pin a version", scene_controls(scene.name)),
    )


def _refusing(scene: Scene, run: Sequence[Row]) -> Notice:
    is_input = run[0].error == "InvalidInput"
    cause = "their input is wrong or too long" if is_input else "workers cannot serve its prompt"
    advice = "Mend the caller, or pin the version that it expects." if is_input else "Mend it."
    return Notice(
        f"refused {scene.name}",
        f"Scene {scene.name} is refusing calls.",
        f"Its latest calls were all refused, because {cause} ({run[0].error}).",
        run[-1].created_at,
        advice,
        Link("See why", f"/calls?{urlencode({'scene': scene.name, 'failed': 'true'})}"),
    )
