"""Links from the dashboard into the Temporal UI. Each is None if the UI's address is not known."""

from urllib.parse import quote

from scenecall.client.agent_runs import run_of
from scenecall.errors import Unavailable
from scenecall.server.service import Service
from scenecall.wire import workflow_id_of

_PLAIN_WORDS_TAB = "user-metadata"
"""It shows a workflow's summary and its Current Details."""


def workflow_link(service: Service, workflow_id: str, run_id: str) -> str | None:
    if not service.temporal_ui:
        return None
    namespace = service.scenes.client.namespace
    path = ["namespaces", namespace, "workflows", workflow_id, run_id, _PLAIN_WORDS_TAB]
    return "/".join([service.temporal_ui.rstrip("/"), *(quote(part, safe="") for part in path)])


async def agent_link(service: Service, key: str) -> str | None:
    """Return the link to an agent's latest run, which only Temporal knows, or else None."""
    try:
        run = await run_of(service.scenes.client, key) if service.temporal_ui else None
    except Unavailable:
        return None
    return workflow_link(service, workflow_id_of(key), run.run_id) if run else None
