"""Refuse a call that would wait in the task queue until its deadline.

A worker could refuse it too, but by then it has cost nearly half as much as an answer. Past
capacity, that work would crowd the answers out.
"""

import asyncio
import contextlib
import time
from dataclasses import dataclass, replace
from datetime import timedelta

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.service import RPCError

REFRESH_SECONDS = 1
STALE_SECONDS = 10
LONGEST_WAIT_SHARE = 0.6
"""Of a deadline. The rest is for the call itself, and for the lag in the server's figures."""
LEAST_AGE_SHARE = 1 / 3
"""Of a deadline. A younger backlog may be a burst, whose rate of service is not yet known."""

_TIMEOUT = timedelta(seconds=3)
_KINDS = (TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY)


@dataclass(frozen=True)
class QueueStats:
    tasks: int
    oldest_seconds: float
    taken_per_second: float

    def after(self, seconds: float, starts: int) -> "QueueStats":
        """Add one client's later starts. The backlog never shrinks: others may be starting too."""
        growth = starts - int(self.taken_per_second * seconds)
        return replace(self, tasks=self.tasks + max(0, growth))

    def is_too_long_for(self, deadline_seconds: float) -> bool:
        """Return whether a new task would wait too long. With no worker, that cannot be told."""
        if not self.taken_per_second or self.oldest_seconds < deadline_seconds * LEAST_AGE_SHARE:
            return False
        return self.tasks / self.taken_per_second > deadline_seconds * LONGEST_WAIT_SHARE


class Backlog:
    """The task queue's backlog, as Temporal last reported it, and this client has added to it.

    Temporal repeats its figures for about 5 s. A busy client could overfill the queue meanwhile.
    """

    def __init__(self, client: Client, task_queue: str) -> None:
        self._client, self._task_queue = client, task_queue
        self._stats: list[QueueStats] = []
        self._asked_at = self._heard_at = self._changed_at = time.monotonic()
        self._starts_since_change = 0

    @property
    def _fresh_stats(self) -> list[QueueStats]:
        return self._stats if time.monotonic() - self._heard_at < STALE_SECONDS else []

    def has_waiting_calls(self) -> bool:
        return any(s.tasks and s.oldest_seconds > REFRESH_SECONDS for s in self._fresh_stats)

    def is_too_long_for(self, deadline_seconds: float) -> bool:
        seconds = time.monotonic() - self._changed_at
        return any(
            stats.after(seconds, self._starts_since_change).is_too_long_for(deadline_seconds)
            for stats in self._fresh_stats
        )

    def count_start(self) -> None:
        self._starts_since_change += 1

    async def refresh(self) -> None:
        """Ask Temporal again, unless another caller has just done so."""
        if time.monotonic() - self._asked_at >= REFRESH_SECONDS:
            self._asked_at = time.monotonic()
            with contextlib.suppress(RPCError):  # With no figures, nothing is refused.
                stats = await asyncio.gather(*map(self._describe, _KINDS))
                self._heard_at = time.monotonic()
                if stats != self._stats:
                    self._stats, self._changed_at = stats, self._heard_at
                    self._starts_since_change = 0

    async def _describe(self, kind: TaskQueueType.ValueType) -> QueueStats:
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._task_queue),
            task_queue_type=kind,
            report_stats=True,
        )
        service = self._client.workflow_service
        stats = (await service.describe_task_queue(request, timeout=_TIMEOUT)).stats
        return QueueStats(
            stats.approximate_backlog_count,
            stats.approximate_backlog_age.ToMilliseconds() / 1000,
            stats.tasks_dispatch_rate,
        )
