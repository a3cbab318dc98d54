"""The scenes that a request's token may use. A tenant's route finds its scene only through this."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException

from scenecall.errors import UnknownScene
from scenecall.helpers.text import shorten
from scenecall.ledger.tokens import Grant
from scenecall.project import Project
from scenecall.project.scenes import Scene
from scenecall.server.access import require_tenant
from scenecall.server.service import CurrentService


@dataclass(frozen=True)
class SceneAccess:
    project: Project
    limited_to: list[str] | None

    def __contains__(self, name: str) -> bool:
        return self.limited_to is None or name in self.limited_to

    def scene(self, name: str) -> Scene:
        """Return the scene, or raise. No error tells a limited token what other scenes exist."""
        if self.limited_to is None:
            return self.project.scene(name)
        if name not in self.limited_to:
            allowed = shorten(", ".join(self.limited_to), 500)
            raise HTTPException(403, f"This token may use only these scenes: {allowed}.")
        try:
            return self.project.scene(name)
        except UnknownScene:
            raise UnknownScene(f"This server cannot call scene '{name}'.") from None


async def _allowed(
    service: CurrentService, grant: Annotated[Grant, Depends(require_tenant)]
) -> SceneAccess:
    return SceneAccess(service.project, grant.scenes)


AllowedScenes = Annotated[SceneAccess, Depends(_allowed)]
