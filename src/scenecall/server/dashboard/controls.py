"""The forms that change a scene, a cap or a breaker. Each does what its command does."""

import contextlib
from decimal import Decimal, InvalidOperation

from fastapi import APIRouter
from fastapi.responses import Response

from scenecall.errors import InvalidInput
from scenecall.helpers.money import MAX_AMOUNT
from scenecall.helpers.text import shorten
from scenecall.ledger import controls
from scenecall.ledger.controls import Operator
from scenecall.operations import pinning
from scenecall.operations.caps import change_cap
from scenecall.server.dashboard.posting import Form, PostedForm

router = APIRouter(prefix="/forms")


@router.post("/pause")
async def pause(form: PostedForm) -> Response:
    def act(operator: Operator) -> str:
        if _choice(form, "pause", "resume") == "pause":
            return operator.pause(form.service.project.scene(form["scene"]).name)
        if form["scene"] not in controls.paused(operator.tx):
            raise InvalidInput(f"Scene '{form['scene']}' is not paused.")
        return operator.resume(form["scene"])

    return await form.change("pause", act)


@router.post("/pin")
async def pin(form: PostedForm) -> Response:
    project, scene = form.service.project, form["scene"]

    def act(operator: Operator) -> str:
        if _choice(form, "pin", "unpin") == "unpin":
            return pinning.unpin(operator, project, scene)
        version, _, variant = form["version"].partition(" ")
        done = pinning.pin(operator, project, scene, version or None, variant or None)
        notes = pinning.consequences(operator.tx, project, scene)
        return " ".join([f"{done}.", *notes]).removesuffix(".")

    return await form.change("pin", act)


@router.post("/canary")
async def canary(form: PostedForm) -> Response:
    def act(operator: Operator) -> str:
        percent = None
        if _choice(form, "set", "reset") == "set":
            percent = float(_number(form["percent"], 100, "a percentage from 0 to 100"))
        return pinning.set_canary_share(operator, form.service.project, form["scene"], percent)

    return await form.change("canary", act)


@router.post("/cap")
async def cap(form: PostedForm) -> Response:
    def act(operator: Operator) -> str:
        return change_cap(operator, form.service.project.config.budget, _amount(form), None, False)

    return await form.change("cap", act)


@router.post("/tenant-cap")
async def tenant_cap(form: PostedForm) -> Response:
    def act(operator: Operator) -> str:
        config, monthly = form.service.project.config.budget, form["period"] == "monthly"
        return change_cap(operator, config, _amount(form), form["tenant"], monthly)

    return await form.change("tenant_cap", act)


@router.post("/breaker")
async def breaker(form: PostedForm) -> Response:
    providers = form.service.project.config.providers

    def act(operator: Operator) -> str:
        if form["provider"] not in providers:
            raise InvalidInput(f"The providers are: {', '.join(providers)}.")
        if _choice(form, "open", "reset") == "open":
            return operator.open_breaker(form["provider"])
        return operator.reset_breaker(form["provider"])

    return await form.change("breaker", act)


def _choice(form: Form, *buttons: str) -> str:
    if form["do"] not in buttons:
        raise InvalidInput(f"Choose what to do: {' or '.join(buttons)}.")
    return form["do"]


def _amount(form: Form) -> Decimal | None:
    if _choice(form, "set", "reset") == "reset":
        return None
    wanted = f"an amount from 0 to {MAX_AMOUNT:,}, such as 250 or 0.5"
    return _number(form["amount"], MAX_AMOUNT, wanted)


def _number(text: str, highest: int, wanted: str) -> Decimal:
    with contextlib.suppress(InvalidOperation):
        if 0 <= (number := Decimal(text)) <= highest:
            return number
    raise InvalidInput(f"'{shorten(text, 40)}' is not {wanted}.")
