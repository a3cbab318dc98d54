"""Call scenes from a service."""

import asyncio
import contextlib
import functools
import logging
import secrets
from collections.abc import AsyncGenerator, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

from pydantic import BaseModel
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from scenecall import wire
from scenecall.client.agent_handle import AgentHandle, AgentSources
from scenecall.client.agent_joining import require_same_agent
from scenecall.client.agent_runs import AgentRun
from scenecall.client.backlog import Backlog
from scenecall.client.call_handle import CallHandle
from scenecall.client.call_watch import Sources
from scenecall.client.codec_check import CodecCheck
from scenecall.client.declared_agents import NAME_MEMO, DeclaredAgents
from scenecall.client.embedding import Embedder
from scenecall.client.feedback import FeedbackSender
from scenecall.client.known_scenes import KnownScenes
from scenecall.client.starting import CallStarter
from scenecall.client.vector_reader import VectorReader
from scenecall.client.waiting import LastPolls, rpc_errors
from scenecall.contract.agent_events import ApprovalRecord
from scenecall.contract.agents import AgentOptions, build_agent_request
from scenecall.contract.embedding import EmbeddingResult, EmbedOptions, Texts
from scenecall.contract.options import (
    CallOptions,
    Input,
    build_request,
)
from scenecall.contract.results import CallResult, Model, StreamEvent
from scenecall.errors import ConfigError, Unavailable
from scenecall.project.config import Config
from scenecall.runtime.home import DATABASE_VARIABLE, Home
from scenecall.runtime.server import Server
from scenecall.wire import Answer, CallRequest, Feedback

if TYPE_CHECKING:
    from scenecall.client.agent_reader import AgentReader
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
        """The Temporal client, with which you can start workflows of your own."""
        self.task_queue = task_queue
        """The task queue that calls are sent to."""
        self.simulated = home.simulated
        """Whether the simulator answers the calls."""
        self.server, self._config, self.home = server, config, home
        self._feed = functools.cache(self._open_feed)
        self._ledger = functools.cache(self._open_ledger)
        self._known = KnownScenes(config)
        self._declared = DeclaredAgents(config, home.config_path)
        self._backlog = Backlog(self.client, task_queue)
        self._sources = Sources(
            self.client,
            self._known,
            LastPolls(self.client),
            self._recorded_answer,
            self._backlog.has_waiting_calls,
        )
        self._starter = CallStarter(self._sources, task_queue, config, self._backlog)
        self._codec_check = CodecCheck(self.client, task_queue)
        agent_reader = functools.cache(self._open_agent_reader)
        self._agents = AgentSources(self.client, self._codec_check, agent_reader, self.simulated)
        self._feedback = FeedbackSender(self.client, task_queue, self._ledger, self._codec_check)
        reader = VectorReader(self.client, task_queue, self._ledger)
        self._embedder = Embedder(
            self.client, task_queue, config, self.simulated, reader, self._answer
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
        """Call a scene and wait for its answer, or raise a SceneError.

        `input` holds the prompt's values. `output_type` is a pydantic model for the answer.
        """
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
        await self._codec_check.require_match()
        return await self._embedder.embed(scene, texts, options)

    async def vectors(self, call_ids: str | Sequence[str]) -> list[list[float]]:
        """Return the vectors of an earlier embedding, while the ledger retains them."""
        return await self._embedder.vectors(call_ids)

    async def feedback(
        self, call_id: str, score: float, comment: str | None = None, *, tenant: str | None = None
    ) -> None:
        """Give a call a score, which replaces any earlier one.

        With `tenant`, a call of another tenant raises UnknownCall.
        """
        await self._feedback.send(Feedback(call_id, score, comment, tenant, tenant is None))

    async def _answer(self, request: CallRequest) -> Answer:
        return await (await self._start(request, None)).answer(withdraw=True)

    async def _start(
        self, request: CallRequest, output_type: type[BaseModel] | None
    ) -> CallHandle[Any]:
        self._known.refuse_other_kind(request)
        self._known.refuse_caller_system(request)
        await self._codec_check.require_match()
        call_id, run_id, joined, started = await self._starter.start(request)
        how = (output_type, self.simulated, self._feed)
        return CallHandle(
            self._sources, call_id, run_id, *how, joined, started, request.deadline_seconds
        )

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
        """Start an agent, or join the one that this `id` and request have started."""
        return await self._start_agent(scene, input, output_type, options)

    async def start_declared_agent(
        self,
        name: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        reuse_id: bool = True,
        **options: Unpack[AgentOptions],
    ) -> AgentHandle[Any]:
        """Start an agent of scenecall.yaml. Any options take the place of the declared ones.

        Unless `reuse_id` is set, an id whose agent has ended joins that agent too.
        """
        scene, options = self._declared.get(name).scene, self._declared.options(name) | options
        how: dict[str, Any] = {"memo": {NAME_MEMO: name}}
        if not reuse_id:
            how["id_reuse_policy"] = WorkflowIDReusePolicy.REJECT_DUPLICATE
        return await self._start_agent(scene, input, output_type, options, **how)

    async def _start_agent(
        self,
        scene: str,
        input: Input,
        output_type: type[BaseModel] | None,
        options: AgentOptions,
        **how: Any,
    ) -> AgentHandle[Any]:
        request = build_agent_request(scene, input, output_type, options)
        self._known.refuse_caller_system(request.call)
        await self._codec_check.require_match()
        agent_id = options.get("id") or f"{scene}-agent-{secrets.token_hex(8)}"
        with rpc_errors():
            try:
                run_id = await self._starter.start_agent(agent_id, request, **how)
                run = AgentRun(wire.call_id_of(agent_id, run_id), run_id)
            except WorkflowAlreadyStartedError:
                run = await require_same_agent(self.client, self.task_queue, agent_id, request)
        return AgentHandle(self._agents, agent_id, output_type, run)

    def agent(self, agent_id: str, output_type: type[BaseModel] | None = None) -> AgentHandle[Any]:
        """Return the handle of an agent that any client or workflow started."""
        return AgentHandle(self._agents, agent_id, output_type)

    async def approvals(
        self, *, tenant: str | None = None, decided: bool = False, limit: int = 100
    ) -> list[ApprovalRecord]:
        """Return the approvals that wait in any agent, oldest first.

        With `decided`, return the latest decisions instead.
        """
        return await self._agents.reader().approvals(tenant, limit, decided)

    def _open_agent_reader(self) -> "AgentReader":
        from scenecall.client.agent_reader import AgentReader

        if (database := self._ledger()) is None:
            raise ConfigError(
                f"Agents' events and approvals are in the ledger. Set {DATABASE_VARIABLE}."
            )
        return AgentReader(self.client, database)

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

    async def close(self) -> None:
        """Stop what `connect` started, if anything."""
        await self.server.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
