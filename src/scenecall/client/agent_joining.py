"""Decide whether a caller may join the agent that is running under its id."""

from temporalio.client import Client, WorkflowExecutionDescription

from scenecall import wire
from scenecall.client.agent_runs import AgentRun, run_from
from scenecall.client.history import read_first_input
from scenecall.contract.agents import identity_of
from scenecall.errors import IdempotencyConflict, InvalidInput
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import AgentRequest


async def require_same_agent(
    client: Client, task_queue: str, agent_id: str, asked: AgentRequest
) -> AgentRun:
    """Return the running agent if it began with this request, for this tenant. Or else raise."""
    running = await client.get_workflow_handle(agent_id).describe(rpc_timeout=RPC_TIMEOUT)
    if running.task_queue != task_queue:
        raise InvalidInput(
            f"The id '{agent_id}' is in use on task queue '{running.task_queue}'. "
            "Deployments on one namespace need different agent ids."
        )
    is_agent = running.workflow_type == wire.SCENE_AGENT
    if not is_agent or await _identity(client, running) != identity_of(asked):
        raise IdempotencyConflict(
            f"The id '{agent_id}' is in use, and not for this request and tenant. "
            "Choose another, or get the running agent with `agent(id)`."
        )
    return run_from(running)


async def _identity(client: Client, running: WorkflowExecutionDescription) -> str | None:
    given = await read_first_input(client, running.id, running.run_id, AgentRequest)
    if given and given.steps and not given.identity:  # Release 0.1.0 passed on no identity.
        first_run = running.raw_info.first_run_id
        given = await read_first_input(client, running.id, first_run, AgentRequest)
    return (given.identity or identity_of(given)) if given else None
