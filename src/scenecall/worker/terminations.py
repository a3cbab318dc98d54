"""Record the calls and agents that Temporal ended, by termination or a timeout.

No workflow code runs then, so only Temporal's list of workflows can tell of them.
"""

import asyncio
import json
import logging
from datetime import UTC, datetime, timedelta

from temporalio.client import Client, WorkflowExecution, WorkflowFailureError
from temporalio.service import RPCError, RPCStatusCode

from scenecall import wire
from scenecall.calls import closing, refusing
from scenecall.client.agent_runs import run_of
from scenecall.client.history import Progress, read_progress
from scenecall.contract.failures import error_from_cause
from scenecall.errors import CallCancelled, ConfigError, SceneError, Unavailable
from scenecall.ledger import agents, call_requests
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.runtime.namespace import RPC_TIMEOUT

INTERVAL_SECONDS = 10
FIRST_LOOK_BACK = timedelta(days=7)
"""For the calls that ended while no process of ours ran."""
INDEX_LAG = timedelta(minutes=5)
"""How late a workflow's end may reach the list. It covers a difference of clocks too."""

logger = logging.getLogger(__name__)


class Terminations:
    def __init__(
        self, client: Client, task_queue: str, project: Project, database: Database
    ) -> None:
        self._client, self._task_queue = client, task_queue
        self._project, self._database = project, database
        self._since = datetime.now(UTC) - FIRST_LOOK_BACK
        self._done: set[str] = set()

    async def watch(self) -> None:
        while True:
            try:
                await self.record_new()
            except (Unavailable, RPCError) as error:
                logger.warning("Will look for terminated calls again: %s", error)
            await asyncio.sleep(INTERVAL_SECONDS)

    async def record_new(self) -> None:
        """Record those that have ended since the last look. Many processes may do so at once."""
        began, listed = datetime.now(UTC), set()
        async for run in self._client.list_workflows(self._query(), rpc_timeout=RPC_TIMEOUT):
            listed.add(run.run_id)
            # An agent at each look, since a write that was under way as it ended reopens its row.
            if run.workflow_type == wire.SCENE_AGENT or run.run_id not in self._done:
                await self._record_if_readable(run)
                self._done.add(run.run_id)
        self._since, self._done = began - INDEX_LAG, listed

    def _query(self) -> str:
        queue = json.dumps(self._task_queue, ensure_ascii=False)
        return (
            f"WorkflowType IN ('{wire.SCENE_CALL}', '{wire.SCENE_AGENT}') AND TaskQueue = {queue} "
            "AND (ExecutionStatus = 'Terminated' OR ExecutionStatus = 'TimedOut') "
            f"AND CloseTime > '{self._since:%Y-%m-%dT%H:%M:%SZ}'"
        )

    async def _first_run_id(self, run: WorkflowExecution) -> str:
        """Return the run that a call or an agent is named after. Temporal's list leaves it out."""
        workflow = self._client.get_workflow_handle(run.id, run_id=run.run_id)
        described = await workflow.describe(rpc_timeout=RPC_TIMEOUT)
        return described.raw_info.first_run_id or run.run_id

    async def _end_agent(self, run: WorkflowExecution) -> None:
        key = wire.call_id_of(run.id, await self._first_run_id(run))
        agent = await self._database.read(agents.read, key)
        if agent is None or agent.ended_at:
            return
        latest = await run_of(self._client, key)
        if latest is None or latest.run_id == run.run_id:  # Otherwise it was reset, and went on.
            await self._database.write(agents.end, key, CallCancelled.__name__)

    async def _record_if_readable(self, run: WorkflowExecution) -> None:
        try:
            if run.workflow_type == wire.SCENE_AGENT:
                await self._end_agent(run)
            else:
                await self._record(run)
        except ConfigError as error:
            logger.warning("Cannot tell how workflow %s ended: %s", run.id, error)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:  # Someone has deleted it.
                raise

    async def _record(self, run: WorkflowExecution) -> None:
        first_run_id = await self._first_run_id(run)
        call_id = wire.call_id_of(run.id, first_run_id)
        if await self._database.read(call_requests.has_ended, call_id):
            return
        latest = await self._client.get_workflow_handle(run.id).describe(rpc_timeout=RPC_TIMEOUT)
        if latest.run_id != run.run_id and latest.raw_info.first_run_id == first_run_id:
            return  # It was reset, and the call goes on in a later run.
        workflow = self._client.get_workflow_handle(run.id, run_id=run.run_id)
        progress = await read_progress(self._client, workflow)
        try:
            await workflow.result(follow_runs=False, rpc_timeout=RPC_TIMEOUT)
        except WorkflowFailureError as failure:
            error = error_from_cause(failure.cause)
            if progress.plan:
                ending = (progress.plan.call_id, type(error).__name__, str(error))
                await self._database.write(closing.mark_ended, *ending)
            else:
                await self._record_unplanned(run, call_id, progress, error)

    async def _record_unplanned(
        self, run: WorkflowExecution, call_id: str, progress: Progress, error: SceneError
    ) -> None:
        sent = wire.without_defaults(progress.request) if progress.request else {}
        started = wire.StartedCall(sent, call_id, progress.started_at, run.parent_id, _root_of(run))
        call = wire.RefusedCall(started, type(error).__name__, str(error))
        refusal = refusing.read(self._project, call, run.id, run.run_id)
        await self._database.write(refusing.record, refusal)


def _root_of(run: WorkflowExecution) -> str | None:
    """The list names a workflow with no parent as its own root."""
    return run.root_id if run.parent_id else None
