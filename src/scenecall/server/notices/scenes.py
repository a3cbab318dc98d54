"""Notices of scenes that are paused, or whose calls are refused."""

from collections.abc import Iterator
from datetime import datetime, timedelta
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
    lately = tx.now - REFUSALS_SHOWN_FOR
    errors = call_counts.latest_refusals(tx, lately)
    # From a fixed time, so that a notice's own time stays the same from one page to the next.
    midnight = project.config.budget.start_of(project.config.budget.day(lately))
    for name, scene in project.callable_scenes.items():
        if name not in project.scenes and name not in errors:
            continue  # A prompt that has no scene, and that no one calls, may be a draft.
        since = _refusing_since(tx, name, midnight) if name in errors else None
        if name not in pins and (error := _refusal(tx, project, scene)):
            yield _unservable(scene, error, since)
        elif since and pins.get(name) != "failed":
            yield _refusing(scene, errors[name], since)


def _refusing_since(tx: Transaction, scene: str, start: datetime) -> datetime | None:
    """Return the first refusal since the scene last took a call, if there are enough of them."""
    accepted = call_counts.last_accepted(tx, scene, start)
    enough = REFUSALS_IN_A_ROW if accepted else 1
    times = call_counts.first_refusals(tx, scene, accepted or start, enough)
    return times[0] if len(times) == enough else None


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


def _unservable(scene: Scene, error: SceneError, since: datetime | None) -> Notice:
    undated = "" if since else ", and has been since this version was deployed"
    return Notice(
        f"refused {scene.name}",
        f"Scene {scene.name} cannot serve {scene.label}.",
        f"Every call is refused{undated}.",
        since,
        f"Serve another version, or mend this: {shorten(str(error), 400)}",
        Link("Pin a version", scene_controls(scene.name)),
    )


def _refusing(scene: Scene, error: str, since: datetime) -> Notice:
    is_input = error == "InvalidInput"
    cause = "their input is wrong or too long" if is_input else "workers cannot serve its prompt"
    advice = "Mend the caller, or pin the version that it expects." if is_input else "Mend it."
    return Notice(
        f"refused {scene.name}",
        f"Scene {scene.name} is refusing calls.",
        f"Its latest calls were all refused, because {cause} ({error}).",
        since,
        advice,
        Link("See why", f"/calls?{urlencode({'scene': scene.name, 'failed': 'true'})}"),
    )
