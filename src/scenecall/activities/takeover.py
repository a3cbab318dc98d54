"""Keep a call's next workflow task from the worker that has just lost its request.

That worker may be frozen with its polls still open. Temporal would hand it the task twice, on its
sticky queue and on the shared one, and wait 10 s each time.
"""

import asyncio
import contextlib
import math
import time
from datetime import timedelta

from temporalio import activity
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetStickyTaskQueueRequest
from temporalio.service import RPCError

QUERIES = 4
"""Polls are served oldest first, so those of a few live workers may come before the frozen one."""
QUERY_AGAIN_SECONDS = 10
_TIMEOUT = timedelta(seconds=1)


class Takeovers:
    def __init__(self) -> None:
        self._queried_at = -math.inf

    async def avoid_lost_worker(self) -> None:
        """Do what can be done quickly. A failure here only makes the call slower."""
        client, info = activity.client(), activity.info()
        run = WorkflowExecution(workflow_id=str(info.workflow_id), run_id=str(info.workflow_run_id))
        with contextlib.suppress(RPCError):
            await client.workflow_service.reset_sticky_task_queue(
                ResetStickyTaskQueueRequest(namespace=client.namespace, execution=run),
                timeout=_TIMEOUT,
            )
        if time.monotonic() < self._queried_at + QUERY_AGAIN_SECONDS:
            return
        self._queried_at = time.monotonic()
        # A query uses up a poll of the shared queue too, and nothing waits for one that is lost.
        workflow = client.get_workflow_handle(run.workflow_id, run_id=run.run_id)
        queries = (workflow.query("__stack_trace", rpc_timeout=_TIMEOUT) for _ in range(QUERIES))
        await asyncio.gather(*queries, return_exceptions=True)
