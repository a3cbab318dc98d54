"""A scene as it is served: the config's scene, under an operator's pin or canary share."""

from dataclasses import replace

from scenecall.errors import ConfigError, PromptRefused
from scenecall.ledger import scene_changes
from scenecall.ledger.database import Transaction
from scenecall.ledger.scene_changes import CanaryShare, PromptName, SceneChanges
from scenecall.project import Project
from scenecall.project.scene_config import SceneConfig
from scenecall.project.scenes import Scene


def served_now(tx: Transaction, project: Project, scene: Scene) -> Scene:
    return served(project, scene, scene_changes.read(tx, scene.name))


def project_now(tx: Transaction, project: Project) -> Project:
    """Return the project with each scene as it is served."""
    scenes = {name: served_now(tx, project, scene) for name, scene in project.scenes.items()}
    alone = {
        name: served_now(tx, project, found) if isinstance(found, Scene) else found
        for name, found in project.prompts_without_scene.items()
    }
    return replace(project, scenes=scenes, prompts_without_scene=alone)


def served(project: Project, scene: Scene, changes: SceneChanges) -> Scene:
    """Return the scene under these changes. No I/O."""
    if scene.track == "evaluation" or scene.settings.embeds:
        return scene
    if changes.pin:
        return _pinned(project, scene, changes.pin)
    return _with_share(scene, changes.share) if changes.share else scene


def version_named(project: Project, scene: Scene, name: PromptName) -> Scene:
    """Return one version of the scene, with no canary. Raise ConfigError if there is none."""
    settings = scene.settings.model_copy(update=vars(name) | {"canary": None})
    return project.builder.build_version(scene.name, settings, name.version, name.variant)


def canary_name(settings: SceneConfig) -> PromptName | None:
    canary = settings.canary
    return PromptName(settings.prompt, canary.version, canary.variant) if canary else None


def _pinned(project: Project, scene: Scene, pin: PromptName) -> Scene:
    try:
        version = version_named(project, scene, pin)
    except ConfigError as error:
        # Never the config's version instead: that may be the one that the pin is there to stop.
        problem = f"Scene '{scene.name}' is pinned to {pin}, which cannot be loaded: {error}"
        version = replace(scene, problems=[PromptRefused(problem)], canary=None, lacks_its_pin=True)
    return replace(version, variants=scene.variants, pin=pin)


def _with_share(scene: Scene, share: CanaryShare) -> Scene:
    settings = scene.settings
    if settings.canary is None or canary_name(settings) != share.canary:
        return scene
    canary = settings.canary.model_copy(update={"percent": share.percent})
    return replace(
        scene,
        settings=settings.model_copy(update={"canary": canary}),
        # With no canary at all, the conversations that it has begun leave it too.
        canary=scene.canary if share.percent else None,
    )


class ServedScenes:
    """A worker's scenes, each as the ledger last had it, so that a call need not build its own."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._latest: dict[str, tuple[Scene, SceneChanges, Scene]] = {}

    def latest(self, scene: Scene) -> Scene:
        """Return the scene as the last call had it. An operator may have changed it since."""
        known = self._latest.get(scene.name)
        return known[2] if known and known[0] is scene else scene

    def under(self, scene: Scene, changes: SceneChanges) -> Scene:
        known = self._latest.get(scene.name)
        if not (known and known[0] is scene and known[1] == changes):
            known = (scene, changes, served(self._project, scene, changes))
            self._latest[scene.name] = known
        return known[2]
