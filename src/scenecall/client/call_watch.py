"""Decide how a call has ended when its workers are dead, or too busy to say.

A planned call that is overdue is left running. It can buy nothing more, and the next worker
closes its rows.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from temporalio.client import Client
from temporalio.service import RPCError

from scenecall.client import waiting
from scenecall.client.history import Progress, read_progress
from scenecall.client.known_scenes import KnownScenes
from scenecall.client.read_limiter import read_slot
from scenecall.contract.failures import OVERDUE, UNREADABLE, unreadable_request
from scenecall.errors import ConfigError, DeadlineExceeded
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import SIDE_QUEUE_WAIT_SECONDS, Answer

GRACE_SECONDS = 8.0
"""After the deadline. A worker's own error is worth this wait, because it has the call's cost."""
SLOW_SERVER_SECONDS = 2.0
"""After the grace. Temporal may be too slow, or too far away, to say how the call stands."""
FIRST_LOOK_SECONDS = 10.0
SHORTEST_PAUSE_SECONDS = 0.5
OPEN_ATTEMPT_PAUSE_SECONDS = 3.0


@dataclass(frozen=True)
class Sources:
    """Where a client can learn about its calls."""

    client: Client
    scenes: KnownScenes
    last_polls: waiting.LastPolls
    recorded_answer: Callable[[str], Awaitable[Answer | None]]
    has_backlog: Callable[[], bool] = lambda: False


class CallWatch:
    def __init__(
        self, sources: Sources, workflow: waiting.Handle, call_id: str, started: float | None
    ) -> None:
        """`started` is on the monotonic clock, and is known only if this client began the call."""
        self._sources, self._workflow, self._call_id = sources, workflow, call_id
        self._is_own = started is not None
        self._clock = waiting.ServerClock(started)
        self._patience_with_server: asyncio.Timeout | None = None
        self._made_at = time.monotonic()
        self.has_judged = False
        self.seconds_until_overdue = float("inf")

    def seconds_until_needed(self, own_deadline: float | None) -> float:
        """Return how long `until_ended` may be put off, and still do all at the same times."""
        if not self._is_own:
            return 0
        first = min(FIRST_LOOK_SECONDS, waiting.WORKER_WAIT_SECONDS, own_deadline or math.inf)
        return first - self._clock.seconds_since_start

    async def until_ended(self, withdraw: bool, own_deadline: float | None = None) -> Answer | None:
        """Return the call's answer, or raise, once that can be told without a worker.

        Return None if a worker has ended the call.
        """
        limit = None
        if own_deadline is not None:
            left = max(0, own_deadline - self._clock.seconds_since_start)
            limit = left + GRACE_SECONDS + SLOW_SERVER_SECONDS
        try:
            async with asyncio.timeout(limit) as self._patience_with_server:
                return await self._look_until_ended(withdraw)
        except TimeoutError:
            self.has_judged = True
        finally:
            self._patience_with_server = None
        if answer := await self._sources.recorded_answer(self._call_id):
            return answer
        raise DeadlineExceeded(
            "The call's deadline passed, and Temporal has not said how it ended."
        )

    async def _look_until_ended(self, withdraw: bool) -> Answer | None:
        not_before = self._made_at + waiting.WORKER_WAIT_SECONDS
        pause = min(FIRST_LOOK_SECONDS, waiting.WORKER_WAIT_SECONDS)
        await asyncio.sleep(pause - self._clock.seconds_since_start if self._is_own else 0)
        while True:
            await asyncio.sleep(SHORTEST_PAUSE_SECONDS)
            with contextlib.suppress(RPCError):  # The wait for the result reports a lost server.
                try:
                    progress = await self._read()
                except ConfigError:  # It reports a wrong key too. A key service may come back.
                    await asyncio.sleep(OPEN_ATTEMPT_PAUSE_SECONDS)
                    continue
                await self._require_readable(progress, withdraw)
                ending = await self._judge(progress)
                if isinstance(ending, Answer):
                    return ending
                if ending is not None:
                    raise ending
                if not progress.is_running:
                    return None
                # A backlog may hold thousands of calls, so each looks less and less often.
                has_deadline = math.isfinite(self.seconds_until_overdue)
                pause = pause * 2 if has_deadline else FIRST_LOOK_SECONDS
                seconds = min(pause, self.seconds_until_overdue)
                may_be_out = progress.was_taken and self._sources.scenes.is_local(progress.request)
                if progress.plan is None and not may_be_out:
                    await self._wait_for_plan(progress, seconds, not_before, withdraw)
                else:
                    await asyncio.sleep(seconds)

    async def _require_readable(self, progress: Progress, withdraw: bool) -> None:
        """Raise ConfigError if the workers keep failing to decode the request."""
        waited = self._clock.now - progress.started_at
        if progress.is_unreadable and waited >= min(
            FIRST_LOOK_SECONDS, waiting.WORKER_WAIT_SECONDS
        ):
            if withdraw and progress.is_running:  # Or it would spend later, with no one waiting.
                await self._workflow.terminate(reason=UNREADABLE, rpc_timeout=RPC_TIMEOUT)
            raise unreadable_request()

    async def ending(self) -> Answer | DeadlineExceeded | None:
        """Look once. Return None if the call is still in time, or a worker has ended it."""
        return await self._judge(await self._read())

    async def learn_scene_if_needed(self) -> None:
        """Read an answered call's plan, if there is a backlog and its scene is not known yet.

        Only a call of a known scene can be refused early, or go first.
        """
        scene = self._workflow.id.rpartition("-")[0]
        if self._sources.has_backlog() and self._sources.scenes.get(scene) is None:
            with contextlib.suppress(RPCError, ConfigError):
                await self._read()

    async def terminate(self) -> None:
        """End an overdue call's workflow, if it is still running."""
        with contextlib.suppress(RPCError):
            await self._workflow.terminate(reason=OVERDUE, rpc_timeout=RPC_TIMEOUT)

    async def _read(self) -> Progress:
        async with read_slot(self._sources.client):
            progress = await read_progress(self._sources.client, self._workflow)
        self._clock.saw_start(progress.started_at)
        self._clock.saw(progress.last_event_at)
        if progress.plan and progress.request:
            self._sources.scenes.learn(progress.request, progress.plan)
        self.seconds_until_overdue = self._seconds_left(progress)
        patience = self._patience_with_server
        if patience and not patience.expired() and self._is_own and progress.plan:
            overdue_at = asyncio.get_running_loop().time() + self.seconds_until_overdue
            has_heard_all = self.seconds_until_overdue <= 0
            limit = None if has_heard_all else overdue_at + SLOW_SERVER_SECONDS
            patience.reschedule(limit)
        return progress

    async def _judge(self, progress: Progress) -> Answer | DeadlineExceeded | None:
        if not (progress.is_running or progress.timed_out):
            return None
        if progress.answer is not None:
            return progress.answer
        may_be_local = progress.plan is None and progress.was_taken
        if may_be_local and (answer := await self._sources.recorded_answer(self._call_id)):
            return answer
        if progress.is_running and self.seconds_until_overdue > 0:
            return None
        if progress.plan is None:
            await self.terminate()  # A worker's config may give it longer, with no one waiting.
        elif answer := await self._sources.recorded_answer(self._call_id):
            return answer
        self.has_judged = True
        return DeadlineExceeded("The call's deadline passed with no worker to serve it.")

    def _seconds_left(self, progress: Progress) -> float:
        deadline = progress.request and self._sources.scenes.deadline_of(progress.request)
        deadline = progress.plan.deadline_seconds if progress.plan else deadline
        if not deadline:
            return float("inf")
        overdue_at = progress.started_at + deadline + GRACE_SECONDS
        left = overdue_at - self._clock.now
        if self._is_own:
            return left
        # Only our own clock can tell how long ago another client's call began. It is not trusted
        # over an open attempt, which the server itself ends at the deadline.
        by_our_clock = overdue_at - time.time()
        if progress.attempt_is_open:
            by_our_clock = max(by_our_clock, OPEN_ATTEMPT_PAUSE_SECONDS)
        return min(left, by_our_clock)

    async def _wait_for_plan(
        self, progress: Progress, seconds: float, not_before: float, withdraw: bool
    ) -> None:
        """Sleep while workers poll. Raise Unavailable if they have stopped, and left no plan."""
        until = time.monotonic() + seconds
        if (patience := await self._patience(progress, not_before)) <= 0:
            await waiting.require_workers(
                self._sources.client,
                self._workflow,
                progress.task_queue,
                self._clock,
                last_seen=progress.last_taken_at,
                withdraw=withdraw,
            )
        while patience > 0 and (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(patience, left))
            patience = await self._patience(progress, not_before)

    async def _patience(self, progress: Progress, not_before: float) -> float:
        """Return how much longer the workers may stay silent."""
        polled_at = await self._sources.last_polls.of(progress.task_queue)
        self._clock.saw(last_seen := max(polled_at, progress.last_taken_at))
        # Before a plan, an activity is a question to a side queue. Workers owe nothing meanwhile.
        silent_since = max(last_seen, progress.last_scheduled_at + SIDE_QUEUE_WAIT_SECONDS)
        left = silent_since + waiting.WORKER_WAIT_SECONDS - self._clock.now
        return max(left, not_before - time.monotonic())
