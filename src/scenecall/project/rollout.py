"""Which version of a scene a call gets, and whether a core scene may serve it."""

import logging

from scenecall.errors import InvalidInput, PromptRefused, SceneError
from scenecall.ledger import releases, scene_changes
from scenecall.ledger.database import Transaction
from scenecall.ledger.releases import Candidate
from scenecall.project import Project, serving
from scenecall.project.config_file import PrefixMode
from scenecall.project.scenes import Scene

logger = logging.getLogger(__name__)


def candidate_of(scene: Scene) -> Candidate:
    return Candidate(scene.name, scene.prompt.content_hash, scene.prompt.version)


def choose_version(
    tx: Transaction, scene: Scene, variant: str | None, canary: bool, mode: PrefixMode
) -> Scene:
    """Return the version of the scene that a call gets, or raise if it may not be served.

    A canary that is refused gets no calls: its share stays with the current version.
    """
    if variant is not None and variant != scene.prompt.variant:
        if variant not in scene.variants:
            known = ", ".join(scene.variants) or "none"
            raise InvalidInput(f"Scene '{scene.name}' has no variant '{variant}'. It has: {known}.")
        scene = scene.variants[variant]
    elif canary and variant is None and (trial := scene.canary):
        scene = scene if refusal_of(tx, trial, mode) else trial
    if refusal := scene.refusal(mode):
        raise refusal
    gated = scene.settings.core and scene.track == "current"
    if gated and releases.promotion(tx, candidate_of(scene)) is None:
        if reason := why_not_cleared(tx, scene):
            raise PromptRefused(reason)
        count = releases.canary_calls(tx, candidate_of(scene))
        releases.promote(tx, candidate_of(scene), f"it passed evaluation and {count} canary calls")
    return scene


def refusal_of(tx: Transaction, version: Scene, mode: PrefixMode) -> SceneError | None:
    """Return why no call may get this version, by its files or by the rules for core scenes."""
    if refusal := version.refusal(mode):
        return refusal
    reason = why_not_cleared(tx, version)
    return PromptRefused(reason) if reason else None


def why_not_cleared(tx: Transaction, scene: Scene) -> str | None:
    """Return why a core scene may not yet serve this version on its track, or None."""
    candidate = candidate_of(scene)
    if not scene.settings.core or releases.promotion(tx, candidate) is not None:
        return None
    subject = f"Scene '{scene.name}' is core, and {scene.label}"
    which = f"--variant {scene.prompt.variant}" if scene.prompt.variant else ""
    arguments = f"{scene.name} {which or f'--version {scene.prompt.version}'}"
    if not releases.is_evaluated(tx, candidate):
        return f"{subject} has no passing evaluation. Run `scenecall eval {arguments}`."
    needed = scene.settings.min_canary_calls
    if scene.track == "current" and (made := releases.canary_calls(tx, candidate)) < needed:
        return (
            f"{subject} has answered {made} of the {needed} canary calls that it needs. Run it as "
            f"a canary, or record why not with `scenecall prompts promote {arguments} --reason …`."
        )
    return None


def record_baselines(tx: Transaction, project: Project) -> None:
    for scene in project.baselines:
        sound = [candidate_of(version) for version in scene.versions if not version.problems]
        releases.record_baseline(tx, scene.name, sound)


def prepare(tx: Transaction, project: Project) -> None:
    """Record what this worker has, and log pins and what will be refused. Run as it starts."""
    record_baselines(tx, project)
    if not any(scene.track == "evaluation" for scene in project.versions):  # No live call comes.
        scene_changes.record_loaded(tx, {(p.name, p.version) for p in project.prompts.prompts})
    for row in scene_changes.all_pins(tx):
        scene = project.scenes.get(row.scene) or project.prompts_without_scene.get(row.scene)
        if isinstance(scene, Scene) and (pinned := serving.served_now(tx, project, scene)).pin:
            logger.warning("Scene '%s' is pinned to %s, over the config.", scene.name, pinned.pin)
            if refusal := refusal_of(tx, pinned, project.prefix_mode):
                logger.error("This worker cannot serve that pin. %s", refusal)
    for scene in project.versions:
        if reason := why_not_cleared(tx, scene):
            fate = "Its canary gets no calls" if scene.track == "canary" else "It is refused"
            logger.error("%s %s until then.", reason, fate)
