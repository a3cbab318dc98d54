"""The handle of an agent: talk to it, watch it, approve its tools, and wait for it."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from temporalio.client import (
    Client,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
)

from scenecall import wire
from scenecall.client.agent_runs import AgentRun, latest_run, run_of
from scenecall.client.codec_check import CodecCheck
from scenecall.client.waiting import Handle, rpc_errors, wait_for_answer
from scenecall.contract.agent_events import AgentEvent
from scenecall.contract.failures import NOT_WAITING, error_named, from_failure
from scenecall.contract.results import CallResult, Output, build_result
from scenecall.errors import AgentEnded, InvalidInput, SceneError, UnknownCall
from scenecall.helpers.money import to_nanos
from scenecall.helpers.text import storable, storable_json
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import AgentProgress, Answer, Decision, UserMessage

if TYPE_CHECKING:
    from scenecall.client.agent_reader import AgentReader

CLOSE_WAIT_SECONDS = 5


@dataclass(frozen=True)
class AgentSources:
    client: Client
    codec_check: CodecCheck
    reader: Callable[[], "AgentReader"]
    simulated: bool


class AgentHandle(Generic[Output]):
    """A running or ended agent. Get one from `Scenes.start_agent` or `Scenes.agent`.

    A handle from `start_agent` stays with its own agent, even after another has taken its id.
    """

    def __init__(
        self,
        sources: AgentSources,
        agent_id: str,
        output_type: type[BaseModel] | None,
        run: AgentRun | None = None,
    ) -> None:
        self.id = agent_id
        """The agent's workflow id."""
        self._sources, self._client = sources, sources.client
        self._output_type, self._run = output_type, run

    async def result(self) -> CallResult[Output]:
        """Wait for the agent to end, and return its last answer with the cost of all its steps."""
        try:
            run_id = self._run.run_id if self._run else None
            answer = await wait_for_answer(self._client, self._workflow(run_id), withdraw=False)
        except UnknownCall:  # A long agent outlives Temporal's record of its earlier runs.
            if self._run is None or (run := await run_of(self._client, self._run.key)) is None:
                raise
            answer = await wait_for_answer(self._client, self._workflow(run.run_id), withdraw=False)
        return build_result(answer, self._output_type, self._sources.simulated)

    async def send(self, text: str, *, key: str | None = None) -> str:
        """Add a user's message to the agent's next step, and return the message's id.

        Temporal has stored the message once this returns. Messages with the same `key` count
        once. Sending one again does retry a turn that failed.
        """
        if not isinstance(text, str) or not text.strip():
            raise InvalidInput("A message is text, and not empty.")
        if len(text) > (limit := wire.MAX_MESSAGE_CHARACTERS):
            raise InvalidInput(f"The message has {len(text):,} characters; the limit is {limit:,}.")
        if key is not None and not (0 < len(key) <= 255 and key == storable(key)):
            raise InvalidInput("A message's key has 1 to 255 characters.")
        message = UserMessage(storable(text), key or secrets.token_hex(8))
        await self._sources.codec_check.require_match()
        if not await self._signal(wire.SEND, message):
            raise AgentEnded(f"The agent '{self.id}' has ended, so the message was not taken.")
        return str(message.id)

    async def ask(self, text: str, *, key: str | None = None) -> CallResult[Output]:
        """Send a message, and return the answer of the turn that takes it, or raise its error."""
        reader, agent_key = self._sources.reader(), await self._key()
        earlier, offset = await reader.settling_event(agent_key, storable(key or ""))
        if earlier:
            return await self._result_of_turn(earlier)
        message_id = await self.send(text, key=key)
        async with contextlib.aclosing(reader.events(agent_key, offset)) as events:
            async for event in events:
                is_refused = (event.kind, event.id) == ("refused", message_id)
                if is_refused or message_id in event.message_ids:
                    return await self._result_of_turn(event)
        await self.result()  # Its error says why the agent ended.
        raise AgentEnded(f"The agent '{self.id}' ended before it answered the message.")

    async def _result_of_turn(self, end: AgentEvent) -> CallResult[Output]:
        if end.error or end.call_id is None:
            error = error_named(end.error or "", end.text)
            error.call_id, error.cost = end.call_id, end.cost
            raise error
        answer = await self._sources.reader().answer(end.call_id)
        answer = replace(
            answer, steps=end.steps or 1, cost_nanos=to_nanos(end.cost) if end.cost else 0
        )
        return build_result(answer, self._output_type, self._sources.simulated)

    async def events(self, after: int = 0) -> AsyncGenerator[AgentEvent, None]:
        """Yield what the agent does, from its start or after an offset, until it ends."""
        events = self._sources.reader().events(await self._key(), after)
        async with contextlib.aclosing(events):
            async for event in events:
                yield event

    async def transcript(self) -> list[dict[str, Any]]:
        """Return the whole conversation so far as chat messages, without the system section."""
        return await self._sources.reader().transcript(await self._key())

    async def progress(self) -> AgentProgress:
        """Return the agent's steps, cost, running tools and waiting approvals. It needs a
        worker."""
        try:
            with rpc_errors(), decoding_errors():
                progress: AgentProgress = await (await self._latest()).query(
                    wire.PROGRESS, result_type=AgentProgress, rpc_timeout=RPC_TIMEOUT
                )
        except WorkflowQueryFailedError:
            raise UnknownCall(f"The workflow '{self.id}' is not an agent.") from None
        return progress

    async def approve(
        self, approval_id: str, *, arguments: Mapping[str, Any] | None = None, by: str | None = None
    ) -> None:
        """Let a tool run. Any `arguments` take the place of the model's of the same names."""
        try:
            edits = storable_json(to_jsonable_python(dict(arguments))) if arguments else None
        except (ValueError, TypeError) as error:
            raise InvalidInput(f"The arguments cannot be sent as JSON: {error}.") from None
        await self._decide(Decision(approval_id, True, by=by or "", arguments=edits))

    async def reject(self, approval_id: str, reason: str = "", *, by: str | None = None) -> None:
        """Refuse a tool call that is waiting for approval. The model is told the reason."""
        await self._decide(Decision(approval_id, False, storable(reason), by or ""))

    async def close(self) -> None:
        """End the agent once it has answered what it was sent. Wait a few seconds for that."""
        if await self._signal(wire.CLOSE_AGENT):
            with contextlib.suppress(TimeoutError, SceneError):
                async with asyncio.timeout(CLOSE_WAIT_SECONDS):
                    await wait_for_answer(self._client, self._workflow(), withdraw=False)

    async def cancel(self) -> None:
        """End the agent at once, with its call and the tools that are children of it."""
        if self._run is None or await run_of(self._client, self._run.key):
            with rpc_errors():
                await self._workflow().cancel(rpc_timeout=RPC_TIMEOUT)

    async def _decide(self, decision: Decision) -> None:
        await self._sources.codec_check.require_match()
        await self._latest()
        # The approval of an agent below this one has the uses that lead to it before its own id.
        path, _, own_id = decision.id.rpartition("/")
        workflow = self._client.get_workflow_handle(f"{self.id}/{path}" if path else self.id)
        sent = replace(decision, id=own_id, by=storable(decision.by or self._client.identity))
        name = wire.DECIDE_WITH_ARGUMENTS if decision.arguments else wire.DECIDE
        not_waiting = InvalidInput(f"The agent is not waiting for approval '{decision.id}'.")
        try:
            with rpc_errors(), decoding_errors():
                await workflow.execute_update(name, sent)
        except WorkflowUpdateFailedError as failure:
            error = from_failure(failure.cause)
            raise (error if error and str(error) != NOT_WAITING else not_waiting) from None
        except UnknownCall:
            if not (await latest_run(self._client, self.id)).is_running:
                raise AgentEnded(
                    f"The agent '{self.id}' has ended, so the decision was not taken."
                ) from None
            if path:
                raise not_waiting from None
            raise

    async def _signal(self, name: str, *arguments: object) -> bool:
        """Signal the agent, and return False if it has ended."""
        if self._run is None:
            run: AgentRun | None = await latest_run(self._client, self.id)
        else:
            run = await run_of(self._client, self._run.key)
        if run is None or not run.is_running:
            return False
        try:
            with rpc_errors():
                await self._workflow().signal(name, args=arguments, rpc_timeout=RPC_TIMEOUT)
        except UnknownCall:
            return False
        return True

    async def _key(self) -> str:
        """Return the agent's key in the ledger, which outlasts Temporal's record of it."""
        try:
            return (self._run or await latest_run(self._client, self.id)).key
        except UnknownCall:
            if key := await self._sources.reader().latest_key(storable(self.id)):
                return key
            raise

    async def _latest(self) -> Handle:
        if self._run and await run_of(self._client, self._run.key) is None:
            raise AgentEnded(f"The agent '{self.id}' has ended.")
        return self._workflow()

    def _workflow(self, run_id: str | None = None) -> Handle:
        return self._client.get_workflow_handle(self.id, run_id=run_id, result_type=Answer)
