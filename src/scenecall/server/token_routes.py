"""Operators' routes to create, list and revoke tokens."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException
from pydantic import AwareDatetime, Field

from scenecall.errors import ConfigError
from scenecall.ledger import tokens
from scenecall.ledger.tokens import Grant, Role
from scenecall.server.access import require_operator
from scenecall.server.api_docs.operator_replies import CreatedToken, Recorded, Token
from scenecall.server.changes import Change, CurrentChanges
from scenecall.server.service import CurrentService

router = APIRouter(
    prefix="/v1/operator/tokens", tags=["Operators"], dependencies=[Depends(require_operator)]
)


class NewToken(Change):
    name: str
    role: Role = Role.TENANT
    tenant: str | None = Field(None, description="Null for the token's name.")
    scenes: list[str] | None = Field(None, description="Null for all of them.")
    expires_at: AwareDatetime | None = None


@router.post("", status_code=201, response_model=CreatedToken)
async def create_token(
    new: NewToken, service: CurrentService, changes: CurrentChanges
) -> dict[str, str]:
    """Create a token. This reply is the only place that shows it."""
    scenes = new.scenes and [service.project.scene(s).name for s in dict.fromkeys(new.scenes)]
    token, grant = tokens.new_token(), Grant(new.name, new.role, new.tenant, scenes, new.expires_at)
    try:
        done = await changes.make(new, lambda operator: tokens.create(operator, token, grant))
    except ConfigError as error:
        status = 409 if isinstance(error, tokens.NameTaken) else 400
        raise HTTPException(status, str(error)) from None
    return {"token": token, **done}


@router.get("", response_model=list[Token])
async def list_tokens(service: CurrentService) -> list[dict[str, Any]]:
    """Each token's name, terms and state."""
    return await service.database.read(tokens.describe_all)


@router.post("/{name}/revoke", response_model=Recorded)
async def revoke_token(
    name: str, changes: CurrentChanges, change: Annotated[Change | None, Body()] = None
) -> dict[str, str]:
    """Revoke a token, on every server."""
    try:
        return await changes.make(
            change or Change(reason=""), lambda operator: tokens.revoke(operator, name)
        )
    except tokens.UnknownToken as error:
        raise HTTPException(404, str(error)) from None
