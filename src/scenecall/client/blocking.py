"""The client for services with no event loop. Any number of threads may share one."""

from collections.abc import Iterator, Sequence
from typing import Any, Generic, Self, Unpack, overload

from pydantic import BaseModel

from scenecall.client.blocking_agents import BlockingAgent
from scenecall.client.call_handle import CallHandle, Status
from scenecall.client.scenes import Scenes
from scenecall.contract.agent_events import ApprovalRecord
from scenecall.contract.agents import AgentOptions
from scenecall.contract.embedding import EmbeddingResult, EmbedOptions, Texts
from scenecall.contract.options import CallOptions, Input
from scenecall.contract.results import CallResult, Model, Output, StreamEvent
from scenecall.runtime.loop import BackgroundLoop


class BlockingHandle(Generic[Output]):
    """`CallHandle`, with every method blocking."""

    def __init__(self, loop: BackgroundLoop, handle: CallHandle[Output]) -> None:
        self.call_id = handle.call_id
        self.workflow_id = handle.workflow_id
        self._loop, self._handle = loop, handle

    def result(self) -> CallResult[Output]:
        return self._loop.run(self._handle.result())

    def events(self, after: int = 0) -> Iterator[StreamEvent]:
        return self._loop.iterate(self._handle.events(after))

    def status(self) -> Status:
        return self._loop.run(self._handle.status())

    def cancel(self) -> None:
        self._loop.run(self._handle.cancel())


class BlockingScenes:
    """`Scenes`, with every method blocking. Made by `connect_blocking`."""

    def __init__(self, loop: BackgroundLoop, scenes: Scenes) -> None:
        self._loop, self._scenes = loop, scenes

    @overload
    def call(
        self, scene: str, input: Input = None, *, output_type: type[Model], **o: Unpack[CallOptions]
    ) -> CallResult[Model]: ...
    @overload
    def call(
        self, scene: str, input: Input = None, *, output_type: None = None, **o: Unpack[CallOptions]
    ) -> CallResult[Any]: ...
    def call(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[CallOptions],
    ) -> CallResult[Any]:
        return self._loop.run(self._scenes.call(scene, input, output_type=output_type, **options))

    def start(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[CallOptions],
    ) -> BlockingHandle[Any]:
        starting = self._scenes.start(scene, input, output_type=output_type, **options)
        return BlockingHandle(self._loop, self._loop.run(starting))

    def stream(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[CallOptions],
    ) -> Iterator[StreamEvent]:
        events = self._scenes.stream(scene, input, output_type=output_type, **options)
        return self._loop.iterate(events)

    def embed(self, scene: str, texts: Texts, **options: Unpack[EmbedOptions]) -> EmbeddingResult:
        return self._loop.run(self._scenes.embed(scene, texts, **options))

    def vectors(self, call_ids: str | Sequence[str]) -> list[list[float]]:
        return self._loop.run(self._scenes.vectors(call_ids))

    def feedback(
        self, call_id: str, score: float, comment: str | None = None, *, tenant: str | None = None
    ) -> None:
        self._loop.run(self._scenes.feedback(call_id, score, comment, tenant=tenant))

    def handle(
        self, call_id: str, output_type: type[BaseModel] | None = None
    ) -> BlockingHandle[Any]:
        return BlockingHandle(self._loop, self._scenes.handle(call_id, output_type))

    def start_agent(
        self,
        scene: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        **options: Unpack[AgentOptions],
    ) -> BlockingAgent[Any]:
        starting = self._scenes.start_agent(scene, input, output_type=output_type, **options)
        return BlockingAgent(self._loop, self._loop.run(starting))

    def start_declared_agent(
        self,
        name: str,
        input: Input = None,
        *,
        output_type: type[BaseModel] | None = None,
        reuse_id: bool = True,
        **options: Unpack[AgentOptions],
    ) -> BlockingAgent[Any]:
        starting = self._scenes.start_declared_agent(
            name, input, output_type=output_type, reuse_id=reuse_id, **options
        )
        return BlockingAgent(self._loop, self._loop.run(starting))

    def agent(
        self, agent_id: str, output_type: type[BaseModel] | None = None
    ) -> BlockingAgent[Any]:
        return BlockingAgent(self._loop, self._scenes.agent(agent_id, output_type))

    def approvals(
        self, *, tenant: str | None = None, decided: bool = False, limit: int = 100
    ) -> list[ApprovalRecord]:
        return self._loop.run(self._scenes.approvals(tenant=tenant, decided=decided, limit=limit))

    def close(self) -> None:
        if not self._loop.closed:
            self._loop.run(self._scenes.close())
            self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
