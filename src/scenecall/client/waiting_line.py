"""The callers that wait with no long poll. One query of Temporal's list serves them all.

The list may be behind, or closed to this client. So a few callers at a time also read their own
history, in turn, and more of them do so while the list is of no use.
"""

import asyncio
import enum
import heapq
import itertools
import logging
import random
import time
from collections import defaultdict
from dataclasses import dataclass, field

from temporalio.api.workflowservice.v1 import ListWorkflowExecutionsRequest
from temporalio.client import Client
from temporalio.service import RPCError

from scenecall.client.long_polls import LongPolls
from scenecall.client.outage import Outage, is_busy, is_transient
from scenecall.runtime.namespace import RPC_TIMEOUT

ROUND_SECONDS = 0.5
RUNS_IN_A_QUERY = 5000
"""A frontend allows a namespace 10 queries a second, so they are few and large."""
FEWEST_CHECKS, MOST_CHECKS = 2, 100
"""In one round."""
_PAGE_SIZE = 1000
_LIST_IS_STALE_ROUNDS = 6

logger = logging.getLogger(__name__)


class Turn(enum.Enum):
    FIRST_POLL = enum.auto()
    POLL = enum.auto()
    READ = enum.auto()
    """The run is said to have ended."""
    CHECK = enum.auto()
    """The run may have ended."""


@dataclass(eq=False)
class Waiter:
    workflow_id: str
    run_id: str
    since: float = field(default_factory=time.monotonic)
    is_due: bool = False
    """Its run is said to have ended, and it has not read the history since."""


class WaitingLine:
    def __init__(self, client: Client, polls: LongPolls, outage: Outage) -> None:
        self._client, self._polls, self._outage = client, polls, outage
        self._turns: dict[Waiter, asyncio.Future[Turn]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._listed_at = 0.0
        self._has_warned = False
        self.checks_under_way = 0
        self.ends_found_by_checks = 0

    async def wait_for_turn(self, waiter: Waiter) -> Turn:
        if not self._tasks:
            self._listed_at = time.monotonic()
            self._tasks = [asyncio.create_task(job()) for job in (self._list, self._give_turns)]
        turn: asyncio.Future[Turn] = asyncio.Future()
        self._turns[waiter] = turn
        try:
            return await turn
        finally:
            self._turns.pop(waiter, None)

    def give(self, waiter: Waiter, turn: Turn) -> None:
        waiting = self._turns.pop(waiter, None)
        if waiting is not None and not waiting.done():
            waiting.set_result(turn)

    def close(self) -> None:
        while self._tasks:
            self._tasks.pop().cancel()

    async def _give_turns(self) -> None:
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            # Calls mostly end in the order in which they began.
            for waiter in heapq.nsmallest(self._polls.spare, self._turns, key=lambda w: w.since):
                self.give(waiter, Turn.POLL)
            for waiter in list(itertools.islice(self._turns, self._checks_due())):
                self.give(waiter, Turn.CHECK)

    def _checks_due(self) -> int:
        found, self.ends_found_by_checks = self.ends_found_by_checks, 0
        if self._outage.is_too_long:
            return len(self._turns)  # Each then gives up.
        is_stale = time.monotonic() - self._listed_at > _LIST_IS_STALE_ROUNDS * ROUND_SECONDS
        wanted = MOST_CHECKS if is_stale else min(FEWEST_CHECKS + 4 * found, MOST_CHECKS)
        return max(0, wanted - self.checks_under_way)

    async def _list(self) -> None:
        rounds = 1.0
        while True:
            await asyncio.sleep(rounds * ROUND_SECONDS)
            try:
                rounds = 1 if await self._wake_ended() else 2
            except RPCError as error:
                self._note_failure(error)
                rounds = random.uniform(2, 6)  # Other clients may have been refused with this one.

    async def _wake_ended(self) -> bool:
        """Give a turn to each caller whose run has ended, and return whether there was any."""
        waiters: defaultdict[str, list[Waiter]] = defaultdict(list)
        for waiter in self._turns:
            waiters[waiter.run_id].append(waiter)
        run_ids, found = list(waiters), False
        for start in range(0, len(run_ids), RUNS_IN_A_QUERY):
            request = self._request(run_ids[start : start + RUNS_IN_A_QUERY])
            while True:
                page = await self._client.workflow_service.list_workflow_executions(
                    request, timeout=RPC_TIMEOUT
                )
                self._outage.end()
                for run in page.executions:
                    for waiter in waiters[run.execution.run_id]:
                        waiter.is_due = found = True
                        self.give(waiter, Turn.READ)
                if not page.next_page_token:
                    break
                request.next_page_token = page.next_page_token
        self._listed_at = time.monotonic()
        return found

    def _request(self, run_ids: list[str]) -> ListWorkflowExecutionsRequest:
        # By id, not by time: that needs no clock, and misses no run that is listed late.
        quoted = ",".join(f"'{run_id}'" for run_id in run_ids)
        return ListWorkflowExecutionsRequest(
            namespace=self._client.namespace,
            query=f"RunId IN ({quoted}) AND ExecutionStatus != 'Running'",
            page_size=_PAGE_SIZE,
        )

    def _note_failure(self, error: RPCError) -> None:
        if not (self._has_warned or is_busy(error) or is_transient(error)):
            self._has_warned = True
            logger.warning(
                "Temporal will not list workflows (%s), so some callers will hear late.",
                error.status.name,
            )
