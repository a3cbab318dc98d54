"""The scenes that a request's token may use, and so the calls that it may see or continue.

A tenant's route finds its scene only through this.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException

from scenecall.errors import UnknownScene
from scenecall.helpers.text import shorten, storable
from scenecall.ledger import conversations
from scenecall.ledger.tokens import Grant
from scenecall.project.scenes import Scene
from scenecall.server.access import require_tenant
from scenecall.server.service import CurrentService, Service


@dataclass(frozen=True)
class SceneAccess:
    service: Service
    tenant: str | None
    limited_to: list[str] | None

    def __contains__(self, name: str) -> bool:
        return self.limited_to is None or name in self.limited_to

    def scene(self, name: str) -> Scene:
        """Return the scene, or raise. No error tells a limited token what other scenes exist."""
        if self.limited_to is None:
            return self.service.project.scene(name)
        if name not in self.limited_to:
            allowed = shorten(", ".join(self.limited_to), 500)
            raise HTTPException(403, f"This token may use only these scenes: {allowed}.")
        try:
            return self.service.project.scene(name)
        except UnknownScene:
            raise UnknownScene(f"This server cannot call scene '{name}'.") from None

    async def check_conversation(self, reference: str | None) -> None:
        """Raise unless the token may continue it. A worker checks the tenant, but has no token."""
        if reference and self.limited_to is not None:
            await self.service.database.read(
                conversations.last_call, storable(reference), self.tenant, self.limited_to
            )


async def _allowed(
    service: CurrentService, grant: Annotated[Grant, Depends(require_tenant)]
) -> SceneAccess:
    return SceneAccess(service, grant.tenant, grant.scenes)


AllowedScenes = Annotated[SceneAccess, Depends(_allowed)]
