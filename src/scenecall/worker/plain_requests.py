"""Refuse a call whose caller has no codec, and so could not read the answer that it pays for.

Callers check for themselves too. This is for those that cannot: one of release 0.1.0, a flow, or
one that started its call before any worker ran.
"""

import contextlib
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from scenecall import wire
from scenecall.contract.failures import CODEC_FIX, to_failure
from scenecall.errors import ConfigError
from scenecall.runtime import codec
from scenecall.runtime.namespace import RPC_TIMEOUT

_TAKE_REQUESTS = (wire.PLAN, wire.DIVIDE, wire.RECORD_FEEDBACK)


class RefusePlainRequests(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next)


class _Inbound(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        if info.activity_type in _TAKE_REQUESTS and await _came_plain(
            activity.client(), str(info.workflow_id), info.workflow_run_id
        ):
            error = ConfigError(
                f"The request came without the workers' codec. Nothing was spent. {CODEC_FIX}"
            )
            activity.logger.warning("%s", error)  # Its caller cannot decode this.
            raise to_failure(error)
        return await super().execute_activity(input)


async def _came_plain(client: Client, workflow_id: str, run_id: str | None) -> bool:
    """Return whether history holds the request as it is, though our codec would have changed it.

    Only history can tell: the SDK decodes a payload before any interceptor sees it.
    """
    workflow = client.get_workflow_handle(workflow_id, run_id=run_id)
    with contextlib.suppress(RPCError):  # A slow server is no reason to refuse a call.
        first = await anext(workflow.fetch_history_events(page_size=1, rpc_timeout=RPC_TIMEOUT))
        for request in first.workflow_execution_started_event_attributes.input.payloads:
            return (
                request.metadata.get("encoding") == b"json/plain"
                and await codec.decode(client, request, workflow_id) == request
                and await codec.encode(client, request, workflow_id) != request
            )
    return False
