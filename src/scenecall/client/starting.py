"""Start a call's workflow, or join the one that its key has started."""

import contextlib
import functools
import secrets
import time
from typing import Any, NamedTuple

from temporalio.common import Priority
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from scenecall import wire
from scenecall.client.backlog import Backlog
from scenecall.client.call_handle import Joined
from scenecall.client.call_watch import CallWatch, Sources
from scenecall.client.start_attributes import StartAttributes
from scenecall.client.start_limiter import StartLimiter
from scenecall.client.waiting import rpc_errors
from scenecall.contract import requests
from scenecall.contract.owners import owners
from scenecall.contract.priority import URGENT
from scenecall.contract.search_attributes import SCENE
from scenecall.errors import AnswerErased, DeadlineExceeded, Unavailable
from scenecall.helpers.text import digest
from scenecall.project.config import Config
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import AgentRequest, CallRequest
from scenecall.workflows.display import agent_label, call_label


class Start(NamedTuple):
    call_id: str
    run_id: str
    joined: Joined | None
    started: float | None
    """On the monotonic clock. None for a call that was joined."""


class CallStarter:
    def __init__(
        self, sources: Sources, task_queue: str, config: Config | None, backlog: Backlog
    ) -> None:
        self._client, self._known, self._sources = sources.client, sources.scenes, sources
        self._task_queue, self._config, self._backlog = task_queue, config, backlog
        self._start_limiter = StartLimiter()
        self._critical_start_limiter = StartLimiter()  # So that it never waits behind a burst.
        self._attributes = StartAttributes(self._client)

    async def start(self, request: CallRequest) -> Start:
        workflow_id, seconds = workflow_id_for(request, self._task_queue), request.deadline_seconds
        joined = started = None
        is_critical = self._known.is_critical(request.scene)
        limiter = self._critical_start_limiter if is_critical else self._start_limiter
        async with limiter.slot(self._known.deadline_of(request)):
            with rpc_errors():
                await self._refuse_if_overloaded(workflow_id, request)
                try:
                    run_id = await self._start_or_replace(workflow_id, request)
                    started = time.monotonic()
                    self._backlog.count_start()
                except WorkflowAlreadyStartedError as running:
                    run_id = str(running.run_id)
                    joined = Joined(time.monotonic() + seconds if seconds else None)
        await self._backlog.refresh()  # After the start, so that it does not delay the call.
        return Start(wire.call_id_of(workflow_id, run_id), run_id, joined, started)

    async def start_agent(self, agent_id: str, request: AgentRequest, **how: Any) -> str:
        """Start an agent's workflow, and return its run's id."""
        start = functools.partial(
            self._client.start_workflow,
            wire.SCENE_AGENT,
            wire.without_defaults(request),
            id=agent_id,
            task_queue=self._task_queue,
            static_summary=agent_label(request),
            **how,
            rpc_timeout=RPC_TIMEOUT,
        )
        values = owners(request.call.flow or agent_id, request.call.tenant)
        return str((await self._attributes.start(start, values)).result_run_id)

    async def _refuse_if_overloaded(self, workflow_id: str, request: CallRequest) -> None:
        """Raise Unavailable if the call would wait too long. A critical call does not wait."""
        scene, deadline = self._known.get(request.scene), self._known.deadline_of(request)
        if not (scene and deadline and self._backlog.is_too_long_for(deadline)) or scene.critical:
            return
        await self._backlog.refresh()
        if self._backlog.is_too_long_for(deadline) and not (
            request.key and await self._has_run(workflow_id)  # Its answer may be paid for.
        ):
            raise Unavailable(
                f"The workers on task queue '{self._task_queue}' are too far behind for a deadline "
                f"of {deadline:g} s. The call was not started. Try later, or add workers."
            )

    async def _has_run(self, workflow_id: str) -> bool:
        try:
            await self._client.get_workflow_handle(workflow_id).describe(rpc_timeout=RPC_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return False
        return True

    async def _start_or_replace(self, workflow_id: str, request: CallRequest) -> str:
        """Start the workflow. An overdue call that no worker has ended gives up its key."""
        try:
            return await self._start_workflow(workflow_id, request)
        except WorkflowAlreadyStartedError as running:
            workflow = self._client.get_workflow_handle(workflow_id, run_id=running.run_id)
            call_id = wire.call_id_of(workflow_id, str(running.run_id))
            watch, ending = CallWatch(self._sources, workflow, call_id, None), None
            with contextlib.suppress(RPCError, AnswerErased):
                ending = await watch.ending()
            if not isinstance(ending, DeadlineExceeded):
                raise
        await watch.terminate()
        return await self._start_workflow(workflow_id, request)

    async def _start_workflow(self, workflow_id: str, request: CallRequest) -> str:
        critical = self._known.is_critical(request.scene)
        start = functools.partial(
            self._client.start_workflow,
            wire.SCENE_CALL,
            wire.without_defaults(request),
            id=workflow_id,
            task_queue=self._task_queue,
            execution_timeout=wire.timeout_of(request),
            static_summary=self._summary(request),
            priority=URGENT if critical else Priority.default,
            # With a worker on this client, that saves a trip through the task queue. It would
            # also go ahead of every call that waits there.
            request_eager_start=critical or not self._backlog.has_waiting_calls(),
            memo=wire.memo_of(request),
            rpc_timeout=RPC_TIMEOUT,
        )
        # The workflow could set these, but the server would then index it a second time.
        values = {SCENE.name: request.scene, **owners(request.flow, request.tenant)}
        return str((await self._attributes.start(start, values)).result_run_id)

    def _summary(self, request: CallRequest) -> str:
        scene = self._config.scenes.get(request.scene) if self._config else None
        if scene is None or scene.embeds:
            return call_label(request.scene, request.variant)
        # With a canary, only the worker knows the version. It is in the workflow's details.
        version = None if scene.canary else scene.version
        return call_label(request.scene, scene.prompt, version, request.variant or scene.variant)


def workflow_id_for(request: CallRequest, task_queue: str) -> str:
    """Return the workflow id for a request.

    Identical requests with a key get the same id, and so join the running call. The ledger handles
    every other use of a key. Ids are unique in a namespace, which deployments may share, so the
    task queue is part of this one.
    """
    if request.key is None:
        return f"{request.scene}-{secrets.token_hex(8)}"
    identity = digest(requests.key_hash(request) + requests.fingerprint(request) + task_queue)
    return f"{request.scene}-{identity[:24]}"
