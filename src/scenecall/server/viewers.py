"""Who is looking at the dashboard: by a sign-in's cookie, or as the API's routes tell it."""

import hmac
import secrets
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request

from scenecall.errors import Unavailable
from scenecall.ledger import sign_ins, tokens
from scenecall.ledger.tokens import Grant, Role
from scenecall.server.access import Access, identify_operator, token_of
from scenecall.server.service import Service

COOKIE = "scenecall_sign_in"

_OPEN_SERVERS_SECRET = secrets.token_hex(32)


@dataclass(frozen=True)
class Viewer:
    grant: Grant
    came_by: Literal["sign-in", "header", "open server"]
    form_token: str
    """Each form carries this. A page of another site cannot know it."""

    @property
    def can_act(self) -> bool:
        return self.grant.role == Role.OPERATOR


async def require_viewer(request: Request) -> Viewer:
    """Return the operator who asks, or raise 401."""
    if getattr(request.state, "viewer", None) is None:
        request.state.viewer = await _signed_in(request) or await _by_header(request)
    viewer: Viewer = request.state.viewer
    return viewer


CurrentViewer = Annotated[Viewer, Depends(require_viewer)]


async def find_viewer(request: Request) -> Viewer | None:
    try:
        return await require_viewer(request)
    except HTTPException:
        return None


async def sign_in(service: Service, access: Access, token: str) -> str | None:
    """Record a sign-in, and return its cookie's secret. Return None unless it is an operator's."""
    grant = await access.find(token)
    if grant is None or grant.role == Role.TENANT:
        return None
    secret = secrets.token_hex(32)
    if token in access.from_environment:
        # A person chose this key, so a plain hash of it could be guessed from a copy of the ledger.
        await service.database.write(sign_ins.add, secret, None, _keyed_hash(secret, token))
    else:
        await service.database.write(sign_ins.add, secret, tokens.hash_of(token), None)
    return secret


async def _signed_in(request: Request) -> Viewer | None:
    access: Access = request.app.state.access
    if not (secret := request.cookies.get(COOKIE)):
        return None
    try:
        row = await request.app.state.service.database.read(sign_ins.find, secret)
    except Unavailable:  # Its message names hosts, and this caller is not known yet.
        raise Unavailable("Sign-ins cannot be checked: the ledger does not answer.") from None
    if row is None:
        return None
    if row.token_hash:
        grant = await access.from_ledger.find_by_hash(row.token_hash)
    else:
        keys = access.from_environment.items()
        grant = next((g for key, g in keys if _keyed_hash(secret, key) == row.key_proof), None)
    if grant is None or grant.role == Role.TENANT:
        return None
    return Viewer(grant, "sign-in", _keyed_hash(secret, "forms"))


async def _by_header(request: Request) -> Viewer:
    grant = await identify_operator(request)
    if await request.app.state.access.is_open():
        return Viewer(grant, "open server", _keyed_hash(_OPEN_SERVERS_SECRET, "forms"))
    return Viewer(grant, "header", _keyed_hash(token_of(request), "forms"))


def _keyed_hash(secret: str, text: str) -> str:
    key, message = (part.encode(errors="surrogatepass") for part in (secret, text))
    return hmac.digest(key, message, "sha256").hex()
