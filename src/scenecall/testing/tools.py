"""Call a tool directly, as an agent would."""

from contextlib import AbstractContextManager

from scenecall.contract.tool_context import providing
from scenecall.wire import ToolContext


def as_tool(
    *, tenant: str | None = None, user: str | None = None, flow: str = "test", id: str = "test/1.1"
) -> AbstractContextManager[None]:
    """Return a context in which `tool_context` gives these values."""
    return providing(ToolContext(id=id, agent_id=flow, flow=flow, tenant=tenant, user=user))
