"""Run one of scenecall's workflows as a child, and raise its error with its class intact.

Users' flows import this in their sandbox. So it names the workflows, whose classes would bring
the activities, the database and the provider's SDK with them.
"""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from temporalio import exceptions, workflow

from scenecall import wire
from scenecall.contract.failures import error_from_cause
from scenecall.contract.tool_context import context_of_workflow, on_behalf_of
from scenecall.errors import InvalidInput
from scenecall.wire import AgentRequest, Answer, CallRequest, ListRequest
from scenecall.workflows import child_watch, display
from scenecall.workflows.pacing import Pacer, Slot

_WIDE_VECTOR = 4096


async def call_scene(
    build: Callable[[], CallRequest], task_queue: str | None = None, place: str | None = None
) -> Answer:
    """Wait for the call's turn, then build its request and run it. `place` begins its label."""
    asked_at = workflow.time()
    request, slot = await Pacer.current().admit(build)
    request = _as_sent(request, asked_at)
    return await _run(
        wire.SCENE_CALL,
        request,
        slot,
        f"{request.scene}-{workflow.uuid4().hex[:16]}",
        task_queue=task_queue,
        static_summary=display.call_label(request.scene, request.variant, place=place),
        memo=wire.memo_of(request),
        execution_timeout=wire.timeout_of(request),
    )


async def run_agent(
    build: Callable[[], AgentRequest],
    agent_id: str | None,
    task_queue: str | None,
    place: str | None = None,
) -> Answer:
    """Wait for the agent's turn, then build its request and run it."""
    asked_at = workflow.time()
    request, slot = await Pacer.current().admit(build)
    if tool := context_of_workflow():
        request = replace(request, depth=max(request.depth, tool.depth + 1))
    return await _run(
        wire.SCENE_AGENT,
        replace(request, call=_as_sent(request.call, asked_at)),
        slot,
        agent_id or f"{request.call.scene}-agent-{workflow.uuid4().hex[:16]}",
        task_queue=task_queue,
        static_summary=display.agent_label(request, place),
    )


async def embed_list(request: ListRequest, task_queue: str | None) -> Answer:
    """Wait for the list's turn, and then run it."""
    asked_at = workflow.time()
    if request.with_vectors:
        numbers = len(request.call.texts) * (request.call.dimensions or _WIDE_VECTOR)
        # Four bytes a number, doubled by base64 and a codec.
        Pacer.current().expect_answers_of(2 * min(4 * numbers, wire.MAX_PAGE_BYTES))
    _, slot = await Pacer.current().admit(lambda: request)
    request = replace(request, call=_as_sent(request.call, asked_at))
    return await _run(
        wire.SCENE_EMBEDDING,
        request,
        slot,
        f"{request.call.scene}-{workflow.uuid4().hex[:16]}-list",
        task_queue=task_queue,
        static_summary=display.call_label(request.call.scene),
        memo=wire.memo_of(request.call),
        execution_timeout=wire.timeout_of(request.call),
    )


def _as_sent(request: CallRequest, asked_at: float) -> CallRequest:
    request = on_behalf_of(context_of_workflow(), request)
    # Note when a call that waited was made, so that erasing its user meanwhile ends it.
    waited = workflow.time() > asked_at
    return replace(request, asked_at=asked_at) if waited and not request.asked_at else request


async def _run(name: str, request: object, slot: Slot, workflow_id: str, **options: Any) -> Answer:
    pacer = Pacer.current()

    async def start_and_wait() -> Any:
        handle = await workflow.start_child_workflow(
            name,
            wire.without_defaults(request),
            id=workflow_id,
            result_type=Answer,
            **options,
            # Not the default of terminating it: a cancelled call closes its own rows.
            parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
        )
        pacer.mark_started(slot)
        return await handle

    child = asyncio.create_task(start_and_wait())
    try:
        # Shielded, to tell our own cancellation from someone's cancelling only the child.
        watched_queue = options["task_queue"] if name == wire.SCENE_CALL else None
        answer = await child_watch.answer_of(asyncio.shield(child), workflow_id, watched_queue)
    except asyncio.CancelledError:
        child.cancel()
        with contextlib.suppress(exceptions.FailureError):
            await child
        raise
    except exceptions.WorkflowAlreadyStartedError:
        raise InvalidInput(f"A workflow with the id '{workflow_id}' is running already.") from None
    except exceptions.ChildWorkflowError as failure:
        raise error_from_cause(failure.cause) from None
    finally:
        pacer.release(slot)
    pacer.note_answer(answer)
    return answer
