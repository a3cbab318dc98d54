"""Hear when workflows end, for any number of callers on one client.

The newest callers each hold a long poll, and the others wait in a line. The SDK's retries are
avoided where they can be, since they log a warning for each caller.
"""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Iterator

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import HistoryEventFilterType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryRequest
from temporalio.client import Client, WorkflowHistoryEventFilterType
from temporalio.service import RPCError

from scenecall.client.long_polls import LongPolls
from scenecall.client.outage import Outage, is_busy, is_transient
from scenecall.client.waiting_line import Turn, Waiter, WaitingLine
from scenecall.runtime.namespace import RPC_TIMEOUT

READS_AT_ONCE = 32

_in_use: dict[tuple[Client, asyncio.AbstractEventLoop], "Endings"] = {}


class Endings:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._polls, self._outage = LongPolls(), Outage()
        self._line = WaitingLine(client, self._polls, self._outage)
        self._reads = asyncio.Semaphore(READS_AT_ONCE)
        self._users = 0
        self._has_own_interceptors = any(
            not type(each).__module__.startswith("temporalio.")
            for each in client.config(active_config=True)["interceptors"]
        )

    @classmethod
    @contextlib.contextmanager
    def of(cls, client: Client) -> Iterator["Endings"]:
        """Lend the one that this client's callers share. It lasts while any of them waits."""
        key = (client, asyncio.get_running_loop())  # A client may outlive a loop.
        endings = _in_use.get(key) or _in_use.setdefault(key, cls(client))
        endings._users += 1
        try:
            yield endings
        finally:
            endings._users -= 1
            if not endings._users:
                del _in_use[key]
                endings._line.close()

    def check_now(self, waiter: Waiter) -> None:
        """For a caller that has a reason of its own to think that its run has ended."""
        waiter.is_due = True
        self._line.give(waiter, Turn.READ)

    async def last_event(self, waiter: Waiter) -> HistoryEvent:
        """Wait for the event that ends the run. A restart of the server does not end the wait."""
        turn, own_outage = Turn.FIRST_POLL, Outage()
        while True:
            try:
                if event := await self._take(turn, waiter, own_outage):
                    return event
                if turn is Turn.READ:
                    waiter.is_due = False
                elif waiter.is_due:  # It was not in the line to be told.
                    turn = Turn.READ
                    continue
            except RPCError as error:
                if not (is_busy(error) or is_transient(error)):
                    raise
                if is_busy(error):
                    self._polls.note_refusal()
                own_outage.note(error)
                own_outage.raise_if_too_long()
                self._outage.raise_if_too_long()
            turn = await self._line.wait_for_turn(waiter)
            turn = Turn.READ if waiter.is_due else turn

    async def _take(self, turn: Turn, waiter: Waiter, own_outage: Outage) -> HistoryEvent | None:
        if turn is Turn.READ:
            return await self._read(waiter, own_outage)
        if turn is Turn.CHECK:
            self._line.checks_under_way += 1
            try:
                event = await self._read(waiter, own_outage)
            finally:
                self._line.checks_under_way -= 1
            self._line.ends_found_by_checks += event is not None
            return event
        poll = functools.partial(self._ask, waiter, own_outage, waits=True)
        return await self._polls.hold(poll, is_new=turn is Turn.FIRST_POLL)

    async def _read(self, waiter: Waiter, own_outage: Outage) -> HistoryEvent | None:
        async with self._reads:
            self._outage.raise_if_too_long()  # Or each would wait for its own timeout, in turn.
            return await self._ask(waiter, own_outage, waits=False)

    async def _ask(self, waiter: Waiter, own_outage: Outage, waits: bool) -> HistoryEvent | None:
        """Return the run's last event. Unless this `waits`, return None while the run goes on."""
        ask = self._ask_by_handle if self._has_own_interceptors else self._ask_directly
        try:
            return await ask(waiter, waits, functools.partial(self._note_reply, own_outage))
        except RPCError as error:
            self._outage.note(error)
            raise

    def _note_reply(self, own_outage: Outage) -> None:
        self._outage.end()
        own_outage.end()

    async def _ask_directly(
        self, waiter: Waiter, waits: bool, on_reply: Callable[[], None]
    ) -> HistoryEvent | None:
        request = GetWorkflowExecutionHistoryRequest(
            namespace=self._client.namespace,
            execution=WorkflowExecution(workflow_id=waiter.workflow_id, run_id=waiter.run_id),
            wait_new_event=waits,
            history_event_filter_type=HistoryEventFilterType.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
            skip_archival=True,
        )
        while True:
            page = await self._client.workflow_service.get_workflow_execution_history(
                request, timeout=None if waits else RPC_TIMEOUT
            )
            on_reply()
            if page.history.events:
                return page.history.events[-1]
            if not (waits and page.next_page_token):
                return None
            request.next_page_token = page.next_page_token

    async def _ask_by_handle(
        self, waiter: Waiter, waits: bool, on_reply: Callable[[], None]
    ) -> HistoryEvent | None:
        """Ask through the client's interceptors, which may add credentials. The SDK may retry."""
        run = self._client.get_workflow_handle(waiter.workflow_id, run_id=waiter.run_id)
        events = run.fetch_history_events(
            wait_new_event=waits,
            event_filter_type=WorkflowHistoryEventFilterType.CLOSE_EVENT,
            skip_archival=True,
            rpc_timeout=None if waits else RPC_TIMEOUT,
        )
        event = await anext(events, None)
        on_reply()
        return event
