"""A batch: one page of lines for each run, a few calls at a time."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.activities.batches import BatchActivities
from scenecall.contract.failures import to_failure
from scenecall.contract.versions import read_request
from scenecall.errors import BudgetExceeded, PromptRefused, SceneError, ScenePaused, UnknownScene
from scenecall.helpers.text import shorten
from scenecall.wire import BatchLine, BatchOutcome, BatchPage, BatchRequest, CallRequest
from scenecall.workflows import children
from scenecall.workflows.batch_details import BatchDetails

MAX_HISTORY_BYTES = 10_000_000

_ERRORS_THAT_STOP_THE_BATCH = (BudgetExceeded, PromptRefused, ScenePaused, UnknownScene)
_ACTIVITY_TIMEOUT = timedelta(seconds=30)
_LONGEST_DATABASE_OUTAGE = timedelta(days=1)
_RETRY = RetryPolicy(maximum_interval=timedelta(seconds=10))


class _NotStarted(Exception):
    """The line is left for a later run."""


def _stops_the_batch(error: SceneError) -> bool:
    if isinstance(error, BudgetExceeded) and error.cap == "per_user_daily":
        return not workflow.patched("other-users-lines-go-on")
    return isinstance(error, _ERRORS_THAT_STOP_THE_BATCH)


@workflow.defn(name=wire.SCENE_BATCH)
class SceneBatch:
    def __init__(self) -> None:
        self._stopping = False
        self._details = BatchDetails()

    @workflow.signal(name=wire.STOP)
    def stop(self) -> None:
        """Start no more lines. Those in flight finish, since a cancelled one is paid for too."""
        self._stopping = True
        self._details.set_state("Stopping: no more lines will start.")

    @workflow.run
    async def run(self, sent: wire.SentBatch) -> None:
        try:
            batch = read_request(BatchRequest, sent)
        except SceneError as error:
            raise to_failure(error) from None
        self._details.totals = batch.totals
        self._details.set_state("Reading its next lines.")
        page = await workflow.execute_activity_method(
            BatchActivities.page,
            batch,
            start_to_close_timeout=_ACTIVITY_TIMEOUT,
            schedule_to_close_timeout=_LONGEST_DATABASE_OUTAGE,
            retry_policy=_RETRY,
        )
        if not page.lines:
            self._details.set_state("Finished: every line has ended.")
            return
        await self._wait_until(page.opens_at)
        if not self._stopping:
            self._details.set_state(f"Running up to {batch.concurrency} lines at a time.")
        lines = iter(page.lines)
        await asyncio.gather(*(self._work(batch, page, lines) for _ in range(batch.concurrency)))
        if self._stopping:
            self._details.set_state("Stopped. Run the same command again to go on.")
            return
        self._details.set_state("Continued in its next run.")
        workflow.continue_as_new(wire.without_defaults(replace(batch, totals=self._details.totals)))

    async def _wait_until(self, moment: float) -> None:
        if (seconds := moment - workflow.time()) > 0:
            opens = f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
            self._details.set_state(f"Waiting for half-price hours, which begin at {opens}.")
            try:
                summary = "Wait for half-price hours"
                await workflow.wait_condition(
                    lambda: self._stopping, timeout=seconds, timeout_summary=summary
                )
            except TimeoutError:
                return

    async def _work(self, batch: BatchRequest, page: BatchPage, lines: Iterator[BatchLine]) -> None:
        for line in lines:
            try:
                outcome = await self._call(batch, page, line)
            except _NotStarted:
                return
            await workflow.execute_local_activity_method(
                BatchActivities.record,
                outcome,
                start_to_close_timeout=_ACTIVITY_TIMEOUT,
                schedule_to_close_timeout=_LONGEST_DATABASE_OUTAGE,
                retry_policy=_RETRY,
            )

    async def _call(self, batch: BatchRequest, page: BatchPage, line: BatchLine) -> BatchOutcome:
        def request_unless_stopped() -> CallRequest:
            """Decide when the line's turn comes, since the batch may stop while it waits."""
            closed = page.closes_at is not None and workflow.time() > page.closes_at
            full = workflow.info().get_current_history_size() > MAX_HISTORY_BYTES
            if self._stopping or closed or full:
                raise _NotStarted
            return read_request(CallRequest, line.request)

        try:
            with self._details.waiting_for(line.number):
                place = f"Line {line.number}"
                answer = await children.call_scene(request_unless_stopped, place=place)
        except SceneError as error:
            self._details.failed(line.number, error)
            self._stopping |= _stops_the_batch(error)
            problem = (type(error).__name__, shorten(str(error), 2000))
            return BatchOutcome(batch.batch_id, line.number, error.call_id, *problem)
        self._details.answered(answer)
        return BatchOutcome(batch.batch_id, line.number, answer.call_id)
