"""The page of approvals, and the form that decides one."""

import asyncio
import json
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, Response

from scenecall.client.agent_runs import run_of
from scenecall.errors import InvalidInput, Unavailable
from scenecall.helpers.text import canonical_json
from scenecall.ledger import approvals
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Row
from scenecall.server.dashboard.posting import Form, PostedForm
from scenecall.server.notices import waiting_approvals
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

WAITING_SHOWN = 50
DECIDED_SHOWN = 20
DECISION_SECONDS = 20


@router.get("/approvals")
async def list_approvals(service: CurrentService) -> HTMLResponse:
    waiting = await waiting_approvals(service, WAITING_SHOWN + 1)
    decided = await service.database.read(approvals.decided, DECIDED_SHOWN)
    shown = {"waiting": waiting[:WAITING_SHOWN], "has_more": len(waiting) > WAITING_SHOWN}
    return page("approvals", service, **shown, decided=decided)


@router.post("/forms/approval")
async def decide(form: PostedForm) -> Response:
    async def work() -> str:
        if form["do"] not in ("approve", "reject"):
            raise InvalidInput("Choose what to do: approve or reject.")
        approval, is_approved = await _waiting(form), form["do"] == "approve"
        edits = _edits(approval.arguments or {}, form["arguments"]) if is_approved else {}
        await _tell_agent(form, approval, is_approved, edits)
        return await form.record(lambda operator: _record(operator, approval, is_approved, edits))

    return await form.submit("approval", work)


async def _waiting(form: Form) -> Row:
    """Find the approval by its agent's key, since a later agent may have taken both of the ids."""
    key = form["agent_key"]
    approval = await form.service.database.read(approvals.read, key, form["approval_id"])
    if approval is None:
        raise InvalidInput("There is no such approval.")
    if approval.decided_by:
        verdict = "approved" if approval.approved else "rejected"
        raise InvalidInput(f"It no longer waits: {approval.decided_by} has {verdict} it.")
    run = None if approval.decided_at else await run_of(form.service.scenes.client, key)
    if run is None or not run.is_running:
        raise InvalidInput("It no longer waits: it has expired, or its agent has ended.")
    return approval


def _edits(asked: dict[str, Any], text: str) -> dict[str, Any]:
    """Return the arguments that the operator has changed."""
    if not text:
        return {}
    try:
        given = json.loads(text)
        json.dumps(given, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The arguments are not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise InvalidInput('The arguments are a JSON object, such as {"amount": 50}.')
    if missing := [name for name in asked if name not in given]:
        raise InvalidInput(f"An argument can be changed, but not removed: {', '.join(missing)}.")
    return {
        name: value
        for name, value in given.items()
        if name not in asked or canonical_json(value) != canonical_json(asked[name])
    }


async def _tell_agent(form: Form, approval: Row, is_approved: bool, edits: dict[str, Any]) -> None:
    agent, by = form.service.scenes.agent(approval.agent_id), form.operator_name
    try:
        async with asyncio.timeout(DECISION_SECONDS):
            if is_approved:
                await agent.approve(approval.approval_id, arguments=edits, by=by)
            else:
                await agent.reject(approval.approval_id, form["reason"], by=by)
    except TimeoutError:
        raise Unavailable(
            f"No worker took the decision in {DECISION_SECONDS} s. Start one, and then see "
            "whether the approval still waits."
        ) from None


def _record(operator: Operator, approval: Row, is_approved: bool, edits: dict[str, Any]) -> str:
    approvals.mark_decided(operator.tx, approval, is_approved, operator.name)
    # Without the arguments: they are users' text, which erasure could not reach in the log.
    use = f"{approval.tool} ({approval.approval_id}) for agent {approval.agent_id}"
    verdict = "approved" if is_approved else "rejected"
    return operator.record(f"{verdict} {use}{', with edited arguments' if edits else ''}")
