"""Who is asking: a tenant, by its bearer token, or an operator."""

import base64
import hmac
import os
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from scenecall.errors import ConfigError, Unavailable
from scenecall.helpers.hosts import is_loopback
from scenecall.ledger.tokens import Grant, Role
from scenecall.server.token_cache import TokenCache

API_KEYS_VARIABLE = "SCENECALL_API_KEYS"
"""Tokens for the HTTP API, as `tenant:token` pairs with commas between. See docs/http.md#tokens."""
OPERATOR_KEY_VARIABLE = "SCENECALL_OPERATOR_KEY"
"""An operator's token, for the HTTP API and the dashboard."""

_NAMELESS_OPERATOR = Grant("the HTTP API", Role.OPERATOR)
_NAMELESS_CALLER = Grant("", Role.TENANT)


def tokens_from_environment() -> dict[str, Grant]:
    grants: dict[str, Grant] = {}
    pairs = filter(str.strip, os.environ.get(API_KEYS_VARIABLE, "").split(","))
    for number, pair in enumerate(pairs, 1):
        name, _, token = (part.strip() for part in pair.partition(":"))
        if not name or not token or token in grants:
            raise ConfigError(
                f"{API_KEYS_VARIABLE}: entry {number} is not name:token with a new token"
            )
        grants[token] = Grant(name, Role.TENANT, tenant=name)
    if operator_key := os.environ.get(OPERATOR_KEY_VARIABLE, "").strip():
        if operator_key in grants:
            raise ConfigError(f"{OPERATOR_KEY_VARIABLE} is also a tenant's token")
        grants[operator_key] = _NAMELESS_OPERATOR
    return grants


@dataclass(frozen=True)
class Access:
    host: str
    """Where the server listens."""
    from_environment: dict[str, Grant] = field(repr=False)
    from_ledger: TokenCache

    async def find(self, given: str) -> Grant | None:
        found = [grant for token, grant in self.from_environment.items() if _same(given, token)]
        return found[0] if found else await self.from_ledger.find(given)

    @property
    def has_operator_key(self) -> bool:
        return _NAMELESS_OPERATOR in self.from_environment.values()

    async def is_open(self) -> bool:
        """Return whether this machine needs no token. Revoking the last one does not open it."""
        if self.from_environment or not is_loopback(self.host):
            return False
        return not await self.from_ledger.has_had_tokens()


_bearer = HTTPBearer(auto_error=False)


async def _grant(request: Request, if_open: Grant) -> Grant | None:
    access: Access = request.app.state.access
    grant = await access.find(token_of(request))
    if grant is None and await access.is_open():
        _require_local(request)
        return if_open
    return grant


async def require_tenant(request: Request, _: Annotated[object, Depends(_bearer)]) -> Grant:
    grant = await _grant(request, if_open=_NAMELESS_CALLER)
    if grant is None or grant.role != Role.TENANT:
        message = (
            "This needs a tenant's bearer token that is not revoked or expired, "
            f"from `scenecall tokens create` or {API_KEYS_VARIABLE}."
        )
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    return grant


async def require_operator(request: Request, _: Annotated[object, Depends(_bearer)]) -> Grant:
    grant = await identify_operator(request)
    if request.method not in ("GET", "HEAD"):
        refuse_read_only(grant)
    return grant


async def identify_operator(request: Request) -> Grant:
    """Return the grant of the operator who asks, read-only or not, or raise 401."""
    grant = await _grant(request, if_open=_NAMELESS_OPERATOR)
    if grant is None or grant.role == Role.TENANT:
        message = (
            f"This needs {OPERATOR_KEY_VARIABLE} or a token from `scenecall tokens create NAME "
            "--operator`, as a bearer token or as the password."
        )
        raise HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="scenecall"'})
    return grant


def refuse_read_only(grant: Grant) -> None:
    if grant.role != Role.OPERATOR:
        raise HTTPException(403, f"The token '{grant.name}' is read-only.")


async def _tenant(grant: Annotated[Grant, Depends(require_tenant)]) -> str | None:
    return grant.tenant


Tenant = Annotated[str | None, Depends(_tenant)]


async def has_lost_access(request: Request) -> bool:
    """Return whether the token that let a request in has since been revoked, or has expired."""
    try:
        return await _grant(request, if_open=_NAMELESS_CALLER) is None
    except Unavailable:  # A ledger that is away has revoked nothing.
        return False


def _require_local(request: Request) -> None:
    """Raise 403 unless the request names a loopback host and came through no proxy.

    With no tokens set, a web page could otherwise reach us by pointing its own name at loopback.
    """
    if not is_loopback(request.url.hostname):
        raise HTTPException(403, "With no tokens set, use the host name localhost or 127.0.0.1.")
    if "x-forwarded-for" in request.headers or "forwarded" in request.headers:
        raise HTTPException(
            403, f"Create a token, or set {API_KEYS_VARIABLE}, before serving through a proxy."
        )


def token_of(request: Request) -> str:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            return ""
    return value.strip() if scheme.lower() == "bearer" else ""


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode(errors="surrogateescape"))
