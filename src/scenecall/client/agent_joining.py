"""Decide whether a caller may join the agent that is running under its id."""

from temporalio.client import Client

from scenecall import wire
from scenecall.client.history import read_first_input
from scenecall.contract import requests
from scenecall.errors import IdempotencyConflict, InvalidInput
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import AgentRequest


async def require_same_agent(
    client: Client, task_queue: str, agent_id: str, asked: AgentRequest
) -> None:
    """Raise unless the running agent began with this request, for this tenant."""
    running = await client.get_workflow_handle(agent_id).describe(rpc_timeout=RPC_TIMEOUT)
    if running.task_queue != task_queue:
        raise InvalidInput(
            f"The id '{agent_id}' is in use on task queue '{running.task_queue}'. "
            "Deployments on one namespace need different agent ids."
        )
    began_with = None
    if running.workflow_type == wire.SCENE_AGENT:
        # A later run has only the agent's remaining work.
        first_run = running.raw_info.first_run_id or running.run_id
        began_with = await read_first_input(client, agent_id, first_run, AgentRequest)
    if began_with is None or _identity(began_with) != _identity(asked):
        raise IdempotencyConflict(
            f"The id '{agent_id}' is in use, and not for this request and tenant. "
            "Choose another, or get the running agent with `agent(id)`."
        )


def _identity(request: AgentRequest) -> object:
    approvals = {tool.name: tool.approval for tool in request.tools}
    return request.call.tenant, requests.fingerprint(request.call), approvals
