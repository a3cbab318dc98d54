"""Find in Temporal the agent that an id stands for. An id may be used again once it has ended."""

from dataclasses import dataclass

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus

from scenecall import wire
from scenecall.client.waiting import rpc_errors
from scenecall.errors import UnknownCall
from scenecall.runtime.namespace import RPC_TIMEOUT

_GOES_ON = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


@dataclass(frozen=True)
class AgentRun:
    key: str
    run_id: str
    is_running: bool = True
    has_answered: bool = False


async def latest_run(client: Client, agent_id: str) -> AgentRun:
    """Return the latest run that has this id, or raise UnknownCall."""
    with rpc_errors():
        run = await client.get_workflow_handle(agent_id).describe(rpc_timeout=RPC_TIMEOUT)
    if run.workflow_type != wire.SCENE_AGENT:
        raise UnknownCall(f"The workflow '{agent_id}' is not an agent.")
    return run_from(run)


def run_from(run: WorkflowExecutionDescription) -> AgentRun:
    key = wire.call_id_of(run.id, run.raw_info.first_run_id or run.run_id)
    has_answered = run.status is WorkflowExecutionStatus.COMPLETED
    return AgentRun(key, run.run_id, run.status in _GOES_ON, has_answered)


async def run_of(client: Client, key: str) -> AgentRun | None:
    """Return this agent's latest run, or None if Temporal has lost it or given its id away."""
    try:
        run = await latest_run(client, wire.workflow_id_of(key))
    except UnknownCall:
        return None
    return run if run.key == key else None


async def has_late_events(client: Client, key: str) -> bool:
    """Return whether the agent's last events still wait for the ledger."""
    writer = client.get_workflow_handle(wire.late_events_id(key))
    try:
        with rpc_errors():
            return (await writer.describe(rpc_timeout=RPC_TIMEOUT)).status in _GOES_ON
    except UnknownCall:
        return False
