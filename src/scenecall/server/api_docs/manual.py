"""The page at /docs. Anyone may read of the routes, but scenes are shown only to a token."""

import asyncio
from collections import defaultdict
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import HTMLResponse

from scenecall.ledger.tokens import Grant
from scenecall.project import Project, serving
from scenecall.project.scenes import Scene
from scenecall.server.access import Access, require_tenant
from scenecall.server.allowed_scenes import SceneAccess
from scenecall.server.api_docs import fields
from scenecall.server.api_docs.examples import TOKEN_VARIABLE, Examples
from scenecall.server.pages import page
from scenecall.server.service import CurrentService
from scenecall.server.viewers import find_viewer

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def manual(request: Request, service: CurrentService, ask: bool = False) -> HTMLResponse:
    """With `ask`, a browser that has sent no token asks its user for one."""
    access: Access = request.app.state.access
    grant = await _reader(request)
    if ask and grant is None:
        challenge = {"WWW-Authenticate": 'Basic realm="scenecall"'}
        raise HTTPException(401, "Give your token as the password, with any name.", challenge)
    origin = str(request.base_url).rstrip("/")
    examples = Examples(origin, needs_token=grant is None or not await access.is_open())
    scenes = []
    if grant is not None:
        project = await service.database.read(serving.project_now, service.project)
        scenes = _scenes_of(project, SceneAccess(service, grant.tenant, grant.scenes))
    # Each guide renders its prompt, to try the example.
    guides = await asyncio.to_thread(list, map(examples.guide, scenes))
    api = request.app.openapi()
    return page(
        "api",
        service,
        may_see_scenes=grant is not None,
        needs_token=examples.needs_token,
        token_variable=TOKEN_VARIABLE,
        guides=guides,
        any_scene=examples.chat("SCENE", "Your text here"),
        routes=_routes_by_tag(api),
        schemas=api["components"]["schemas"],
        fields=fields,
    )


async def _reader(request: Request) -> Grant | None:
    try:
        return await require_tenant(request, None)
    except HTTPException:
        viewer = await find_viewer(request)
        return viewer.grant if viewer else None


def _scenes_of(project: Project, allowed: SceneAccess) -> list[Scene]:
    callable_by_name = project.prompts_without_scene | project.scenes
    names = dict.fromkeys([*project.scenes, *project.prompts_without_scene])
    found = (callable_by_name[name] for name in names if name in allowed)
    return [scene for scene in found if isinstance(scene, Scene)]


def _routes_by_tag(api: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    routes = defaultdict(list)
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            tag = route.get("tags", ["Other"])[0]
            routes[tag].append(route | {"method": method.upper(), "path": path})
    return routes
