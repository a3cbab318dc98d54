"""Call scenes from a service."""

import asyncio
import contextlib
import functools
import logging
import secrets
import time
from collections.abc import AsyncGenerator, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

from pydantic import BaseModel
from temporalio.common import Priority, SearchAttributePair, TypedSearchAttributes
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from scenecall import wire
from scenecall.client.agent_handle import AgentHandle
from scenecall.client.backlog import Backlog
from scenecall.client.call_handle import CallHandle, Joined
from scenecall.client.call_watch import CallWatch, Sources
from scenecall.client.codec_check import CodecCheck
from scenecall.client.embedding import Embedder
from scenecall.client.known_scenes import KnownScenes
from scenecall.client.start_limiter import StartLimiter
from scenecall.client.vector_reader import VectorReader
from scenecall.client.waiting import LastPolls, rpc_errors
from scenecall.contract import requests
from scenecall.contract.embedding import EmbeddingResult, EmbedOptions, Texts
from scenecall.contract.options import (
    AgentOptions,
    CallOptions,
    Input,
    build_agent_request,
    build_request,
)
from scenecall.contract.priority import URGENT
from scenecall.contract.results import CallResult, Model, StreamEvent
from scenecall.errors import AnswerErased, ConfigError, DeadlineExceeded, InvalidInput, Unavailable
from scenecall.helpers.text import digest
from scenecall.project.config import Config
from scenecall.runtime.home import DATABASE_VARIABLE, Home
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.runtime.server import Server
from scenecall.wire import Answer, CallRequest
from scenecall.workflows.display import SCENE, agent_label, call_label

if TYPE_CHECKING:
    from scenecall.client.streaming import EventFeed
    from scenecall.ledger.database import Database

LEDGER_WAIT_SECONDS = 3

logger = logging.getLogger(__name__)


