"""Operators' routes for releasing a prompt: pins, canaries' shares, and golden cases."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field

from scenecall.errors import ConfigError
from scenecall.helpers.text import storable
from scenecall.ledger.controls import Operator
from scenecall.operations import pinning
from scenecall.operations.evaluation import recorded_calls
from scenecall.project.scene_config import Name
from scenecall.server.access import require_operator
from scenecall.server.api_docs.operator_replies import GoldenCase, RecordedWithNotes
from scenecall.server.changes import Change, Changes, CurrentChanges
from scenecall.server.service import CurrentService, Service

router = APIRouter(
    prefix="/v1/operator", tags=["Operators"], dependencies=[Depends(require_operator)]
)


class Pin(Change):
    version: Name | None = None
    variant: Name | None = None


class CanaryChange(Change):
    percent: Annotated[float, Field(ge=0, le=100)] | None = Field(
        description="0 stops the canary. Null gives it the config's share."
    )


@router.put("/scenes/{scene}/pin", response_model=RecordedWithNotes)
async def pin(
    scene: str, new: Pin, service: CurrentService, changes: CurrentChanges
) -> dict[str, Any]:
    """Serve a version or a variant from the next call on, whatever the config says."""
    name = service.project.scene(scene).name

    def act(operator: Operator) -> str:
        return pinning.pin(operator, service.project, name, new.version, new.variant)

    return await _make(service, changes, new, name, act)


@router.delete("/scenes/{scene}/pin", response_model=RecordedWithNotes)
async def unpin(
    scene: str, service: CurrentService, changes: CurrentChanges, change: Change | None = None
) -> dict[str, Any]:
    """Serve the config's version again, with its canary."""

    def act(operator: Operator) -> str:
        return pinning.unpin(operator, service.project, storable(scene))

    return await _make(service, changes, change or Change(reason=""), scene, act)


@router.put("/scenes/{scene}/canary", response_model=RecordedWithNotes)
async def set_canary_share(
    scene: str, change: CanaryChange, service: CurrentService, changes: CurrentChanges
) -> dict[str, Any]:
    """Change the share of a scene's calls that its canary gets."""

    def act(operator: Operator) -> str:
        return pinning.set_canary_share(operator, service.project, storable(scene), change.percent)

    return await _make(service, changes, change, scene, act)


@router.post("/calls/{call_id}/golden-case", response_model=GoldenCase)
async def copy_call(
    call_id: str, changes: CurrentChanges, change: Change | None = None
) -> dict[str, Any]:
    """A call as a golden case. Add `expect` to it, and append it to the scene's golden set."""
    found: dict[str, Any] = {}

    def act(operator: Operator) -> str:
        call = recorded_calls.read_call(operator.tx, storable(call_id))
        found.update(scene=call.scene, case=call.case, notes=call.notes)
        return recorded_calls.record_copy(operator, call)

    return await changes.make(change or Change(reason=""), act) | found


async def _make(
    service: Service, changes: Changes, change: Change, scene: str, act: Callable[[Operator], str]
) -> dict[str, Any]:
    notes: list[str] = []

    def act_and_look(operator: Operator) -> str:
        done = act(operator)
        notes.extend(pinning.consequences(operator.tx, service.project, scene))
        return done

    try:
        return await changes.make(change, act_and_look) | {"notes": notes}
    except ConfigError as error:  # The request is wrong, and not this server.
        raise HTTPException(400, str(error)) from None
