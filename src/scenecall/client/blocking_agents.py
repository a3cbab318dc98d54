"""The handle of an agent, for services with no event loop."""

from collections.abc import Iterator, Mapping
from typing import Any, Generic

from scenecall.client.agent_handle import AgentHandle
from scenecall.contract.agent_events import AgentEvent
from scenecall.contract.results import CallResult, Output
from scenecall.runtime.loop import BackgroundLoop
from scenecall.wire import AgentProgress


class BlockingAgent(Generic[Output]):
    """`AgentHandle`, with every method blocking."""

    def __init__(self, loop: BackgroundLoop, handle: AgentHandle[Output]) -> None:
        self.id = handle.id
        self._loop, self._handle = loop, handle

    def result(self) -> CallResult[Output]:
        return self._loop.run(self._handle.result())

    def send(self, text: str, *, key: str | None = None) -> str:
        return self._loop.run(self._handle.send(text, key=key))

    def ask(self, text: str, *, key: str | None = None) -> CallResult[Output]:
        return self._loop.run(self._handle.ask(text, key=key))

    def events(self, after: int = 0) -> Iterator[AgentEvent]:
        return self._loop.iterate(self._handle.events(after))

    def transcript(self) -> list[dict[str, Any]]:
        return self._loop.run(self._handle.transcript())

    def progress(self) -> AgentProgress:
        return self._loop.run(self._handle.progress())

    def approve(
        self, approval_id: str, *, arguments: Mapping[str, Any] | None = None, by: str | None = None
    ) -> None:
        self._loop.run(self._handle.approve(approval_id, arguments=arguments, by=by))

    def reject(self, approval_id: str, reason: str = "", *, by: str | None = None) -> None:
        self._loop.run(self._handle.reject(approval_id, reason, by=by))

    def close(self) -> None:
        self._loop.run(self._handle.close())

    def cancel(self) -> None:
        self._loop.run(self._handle.cancel())
