"""The functions that a workflow calls.

Each runs a child workflow or an activity, on `task_queue` or else on the caller's own queue.
"""

import contextlib
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any, Unpack, overload

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from temporalio import workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.content.genkit import is_genkit_message
from scenecall.contract.agents import AgentOptions, build_agent_request
from scenecall.contract.failures import as_scene_errors
from scenecall.contract.options import (
    CallOptions,
    Input,
    build_request,
)
from scenecall.contract.results import CallResult, Model, build_result
from scenecall.contract.tool_context import context_of_workflow
from scenecall.errors import InvalidInput
from scenecall.helpers.money import from_nanos
from scenecall.helpers.text import storable_json
from scenecall.workflows import children


class FlowCallOptions(CallOptions, total=False):
    """The keyword arguments of a call from a workflow."""

    task_queue: str | None
    """The task queue that serves the scene. Default: the workflow's own."""


class FlowAgentOptions(AgentOptions, total=False):
    """The keyword arguments of an agent that a workflow runs."""

    task_queue: str | None
    """The task queue that serves the scene. Default: the workflow's own."""


@overload
async def call(
    scene: str, input: Input = None, *, output_type: type[Model], **options: Unpack[FlowCallOptions]
) -> CallResult[Model]: ...
@overload
async def call(
    scene: str, input: Input = None, *, output_type: None = None, **options: Unpack[FlowCallOptions]
) -> CallResult[Any]: ...
async def call(
    scene: str,
    input: Input = None,
    *,
    output_type: type[BaseModel] | None = None,
    **options: Unpack[FlowCallOptions],
) -> CallResult[Any]:
    """Call a scene and wait for its answer, or raise a SceneError."""
    task_queue = options.pop("task_queue", None)

    def build() -> wire.CallRequest:
        with _lazy_imports():
            request = build_request(scene, input, output_type, options)
            _replay_refusal_of_messages(options.get("messages"))
            return request

    answer = await children.call_scene(build, task_queue)
    with _lazy_imports():
        return build_result(answer, output_type)


@overload
async def agent(
    scene: str, input: Input = None, *, output_type: type[Model], **o: Unpack[FlowAgentOptions]
) -> CallResult[Model]: ...
@overload
async def agent(
    scene: str, input: Input = None, *, output_type: None = None, **o: Unpack[FlowAgentOptions]
) -> CallResult[Any]: ...
async def agent(
    scene: str,
    input: Input = None,
    *,
    output_type: type[BaseModel] | None = None,
    **options: Unpack[FlowAgentOptions],
) -> CallResult[Any]:
    """Run an agent to its final answer. The result's cost is that of all its steps."""
    task_queue = options.pop("task_queue", None)

    def build() -> wire.AgentRequest:
        with _lazy_imports():
            request = build_agent_request(scene, input, output_type, options)
            _replay_refusal_of_messages(options.get("messages"))
            return request

    answer = await children.run_agent(build, options.get("id"), task_queue)
    with _lazy_imports():
        return build_result(answer, output_type)


async def spent(*, flow: str | None = None, task_queue: str | None = None) -> Decimal:
    """Return what this flow has spent so far, in all of its child workflows."""
    info, tool = workflow.info(), context_of_workflow()
    with as_scene_errors():
        nanos: int = await workflow.execute_activity(
            wire.FLOW_SPEND,  # By name: its function would bring the database into the sandbox.
            flow or (tool.flow if tool else (info.root or info).workflow_id),
            result_type=int,
            task_queue=task_queue,
            start_to_close_timeout=timedelta(seconds=30),
            retry_policy=RetryPolicy(maximum_attempts=10),
        )
    return from_nanos(nanos)


def _replay_refusal_of_messages(messages: object) -> None:
    """Release 0.1.0 refused these messages, so a flow that it ran must replay with no child."""
    given = to_jsonable_python(storable_json(messages)) or ()
    if any(map(_was_refused, given)) and not workflow.patched("more-kinds-of-message"):
        raise InvalidInput("messages: this kind of message was not accepted when this flow ran.")


def _was_refused(message: dict[str, Any]) -> bool:
    is_system = message.get("role") in ("system", "developer")
    return is_system or "name" in message or is_genkit_message(message)


@contextlib.contextmanager
def _lazy_imports() -> Iterator[None]:
    """Let pydantic and jsonschema import on first use, without a warning from the sandbox."""
    with workflow.unsafe.imports_passed_through():
        yield
