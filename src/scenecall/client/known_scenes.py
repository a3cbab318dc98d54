"""What a client knows of each scene: from its config, or else from the plans of earlier calls."""

import time
from dataclasses import dataclass

from scenecall.errors import InvalidInput
from scenecall.project.config import Config
from scenecall.project.embedding_scenes import refuse_other_kind
from scenecall.wire import CallRequest, Plan

FORGET_SECONDS = 300
"""A deploy may have changed the scene since."""


@dataclass(frozen=True)
class KnownScene:
    critical: bool
    deadline_seconds: float | None


class KnownScenes:
    def __init__(self, config: Config | None) -> None:
        self._config = config
        self._learned: dict[str, tuple[float, KnownScene]] = {}

    def get(self, name: str) -> KnownScene | None:
        if self._config and (settings := self._config.scenes.get(name)):
            return KnownScene(settings.critical, settings.deadline_seconds)
        learned_at, scene = self._learned.get(name, (0, None))
        return scene if time.monotonic() - learned_at < FORGET_SECONDS else None

    def learn(self, request: CallRequest, plan: Plan) -> None:
        deadline: float | None = plan.deadline_seconds
        if deadline == request.deadline_seconds:  # It is the caller's own, not the scene's.
            known = self.get(request.scene)
            deadline = known.deadline_seconds if known else None
        self._learned[request.scene] = (time.monotonic(), KnownScene(plan.critical, deadline))

    def deadline_of(self, request: CallRequest) -> float | None:
        """Return the call's deadline in seconds, as far as it is known before its plan."""
        scene = self.get(request.scene)
        limits = (request.deadline_seconds, scene.deadline_seconds if scene else None)
        return min(filter(None, limits), default=None)

    def is_critical(self, name: str) -> bool:
        scene = self.get(name)
        return scene is not None and scene.critical

    def is_local(self, request: CallRequest | None) -> bool:
        """Return whether the config gives the call's scene `attempt_mode: local`."""
        settings = self._config.scenes.get(request.scene) if self._config and request else None
        return settings is not None and settings.attempt_mode == "local"

    def refuse_other_kind(self, request: CallRequest) -> None:
        """Raise InvalidInput for a chat with an embedding scene, or the reverse."""
        if self._config and (settings := self._config.scenes.get(request.scene)):
            refuse_other_kind(request.scene, settings, bool(request.texts))

    def refuse_caller_system(self, request: CallRequest) -> None:
        """Raise InvalidInput for a system message that the config says a worker would refuse."""
        settings = self._config.scenes.get(request.scene) if self._config else None
        has_system = request.instructions or any(m["role"] == "developer" for m in request.messages)
        if settings and has_system and (why := settings.why_no_caller_system(request.scene)):
            raise InvalidInput(f"messages: {why}")
