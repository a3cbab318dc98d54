"""Who is asking: a tenant, by its bearer token, or an operator."""

import base64
import hmac
import ipaddress
import os
from dataclasses import dataclass, field
from typing import Annotated, Self

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from scenecall.errors import ConfigError

API_KEYS_VARIABLE = "SCENECALL_API_KEYS"
OPERATOR_KEY_VARIABLE = "SCENECALL_OPERATOR_KEY"


@dataclass(frozen=True)
class Access:
    tenants: dict[str, str] = field(repr=False)
    """By token."""
    operator_key: str | None = field(repr=False)

    @property
    def has_no_tokens(self) -> bool:
        return not self.tenants and self.operator_key is None

    @classmethod
    def from_environment(cls, host: str) -> Self:
        tenants: dict[str, str] = {}
        pairs = filter(str.strip, os.environ.get(API_KEYS_VARIABLE, "").split(","))
        for number, pair in enumerate(pairs, 1):
            name, _, token = (part.strip() for part in pair.partition(":"))
            if not name or not token or token in tenants:
                raise ConfigError(
                    f"{API_KEYS_VARIABLE}: entry {number} is not name:token with a new token"
                )
            tenants[token] = name
        operator_key = os.environ.get(OPERATOR_KEY_VARIABLE, "").strip() or None
        if operator_key in tenants:
            raise ConfigError(f"{OPERATOR_KEY_VARIABLE} is also a tenant's token")
        if not (is_loopback(host) or tenants or operator_key):
            raise ConfigError(
                f"Anyone who could reach {host} could spend your budget. Set {API_KEYS_VARIABLE} "
                f"and {OPERATOR_KEY_VARIABLE}, or stay on loopback."
            )
        return cls(tenants, operator_key)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


_bearer = HTTPBearer(auto_error=False)


async def _tenant(request: Request, _: Annotated[object, Depends(_bearer)]) -> str | None:
    access: Access = request.app.state.access
    if access.has_no_tokens:
        _require_local(request)
        return None
    given = _token(request)
    if names := [name for token, name in access.tenants.items() if _same(given, token)]:
        return names[0]
    message = f"This needs a bearer token from {API_KEYS_VARIABLE}."
    raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def require_operator(request: Request, _: Annotated[object, Depends(_bearer)]) -> None:
    access: Access = request.app.state.access
    if access.has_no_tokens:
        _require_local(request)
    elif access.operator_key is None or not _same(_token(request), access.operator_key):
        message = f"This needs {OPERATOR_KEY_VARIABLE}, as a bearer token or as the password."
        raise HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="scenecall"'})


Tenant = Annotated[str | None, Depends(_tenant)]


def _require_local(request: Request) -> None:
    """Raise 403 unless the request names a loopback host and came through no proxy.

    With no tokens set, a web page could otherwise reach us by pointing its own name at loopback.
    """
    if not is_loopback(request.url.hostname or ""):
        raise HTTPException(403, "With no tokens set, use the host name localhost or 127.0.0.1.")
    if "x-forwarded-for" in request.headers or "forwarded" in request.headers:
        raise HTTPException(403, f"Set {API_KEYS_VARIABLE} before serving through a proxy.")


def _token(request: Request) -> str:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            return ""
    return value.strip() if scheme.lower() == "bearer" else ""


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode(errors="surrogateescape"))
