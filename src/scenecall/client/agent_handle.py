"""The handle of a running agent: wait for it, see its progress, and approve its tools."""

from typing import Generic

from pydantic import BaseModel
from temporalio.client import Client, WorkflowQueryFailedError, WorkflowUpdateFailedError

from scenecall import wire
from scenecall.client.codec_check import CodecCheck
from scenecall.client.waiting import rpc_errors, wait_for_answer
from scenecall.contract.results import CallResult, Output, build_result
from scenecall.errors import InvalidInput, UnknownCall
from scenecall.runtime.codec import decoding_errors
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import AgentProgress, Answer, Decision


class AgentHandle(Generic[Output]):
    def __init__(
        self,
        client: Client,
        agent_id: str,
        output_type: type[BaseModel] | None,
        simulated: bool,
        codec_check: CodecCheck,
    ) -> None:
        self.id = agent_id
        self._codec_check = codec_check
        self._client, self._output_type, self._simulated = client, output_type, simulated
        self._workflow = client.get_workflow_handle(agent_id, result_type=Answer)

    async def result(self) -> CallResult[Output]:
        answer = await wait_for_answer(self._client, self._workflow, withdraw=False)
        return build_result(answer, self._output_type, self._simulated)

    async def progress(self) -> AgentProgress:
        try:
            with rpc_errors(), decoding_errors():
                progress: AgentProgress = await self._workflow.query(
                    wire.PROGRESS, result_type=AgentProgress, rpc_timeout=RPC_TIMEOUT
                )
        except WorkflowQueryFailedError:
            raise UnknownCall(f"The workflow '{self.id}' is not an agent.") from None
        return progress

    async def approve(self, approval_id: str) -> None:
        await self._decide(Decision(approval_id, approved=True))

    async def reject(self, approval_id: str, reason: str = "") -> None:
        """Refuse a tool call that is waiting for approval. The model is told the reason."""
        await self._decide(Decision(approval_id, approved=False, reason=reason))

    async def cancel(self) -> None:
        with rpc_errors():
            await self._workflow.cancel(rpc_timeout=RPC_TIMEOUT)

    async def _decide(self, decision: Decision) -> None:
        await self._codec_check.require_match()
        try:
            with rpc_errors(), decoding_errors():
                await self._workflow.execute_update(wire.DECIDE, decision)
        except WorkflowUpdateFailedError:
            raise InvalidInput(f"The agent is not waiting for approval '{decision.id}'.") from None
