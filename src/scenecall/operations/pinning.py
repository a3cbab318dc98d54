"""Pin a scene's version, or change its canary's share. What workers would refuse is refused."""

from collections.abc import Iterator

from scenecall.errors import ConfigError, PromptRefused, SceneError
from scenecall.ledger import scene_changes
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.ledger.scene_changes import CanaryShare, PromptName
from scenecall.project import Project, rollout, serving
from scenecall.project.scenes import Scene
from scenecall.prompts.registry import LATEST


def pin(
    operator: Operator, project: Project, name: str, version: str | None, variant: str | None
) -> str:
    scene = project.scene(name)
    if version is None and variant is None:
        raise ConfigError("Name the version, or the variant, to pin.")
    wanted = PromptName(scene.settings.prompt, version, variant)
    pinned = serving.version_named(project, scene, wanted)
    if version == LATEST:  # A pin must not follow a later release.
        wanted = PromptName(scene.settings.prompt, pinned.prompt.version, variant)
    if refusal := _refusal(operator.tx, project, pinned):
        raise refusal
    if _no_worker_has_loaded(operator.tx, pinned, any_version=version is None):
        raise ConfigError(
            f"{pinned.label} is here, but no worker has loaded it, so every call would be "
            "refused. Start a worker that has it first."
        )
    scene_changes.set_pin(operator, name, wanted, replaced=scene.label)
    return operator.record(f"pinned scene {name} to {pinned.label}")


def versions_of(project: Project, name: str) -> list[str]:
    """Return what a scene can be pinned to: each version, and after a space its variant."""
    scene = project.callable_scenes.get(name)
    prompts = (p for p in project.prompts.prompts if scene and p.id == scene.prompt.id)
    return [f"{prompt.version} {prompt.variant or ''}".strip() for prompt in prompts]


def unpin(operator: Operator, project: Project, name: str) -> str:
    tx = operator.tx
    if (pinned := scene_changes.read(tx, name).pin) is None:
        raise ConfigError(f"Scene '{name}' is not pinned.")
    action = f"unpinned scene {name} from {pinned}"
    scene = project.scenes.get(name) or project.prompts_without_scene.get(name)
    if isinstance(scene, Scene):  # The config may have dropped it.
        refusal = _refusal(tx, project, scene)
        if refusal and not _refusal(tx, project, serving.served_now(tx, project, scene)):
            raise PromptRefused(f"The pin stays, since {scene.label} would be refused. {refusal}")
        action += f", back to the config's {scene.label}"
    scene_changes.remove_pin(tx, name)
    return operator.record(action)


def set_canary_share(operator: Operator, project: Project, name: str, percent: float | None) -> str:
    """Give the config's canary a share of the calls: 0 to stop it, or None for the config's."""
    if percent is None:
        if scene_changes.read(operator.tx, name).share is None:
            raise ConfigError(f"No operator has changed the canary of scene '{name}'.")
        scene_changes.remove_share(operator.tx, name)
        return operator.record(f"gave the canary of scene {name} the config's share again")
    scene = project.scene(name)
    canary = serving.canary_name(scene.settings)
    if canary is None or scene.canary is None:
        raise ConfigError(f"Scene '{name}' has no `canary` in the config.")
    if percent and (refusal := _refusal(operator.tx, project, scene.canary)):
        raise refusal
    scene_changes.set_share(operator, name, CanaryShare(canary, percent))
    subject = f"the canary of scene {name}, {scene.canary.label}"
    return operator.record(f"set {subject}, to {percent:g}%" if percent else f"stopped {subject}")


def _refusal(tx: Transaction, project: Project, version: Scene) -> SceneError | None:
    rollout.record_baselines(tx, project)
    if refusal := rollout.refusal_of(tx, version, project.prefix_mode):
        return refusal
    if not any(project.config.route(route).filed for route in version.routes):
        routes = ", ".join(version.routes)
        return PromptRefused(f"{version.prompt.file}: none of its routes is filed: {routes}.")
    return None


def _no_worker_has_loaded(tx: Transaction, scene: Scene, any_version: bool) -> bool:
    """Return False before the first worker has started, since nothing is known then."""
    loaded = scene_changes.loaded_by_workers(tx)
    versions = {version for name, version in loaded if name == scene.prompt.name}
    return bool(loaded) and not (versions if any_version else scene.prompt.version in versions)


def consequences(tx: Transaction, project: Project, name: str) -> Iterator[str]:
    """Yield what else follows from the scene's pin, if it has one."""
    scene = project.scenes.get(name) or project.prompts_without_scene.get(name)
    if not isinstance(scene, Scene) or not (pinned := serving.served_now(tx, project, scene)).pin:
        return
    if scene.canary:
        yield f"The canary, {scene.canary.label}, gets no calls until the scene is unpinned."
    if added := [n for n in pinned.prompt.required_inputs if n not in scene.prompt.required_inputs]:
        yield f"{pinned.label} needs inputs that {scene.label} does not: {', '.join(added)}."
    if pinned.output_schema != scene.output_schema:
        yield f"The output schema of {pinned.label} differs from that of {scene.label}."
    if pinned.routes != scene.routes:
        yield f"Calls now go to {', then '.join(pinned.routes)}. Workers need its API key."
