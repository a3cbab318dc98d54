"""Read agents' events, transcripts and approvals, in any process that can read the ledger."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from temporalio.client import Client

from scenecall.calls.outcomes import recorded_answer
from scenecall.client.agent_runs import AgentRun, has_late_events, run_of
from scenecall.client.streaming import EventFeed
from scenecall.contract.agent_events import AgentEvent, ApprovalRecord
from scenecall.errors import AnswerErased, CallCancelled, Unavailable
from scenecall.helpers.money import from_nanos
from scenecall.ledger import agent_events, agents, approvals, call_requests
from scenecall.ledger.database import Database, Row, Transaction
from scenecall.wire import Answer

IDLE_POLL_SECONDS = 0.25
FIRST_CHECK_SECONDS = 1
LONGEST_CHECK_SECONDS = 30
"""A terminated agent writes nothing more, so a reader that hears nothing asks Temporal."""
CHECKS_AT_ONCE = 20

_EVENT_FIELDS = {each.name for each in fields(AgentEvent)}
_NOT_IN_A_TRANSCRIPT = ("provider", "model", "provider_fields", "reasoning_content")


class AgentReader:
    def __init__(self, client: Client, database: Database) -> None:
        self._client, self._database = client, database
        self._feed = EventFeed(database, agent_events.last_positions)

    async def latest_key(self, agent_id: str) -> str | None:
        return await self._database.read(agents.latest_key, agent_id)

    async def settling_event(self, key: str, message_id: str) -> tuple[AgentEvent | None, int]:
        """Return the event that answered or dropped a message, if any, and the last offset."""
        agent, row = await self._database.read(
            lambda tx: (agents.read(tx, key), agent_events.settling(tx, key, message_id))
        )
        return _event_of(row) if row else None, agent.last_position if agent else 0

    async def events(self, key: str, after: int) -> AsyncGenerator[AgentEvent, None]:
        """Yield the agent's events after this offset, until it ends. Outlast outages."""
        while True:
            with contextlib.suppress(Unavailable):
                agent, rows = await self._database.read(_state_and_page, key, after)
                # Retention may have removed the events up to the last.
                seen = max(after, agent.last_position) if agent else after
                if not rows and (end := await self._wait(key, agent, seen)):
                    # It may have written more while Temporal was being asked.
                    agent, rows = await self._database.read(_state_and_page, key, after)
                    if not rows:
                        if (last := _end_event(agent, end)).offset > after:
                            yield last
                        return
                for row in rows:
                    after = row.position
                    yield _event_of(row)
                continue
            await asyncio.sleep(1)

    async def _wait(self, key: str, agent: Row | None, after: int) -> AgentRun | None:
        """Wait for news. Return the agent's last run if there will be none."""
        gone = AgentRun(key, "", is_running=False, has_answered=False)
        if agent is not None and agent.erased_at is not None:
            return gone
        is_ending = agent is not None and agent.ended_at is not None
        began = time.monotonic()
        next_check = began if is_ending else began + FIRST_CHECK_SECONDS
        while True:
            if time.monotonic() >= next_check:
                try:
                    run = await run_of(self._client, key) or gone
                    if not (run.is_running or await has_late_events(self._client, key)):
                        return run
                except Unavailable:
                    if is_ending:
                        return gone
                silence = time.monotonic() - began
                next_check = time.monotonic() + min(silence, LONGEST_CHECK_SECONDS)
            if await self._feed.next(key, after):
                return None
            await asyncio.sleep(min((time.monotonic() - began) / 10, IDLE_POLL_SECONDS))

    async def transcript(self, key: str) -> list[dict[str, Any]]:
        messages = await self._database.read(agents.transcript, key)
        return [{k: v for k, v in m.items() if k not in _NOT_IN_A_TRANSCRIPT} for m in messages]

    async def answer(self, call_id: str) -> Answer:
        answer = await self._database.read(
            lambda tx: recorded_answer(tx, call_requests.read(tx, call_id))
        )
        if answer is None:
            raise AnswerErased(f"Call {call_id} has no answer in the ledger.")
        return answer

    async def approvals(
        self, tenant: str | None, limit: int, decided: bool
    ) -> list[ApprovalRecord]:
        if decided:
            return list(
                map(_approval_of, await self._database.read(approvals.decided, limit, tenant))
            )
        while True:
            rows = await self._database.read(approvals.waiting, limit, tenant)
            if not await self._end_terminated(list({row.agent_key for row in rows})):
                return list(map(_approval_of, rows))

    async def _end_terminated(self, keys: list[str]) -> bool:
        """Record the end of those agents that were terminated, and return whether any was."""
        ended = []
        with contextlib.suppress(Unavailable):  # The ledger's word will have to do.
            for start in range(0, len(keys), CHECKS_AT_ONCE):
                some = keys[start : start + CHECKS_AT_ONCE]
                runs = await asyncio.gather(*(run_of(self._client, key) for key in some))
                ended += [
                    k for k, run in zip(some, runs, strict=True) if not (run and run.is_running)
                ]
        for key in ended:
            await self._database.write(agents.end, key, CallCancelled.__name__)
        return bool(ended)


def _state_and_page(tx: Transaction, key: str, after: int) -> tuple[Row | None, list[Row]]:
    return agents.read(tx, key), list(agent_events.page(tx, key, after))


def _event_of(row: Row) -> AgentEvent:
    # A later release may store details that this one has no field for.
    known = {name: value for name, value in row.details.items() if name in _EVENT_FIELDS}
    nanos = row.details.get("cost_nanos")
    cost = None if nanos is None else from_nanos(nanos)
    return AgentEvent(row.kind, row.position, row.created_at, row.subject, cost=cost, **known)


def _end_event(agent: Row | None, run: AgentRun) -> AgentEvent:
    offset = agent.last_position + 1 if agent else 1
    if agent is None or agent.ended_at is None:
        error = None if run.has_answered else CallCancelled.__name__
        return AgentEvent("end", offset, datetime.now(UTC), error=error)
    cost = None if agent.cost_nanos is None else from_nanos(agent.cost_nanos)
    return AgentEvent("end", offset, agent.ended_at, cost=cost, error=agent.error)


def _approval_of(row: Row) -> ApprovalRecord:
    renamed = {"id": row.approval_id, "user": row.user_id}
    same = (each.name for each in fields(ApprovalRecord) if each.name not in renamed)
    return ApprovalRecord(**renamed, **{name: getattr(row, name) for name in same})
