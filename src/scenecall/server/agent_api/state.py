"""An agent's state. Its text comes from the ledger, which erasure and retention reach."""

import contextlib
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from scenecall.calls.outcomes import recorded_answer
from scenecall.contract.failures import error_named
from scenecall.contract.results import CallResult, build_result
from scenecall.errors import AnswerErased, CallCancelled, SceneError
from scenecall.helpers.money import from_nanos
from scenecall.ledger import agent_lookup, agents, call_requests
from scenecall.ledger.database import Row, Transaction
from scenecall.server import problems
from scenecall.server.agent_api.owning import OwnAgent, id_prefix
from scenecall.server.service import Service

Status = Literal[
    "running", "waiting_for_approval", "idle", "succeeded", "failed", "cancelled", "erased"
]


class WaitingApproval(BaseModel):
    agent_id: str
    id: str = Field(description="That of an agent's sub-agent has slashes, as in 2.1/1.1.")
    tool: str
    arguments: dict[str, Any] | None
    user: str | None
    asked_at: datetime
    expires_at: datetime

    @classmethod
    def of(cls, row: Row, prefix: str) -> Self:
        agent_id, *uses = row.agent_id.removeprefix(prefix).split("/")
        return cls(
            agent_id=agent_id,
            id="/".join([*uses, row.approval_id]),
            tool=row.tool,
            arguments=row.arguments,
            user=row.user_id,
            asked_at=row.asked_at,
            expires_at=row.expires_at,
        )


class AgentState(BaseModel):
    id: str
    agent: str | None = Field(description="Its declared name.")
    status: Status
    cost: Decimal | None = Field(None, description="Of all its turns.")
    approvals: list[WaitingApproval] = []
    result: CallResult[Any] | None = Field(None, description="Of the last turn that ended.")
    error: problems.Problem | None = Field(None, description="Of that turn, or of the agent.")
    conversation: str | None = Field(None, description="Start another agent with it to go on.")
    offset: int = Field(0, description="Of its latest event.")


async def state_of(agent: OwnAgent, service: Service, tenant: str | None) -> AgentState:
    state = AgentState(id=agent.id, agent=agent.name, status="erased")
    if agent.is_erased:
        return state
    # Temporal is asked first: the ledger is then at least as far on.
    progress = await agent.handle.progress() if agent.is_running else None
    row = await service.database.read(_fill, state, agent.key, service, tenant)
    if row is not None and row.erased_at is not None:
        return state
    if progress is not None:
        state.cost = Decimal(progress.cost)
        waits: Status = "waiting_for_approval" if state.approvals else "running"
        state.status = "idle" if progress.idle else waits
        arguments = {approval.id: approval.arguments for approval in progress.approvals}
        if not service.project.config.privacy.store_messages:
            for approval in state.approvals:
                approval.arguments = arguments.get(approval.id)
        return state
    state.approvals = []
    if agent.run and (row is None or not service.project.config.privacy.store_messages):
        try:
            state.result = await agent.handle.result()
        except SceneError as error:
            state.error = problems.describe(error)
    _add_ending(state, agent, row)
    return state


def _fill(
    tx: Transaction, state: AgentState, key: str, service: Service, tenant: str | None
) -> Row | None:
    """Add what the ledger knows to the state, and return the agent's row."""
    if (row := agents.read(tx, key)) is None or row.erased_at is not None:
        return row
    prefix = id_prefix(service, tenant)
    state.approvals = [WaitingApproval.of(r, prefix) for r in agent_lookup.waiting_in(tx, key)]
    state.conversation, state.offset = row.conversation, row.last_position
    state.cost = None if row.cost_nanos is None else from_nanos(row.cost_nanos)
    if (turn_end := agent_lookup.last_turn_end(tx, key)) is None:
        return row
    turn = turn_end.details
    if turn.get("error"):
        error = error_named(turn["error"], turn["text"])
        error.call_id, error.cost = turn.get("call_id"), from_nanos(turn["cost_nanos"])
        state.error = problems.describe(error)
        return row
    with contextlib.suppress(AnswerErased):
        if answer := recorded_answer(tx, call_requests.read(tx, turn["call_id"])):
            answer = replace(answer, steps=turn["steps"], cost_nanos=turn["cost_nanos"])
            state.result = build_result(answer, None, service.scenes.simulated)
    return row


def _add_ending(state: AgentState, agent: OwnAgent, row: Row | None) -> None:
    if agent.run.has_answered if agent.run else row and row.ended_at and not row.error:
        state.status = "succeeded"
        return
    if row is not None:
        error = error_named(row.error or CallCancelled.__name__, "The agent ended with no answer.")
        ending = problems.describe(error)
        if state.error is None or state.error.code != ending.code:
            state.error = ending
    was_cancelled = state.error is not None and state.error.code == "call_cancelled"
    state.status = "cancelled" if was_cancelled else "failed"
