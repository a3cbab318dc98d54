"""The HTTP API's tokens. Only their hashes are stored, and no row is ever deleted."""

import secrets
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from scenecall.errors import ConfigError
from scenecall.helpers.text import NAME, NAME_RULE, digest, shorten, storable
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import tokens
from scenecall.ledger.tenant_caps import require_tenant_name

PREFIX = "scenecall_"
"""It lets a secret scanner find a token, and a server refuse other text without a query."""

_LATEST_EXPIRY = datetime(9000, 1, 1, tzinfo=UTC)
_c = tokens.c


class NameTaken(ConfigError):
    """A token that is not revoked has the name."""


class UnknownToken(ConfigError):
    """No token has the name, or it is revoked already."""


class Role(StrEnum):
    TENANT = "tenant"
    OPERATOR = "operator"
    READ_ONLY = "read-only"
    """An operator who may look, but change nothing."""


@dataclass(frozen=True)
class Grant:
    """Who holds a token, and what it allows."""

    name: str
    role: Role = Role.TENANT
    tenant: str | None = None
    scenes: list[str] | None = None
    """None for all of them."""
    expires_at: datetime | None = None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def new_token() -> str:
    return PREFIX + secrets.token_hex(32)


def hash_of(token: str) -> str:
    """A token has 256 random bits, so a salt or a slow hash would add nothing."""
    return digest(token)


def create(operator: Operator, token: str, grant: Grant) -> str:
    """Store the token's hash. A tenant's token that names no tenant is for the one of its name."""
    tx = operator.tx
    _check(grant, tx.now)
    tenant = (grant.tenant or grant.name) if grant.role == Role.TENANT else None
    made = {"token_hash": hash_of(token), "created_at": tx.now, "created_by": operator.name}
    if not tx.insert_if_absent(tokens, **vars(grant) | made | {"tenant": tenant}):
        raise NameTaken(
            f"There is a token '{grant.name}' already. Revoke it first, or choose another name: "
            "a tenant can have several tokens."
        )
    terms = [f"tenant {tenant}" if tenant else str(grant.role)]
    if grant.scenes:
        terms.append(f"scenes {', '.join(grant.scenes)}")
    if grant.expires_at:
        terms.append(f"until {grant.expires_at.isoformat(' ', 'seconds')}")
    return operator.record(f"created token {grant.name} ({'; '.join(terms)})")


def _check(grant: Grant, now: datetime) -> None:
    if not NAME.fullmatch(grant.name) or grant.name.startswith(PREFIX):
        raise ConfigError(f"A token's name is {NAME_RULE}, and does not start with {PREFIX}.")
    if grant.role != Role.TENANT and (grant.tenant, grant.scenes) != (None, None):
        raise ConfigError("An operator's token calls no scenes, so it has no tenant and no scenes.")
    if grant.tenant is not None:
        require_tenant_name(grant.tenant)
    if grant.scenes == []:
        raise ConfigError("The list of scenes is empty. Name some, or leave it out to allow all.")
    if grant.has_expired(now):
        raise ConfigError("The expiry has passed already.")
    if grant.expires_at and grant.expires_at > _LATEST_EXPIRY:
        raise ConfigError("The expiry is too far away. Leave it out for a token that has none.")


def revoke(operator: Operator, name: str) -> str:
    if name.startswith(PREFIX):
        raise UnknownToken("Give the token's name, not the token. The list of tokens has it.")
    named = sa.update(tokens).where(_c.name == storable(name), _c.revoked_at.is_(None))
    if not operator.tx.execute(named.values(revoked_at=operator.tx.now)).rowcount:
        raise UnknownToken(
            f"There is no token '{shorten(name, 100)}' to revoke. "
            "One from an environment variable has to be removed there."
        )
    return operator.record(f"revoked token {name}")


def describe_all(tx: Transaction) -> list[dict[str, Any]]:
    """Return every token's terms and state, oldest first, without its hash."""
    expired = _c.expires_at <= tx.now
    state = sa.case((_c.revoked_at.is_not(None), "revoked"), (expired, "expired"), else_="active")
    query = sa.select(*(c for c in _c if c is not _c.token_hash), state.label("state"))
    return [row._asdict() for row in tx.execute(query.order_by(_c.created_at, _c.name))]


def grants_by_hash(tx: Transaction) -> dict[str, Grant]:
    """Return the tokens that are not revoked."""
    query = sa.select(_c.token_hash, *(_c[field.name] for field in fields(Grant)))
    return {
        token_hash: Grant(name, Role(role), *terms)
        for token_hash, name, role, *terms in tx.execute(query.where(_c.revoked_at.is_(None)))
    }


class Version(NamedTuple):
    """It differs whenever the tokens do, even after the ledger is restored from a backup."""

    created: int
    revoked: int
    last_created_at: datetime | None
    last_revoked_at: datetime | None


def version(tx: Transaction) -> Version:
    counts = (sa.func.count(), sa.func.count(_c.revoked_at))
    query = sa.select(*counts, sa.func.max(_c.created_at), sa.func.max(_c.revoked_at))
    return Version(*tx.execute(query).one())
