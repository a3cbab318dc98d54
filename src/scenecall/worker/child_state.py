"""The activity with which a flow looks at a child call, as a client would."""

import contextlib
import math

from temporalio import activity
from temporalio.service import RPCError
from temporalio.worker import Interceptor, WorkflowInterceptorClassInput

from scenecall import wire
from scenecall.client.call_watch import CallWatch, Sources
from scenecall.client.known_scenes import KnownScenes
from scenecall.client.waiting import LastPolls
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import Answer, ChildState
from scenecall.workflows.child_watch import CAN_LOOK


class AllowLooks(Interceptor):
    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> None:
        """Tell flows that their worker has the activity."""
        input.unsafe_extern_functions[CAN_LOOK] = lambda: True


class ChildStateActivity:
    def __init__(self) -> None:
        self._scenes = KnownScenes(None)

    @activity.defn(name=wire.CHILD_STATE)
    async def look(self, workflow_id: str) -> ChildState:
        client = activity.client()
        with contextlib.suppress(RPCError):  # The flow will look again.
            child = client.get_workflow_handle(workflow_id)
            call_id = wire.call_id_of(
                workflow_id, (await child.describe(rpc_timeout=RPC_TIMEOUT)).run_id
            )
            sources = Sources(client, self._scenes, LastPolls(client), _no_ledger)
            watch = CallWatch(sources, child, call_id, None)
            if isinstance(ending := await watch.ending(), Answer):
                return ChildState(answer=ending)
            if ending is not None:
                return ChildState(overdue_call_id=call_id)
            if math.isfinite(left := watch.seconds_until_overdue):
                return ChildState(seconds_until_overdue=max(left, 1))
        return ChildState()


async def _no_ledger(_call_id: str) -> None:
    """Find no answer, because the ledger belongs to the other task queue."""