class Scenes:
    """The client that calls scenes. Get one from `connect`, and share it across the process."""

    def __init__(
        self,
        server: Server,
        task_queue: str,
        config: Config | None,
        home: Home,
    ) -> None:
        self.client = server.client
        self.task_queue = task_queue
        self.simulated = home.simulated
        self.server, self._config, self.home = server, config, home
        self._feed = functools.cache(self._open_feed)
        self._ledger = functools.cache(self._open_ledger)
        self._known = KnownScenes(config)
        self._backlog = Backlog(self.client, task_queue)
        self._sources = Sources(
            self.client,
            self._known,
            LastPolls(self.client),
            self._recorded_answer,
            self._backlog.has_waiting_calls,
        )
        self._start_limiter = StartLimiter()
        self.codec_check = CodecCheck(self.client, task_queue)
        self._searchable = True  # Until the namespace says otherwise.
        reader = VectorReader(self.client, task_queue, self._ledger)
        self._embedder = Embedder(
            self.client, task_queue, config, self.simulated, reader, self._answer, _workflow_id
        )

    @overload
    async def call(
        self, scene: str, input: Input = None, *, output_type: type[Model], **o: Unpack[CallOptions]
    ) -> CallResult[Model]: ...
    @overload
    async def call(
        self, scene: str, input: Input = None, *, output_type: None = None, **o: Unpack[CallOptions]
    ) -> CallResult[Any]: ...
    async def call(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[CallOptions],
    ) -> CallResult[Any]:
        """Call a scene and wait for its answer, or raise a SceneError."""
        handle = await self.start(scene, input, output_type=output_type, **options)
        return await handle.result(withdraw=True)

    @overload
    async def start(
        self, scene: str, input: Input = None, *, output_type: type[Model], **o: Unpack[CallOptions]
    ) -> CallHandle[Model]: ...
    @overload
    async def start(
        self, scene: str, input: Input = None, *, output_type: None = None, **o: Unpack[CallOptions]
    ) -> CallHandle[Any]: ...
    async def start(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[CallOptions],
    ) -> CallHandle[Any]:
        """Hand a call to Temporal and return. It runs on if this process dies."""
        return await self._start(build_request(scene, input, output_type, options), output_type)

    async def embed(
        self, scene: str, texts: Texts, **options: Unpack[EmbedOptions]
    ) -> EmbeddingResult:
        """Return a vector for each text, in order, or raise a SceneError."""
        await self.codec_check.require_match()
        return await self._embedder.embed(scene, texts, options)

    async def vectors(self, call_ids: str | Sequence[str]) -> list[list[float]]:
        """Return the vectors of an earlier embedding, while the ledger retains them."""
        return await self._embedder.vectors(call_ids)

    async def _answer(self, request: CallRequest) -> Answer:
        return await (await self._start(request, None)).answer(withdraw=True)

    async def _start(
        self, request: CallRequest, output_type: type[BaseModel] | None
    ) -> CallHandle[Any]:
        self._known.refuse_other_kind(request)
        self._known.refuse_caller_system(request)
        await self.codec_check.require_match()
        workflow_id, seconds = _workflow_id(request, self.task_queue), request.deadline_seconds
        joined = started = None
        async with self._start_limiter.slot(self._known.deadline_of(request)):
            with rpc_errors():
                await self._refuse_if_overloaded(workflow_id, request)
                try:
                    run_id = await self._start_or_replace(workflow_id, request)
                    started = time.monotonic()
                except WorkflowAlreadyStartedError as running:
                    run_id = str(running.run_id)
                    joined = Joined(time.monotonic() + seconds if seconds else None)
        await self._backlog.refresh()  # After the start, so that it does not delay the call.
        call_id = wire.call_id_of(workflow_id, run_id)
        how = (output_type, self.simulated, self._feed)
        return CallHandle(self._sources, call_id, run_id, *how, joined, started, seconds)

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
                f"The workers on task queue '{self.task_queue}' are too far behind for a deadline "
                f"of {deadline:g} s. The call was not started. Try later, or add workers."
            )

    async def _has_run(self, workflow_id: str) -> bool:
        try:
            await self.client.get_workflow_handle(workflow_id).describe(rpc_timeout=RPC_TIMEOUT)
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
            workflow = self.client.get_workflow_handle(workflow_id, run_id=running.run_id)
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
            self.client.start_workflow,
            wire.SCENE_CALL,
            wire.without_defaults(request),
            id=workflow_id,
            task_queue=self.task_queue,
            execution_timeout=wire.timeout_of(request),
            static_summary=self._summary(request),
            priority=URGENT if critical else Priority.default,
            # With a worker on this client, that saves a trip through the task queue. It would
            # also go ahead of every call that waits there.
            request_eager_start=critical or not self._backlog.has_waiting_calls(),
            memo=wire.memo_of(request),
            rpc_timeout=RPC_TIMEOUT,
        )
        if self._searchable:
            # The workflow could set this, but the server would then index it a second time.
            named = TypedSearchAttributes([SearchAttributePair(SCENE, request.scene)])
            try:
                return str((await start(search_attributes=named)).result_run_id)
            except RPCError as error:
                if error.status != RPCStatusCode.INVALID_ARGUMENT:
                    raise
                self._searchable = False
        return str((await start()).result_run_id)

    def handle(self, call_id: str, output_type: type[BaseModel] | None = None) -> CallHandle[Any]:
        """Return the handle of a call that any process started, while Temporal retains it."""
        return CallHandle(self._sources, call_id, None, output_type, self.simulated, self._feed)

    async def stream(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[CallOptions],
    ) -> AsyncGenerator[StreamEvent, None]:
        """Call a scene, and yield its text as it arrives. The last event holds the result."""
        self._feed()
        options["stream"] = True
        handle = await self.start(scene, input, output_type=output_type, **options)
        async with contextlib.aclosing(handle.events(withdraw=True)) as events:
            async for event in events:
                yield event

    async def start_agent(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[AgentOptions],
    ) -> AgentHandle[Any]:
        """Start an agent, or join the one that is running under this `id`."""
        request = build_agent_request(scene, input, output_type, options)
        self._known.refuse_caller_system(request.call)
        await self.codec_check.require_match()
        agent_id = options.get("id") or f"{scene}-agent-{secrets.token_hex(8)}"
        with rpc_errors():
            try:
                await self.client.start_workflow(
                    wire.SCENE_AGENT,
                    wire.without_defaults(request),
                    id=agent_id,
                    task_queue=self.task_queue,
                    static_summary=agent_label(request),
                    rpc_timeout=RPC_TIMEOUT,
                )
            except WorkflowAlreadyStartedError:
                await self._require_own_task_queue(agent_id)
        return self.agent(agent_id, output_type)

    async def _require_own_task_queue(self, agent_id: str) -> None:
        running = await self.client.get_workflow_handle(agent_id).describe(rpc_timeout=RPC_TIMEOUT)
        if running.task_queue != self.task_queue:
            raise InvalidInput(
                f"The id '{agent_id}' is in use on task queue '{running.task_queue}'. "
                "Deployments on one namespace need different agent ids."
            )

    def agent(self, agent_id: str, output_type: type[BaseModel] | None = None) -> AgentHandle[Any]:
        """Return the handle of an agent that any client or workflow started."""
        return AgentHandle(self.client, agent_id, output_type, self.simulated, self.codec_check)

    def _open_feed(self) -> "EventFeed | None":
        from scenecall.client.streaming import EventFeed

        if (database := self._ledger()) is None:
            logger.warning("Set %s to stream. Until then, text comes whole.", DATABASE_VARIABLE)
            return None
        return EventFeed(database)

    def _open_ledger(self) -> "Database | None":
        if not self.home.has_ledger:
            return None
        from scenecall.ledger.database import Database

        database = Database(self.home.database_url())
        self.server.cleanup.callback(database.close)
        return database

    async def _recorded_answer(self, call_id: str) -> Answer | None:
        """Return the call's answer from the ledger, if this process can read one in time."""
        with contextlib.suppress(ConfigError, Unavailable, TimeoutError):
            if database := self._ledger():
                from scenecall.activities.recorded_answer import find_answer

                async with asyncio.timeout(LEDGER_WAIT_SECONDS):
                    return await database.read(find_answer, call_id)
        return None

    def _summary(self, request: CallRequest) -> str:
        scene = self._config.scenes.get(request.scene) if self._config else None
        if scene is None or scene.embeds:
            return call_label(request.scene, request.variant)
        # With a canary, only the worker knows the version. It is in the workflow's details.
        version = None if scene.canary else scene.version
        return call_label(request.scene, scene.prompt, version, request.variant or scene.variant)

    async def close(self) -> None:
        """Stop what `connect` started, if anything."""
        await self.server.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _workflow_id(request: CallRequest, task_queue: str) -> str:
    """Return the workflow id for a request.

    Identical requests with a key get the same id, and so join the running call. The ledger handles
    every other use of a key. Ids are unique in a namespace, which deployments may share, so the
    task queue is part of this one.
    """
    if request.key is None:
        return f"{request.scene}-{secrets.token_hex(8)}"
    identity = digest(requests.key_hash(request) + requests.fingerprint(request) + task_queue)
    return f"{request.scene}-{identity[:24]}"
