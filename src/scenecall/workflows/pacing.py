"""Start a workflow's children in order, and only as fast as Temporal's limits allow.

The numbers here decide a workflow's commands, so changing one needs a new `workflow.patched`.
"""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Any, TypeVar

from temporalio import workflow

from scenecall.errors import FlowTooLarge, SceneError

MAX_RUNNING = 500
"""Temporal allows 2,000 children at once, and the flow may have others of its own."""
MAX_STARTING = 25
"""Each has its request built, and a workflow task that runs for 2 s counts as deadlocked."""
MAX_STARTING_BYTES = 2_000_000
"""A workflow task's commands may be 4 MB. The rest is for a codec, and for the flow's own."""
MAX_HISTORY_BYTES = 48_000_000
MAX_HISTORY_EVENTS = 50_000
"""Temporal terminates a workflow at 50 MiB or 51,200 events. The rest is for the flow to end."""
ANSWER_BYTES = 64_000
"""The least room that is kept in the history for each running child's answer."""
EVENTS_PER_CHILD = 12
"""Its start, its end and a cancellation, each with a workflow task."""

_PATCH = "scenecall-paced-children"

Request = TypeVar("Request")


@dataclass
class Slot:
    """One child's share of the limits."""

    request_bytes: int
    starting: bool = True


class Pacer:
    """The children of one workflow run.

    A child is "starting" until the server confirms it, which is always in a later workflow task.
    So a limit on those is a limit on each task, and needs no timer.
    """

    def __init__(self) -> None:
        self._queue = asyncio.Lock()  # It wakes its waiters in order.
        self._running = self._starting = self._starting_bytes = self._invalid = 0
        self._answer_bytes = ANSWER_BYTES
        self._full = False

    @staticmethod
    def current() -> "Pacer":
        """Return this run's pacer. Runs share this module, but each has its own event loop."""
        state = vars(asyncio.get_running_loop())
        if "_scenecall_pacer" not in state:
            state["_scenecall_pacer"] = Pacer()
        pacer: Pacer = state["_scenecall_pacer"]
        return pacer

    async def admit(self, build: Callable[[], Request]) -> tuple[Request, Slot]:
        """Wait for a child's turn, and build its request only then. Release the slot afterwards."""
        cancelled_before = _is_cancelled()
        async with self._queue:
            _stop_if_cancelled(cancelled_before)
            if self._full:
                raise _too_large()
            await _wait_until(lambda: self._running < MAX_RUNNING and self._starting < MAX_STARTING)
            request = await self._build(build)
            size = _size(request)
            await _wait_until(lambda: not self._running or self._fits(size))
            _stop_if_cancelled(cancelled_before)
            if not self._fits_history(size) and _is_paced():
                self._full = True
                raise _too_large()
            self._running += 1
            self._starting += 1
            self._starting_bytes += size
            return request, Slot(size)

    def mark_started(self, slot: Slot) -> None:
        if slot.starting:
            slot.starting = False
            self._starting -= 1
            self._starting_bytes -= slot.request_bytes

    def note_answer(self, answer: object) -> None:
        """Expect the other children's answers to be as large as this one."""
        self.expect_answers_of(_size(answer))

    def expect_answers_of(self, size: int) -> None:
        self._answer_bytes = max(self._answer_bytes, size)

    def release(self, slot: Slot) -> None:
        self.mark_started(slot)
        self._running -= 1

    async def _build(self, build: Callable[[], Request]) -> Request:
        if self._invalid >= MAX_STARTING and _is_paced():
            # An invalid request starts no child, so only a timer can end the workflow task.
            self._invalid = 0
            await workflow.sleep(0.001, summary="Pause between invalid requests")
        try:
            return build()
        except SceneError:
            self._invalid += 1
            raise

    def _fits(self, size: int) -> bool:
        fits_task = not self._starting or self._starting_bytes + size <= MAX_STARTING_BYTES
        return fits_task and self._fits_history(size)

    def _fits_history(self, size: int) -> bool:
        info, children = workflow.info(), self._running + 1
        bytes_to_come = self._starting_bytes + size + children * self._answer_bytes
        return (
            info.get_current_history_size() + bytes_to_come <= MAX_HISTORY_BYTES
            and info.get_current_history_length() + children * EVENTS_PER_CHILD
            <= MAX_HISTORY_EVENTS
        )


async def _wait_until(has_room: Callable[[], bool]) -> None:
    if not has_room() and _is_paced():
        await workflow.wait_condition(has_room)


def _is_paced() -> bool:
    """Return False for a run that went past a limit before there was pacing.

    Ask only at a limit, so that a flow within them records no marker.
    """
    return workflow.patched(_PATCH)


def _is_cancelled() -> bool:
    return workflow.cancellation_reason() is not None


def _stop_if_cancelled(cancelled_before: bool) -> None:
    """Raise if the flow was cancelled while the child waited. A later child is its cleanup."""
    if _is_cancelled() and not cancelled_before:
        raise asyncio.CancelledError


def _size(value: object) -> int:
    """Return about the most that a converter writes: six bytes for a Chinese character."""
    return len(json.dumps(value, separators=(",", ":"), default=_fields_that_are_set))


def _fields_that_are_set(value: object) -> dict[str, Any]:
    """Leave out empty fields, so that one added in a later version changes no replay."""
    return {k: v for k, v in vars(value).items() if v} if is_dataclass(value) else {}


def _too_large() -> FlowTooLarge:
    info = workflow.info()
    return FlowTooLarge(
        f"The flow's history has {info.get_current_history_size():,} bytes in "
        f"{info.get_current_history_length():,} events, and no room for this call and its answer. "
        f"The limits are {MAX_HISTORY_BYTES:,} bytes and {MAX_HISTORY_EVENTS:,} events. "
        "Continue as new, split the work between child flows, or use `scenecall batch`."
    )
