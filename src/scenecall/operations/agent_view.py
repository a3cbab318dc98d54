"""Read what the ledger has of an agent so far, without waiting for more."""

import contextlib
from collections.abc import AsyncGenerator
from typing import Any

from temporalio.client import Client

from scenecall.client.agent_handle import AgentHandle
from scenecall.client.agent_runs import latest_run
from scenecall.contract.agent_events import AgentEvent
from scenecall.errors import UnknownCall
from scenecall.helpers.text import storable
from scenecall.ledger import agent_events, agents
from scenecall.ledger.database import Database, Transaction


async def key_of(client: Client, database: Database, agent_id: str) -> str:
    """Return the ledger's key for the last agent that had this id, or raise UnknownCall."""
    try:
        return (await latest_run(client, agent_id)).key
    except UnknownCall:
        if key := await database.read(agents.latest_key, storable(agent_id)):
            return key
        raise


async def events_so_far(
    database: Database, agent: AgentHandle[Any], key: str, after: int
) -> AsyncGenerator[AgentEvent, None]:
    if (last := await database.read(_last_offset, key, after)) <= after:
        return
    async with contextlib.aclosing(agent.events(after)) as events:
        async for event in events:
            yield event
            if event.offset >= last:
                return


def _last_offset(tx: Transaction, key: str, after: int) -> int:
    if (agent := agents.read(tx, key)) is None:
        return 0
    if agent.ended_at or agent.erased_at:
        return int(agent.last_position) + 1
    return agent.last_position if agent_events.page(tx, key, after) else 0  # They may have expired.
