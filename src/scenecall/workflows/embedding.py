"""A list of texts: a call for each part, a few at a time. Its vectors stay in the ledger."""

import asyncio
import functools
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.activities.embedding import EmbeddingActivities
from scenecall.content.vectors import FLOAT_BYTES
from scenecall.contract import embedding
from scenecall.contract.failures import as_scene_errors, to_failure
from scenecall.contract.versions import read_request
from scenecall.errors import InvalidInput, SceneError
from scenecall.wire import Answer, CallRequest, Division, ListRequest, VectorCursor, VectorPage
from scenecall.workflows import call_activities, children, passing_on, refusals

PARTS_AT_ONCE = 16
"""It decides the workflow's commands, so a change needs `workflow.patched`."""

_TIMEOUT = timedelta(seconds=30)
_RETRY = RetryPolicy(maximum_interval=timedelta(seconds=5))
_LONGEST_DATABASE_OUTAGE = timedelta(minutes=10)


@workflow.defn(
    name=wire.SCENE_EMBEDDING, failure_exception_types=[TypeError, ValueError], sandboxed=False
)
class SceneEmbedding:
    def __init__(self) -> None:
        self._answers: dict[int, Answer] = {}
        self._errors: list[SceneError] = []

    @workflow.run
    async def run(self, sent: dict[str, Any]) -> Answer:
        """Run a ListRequest."""
        try:
            request, division = await _accept(sent)
            answer = await self._embed(request.call, division)
            size = len(request.call.texts) * (answer.dimensions or 0) * FLOAT_BYTES
            if request.with_vectors and size <= wire.MAX_PAGE_BYTES:
                page = await _read(VectorCursor(answer.parts))
                if page.calls_done == len(answer.parts):
                    return replace(answer, vectors=page.base64)
        except SceneError as error:
            embedding.add_cost(error, list(self._answers.values()))
            raise to_failure(error) from None
        return answer

    async def _embed(self, request: CallRequest, division: Division) -> Answer:
        if not request.texts:
            raise InvalidInput("texts: there are none.")
        # So that erasing the user ends the parts that have not begun.
        request = replace(request, asked_at=request.asked_at or _started_at())
        parts = enumerate(embedding.split(request, division.starts))
        # The first goes alone: a key's conflict, or a route that cannot do it, then costs no more.
        await self._work(iter([next(parts)]), division)
        await asyncio.gather(*(self._work(parts, division) for _ in range(PARTS_AT_ONCE)))
        if self._errors:
            first, *others = self._errors
            first.cost = sum((e.cost for e in others if e.cost), first.cost or Decimal(0))
            raise first
        return embedding.combine([answer for _, answer in sorted(self._answers.items())])

    async def _work(self, parts: Iterator[tuple[int, CallRequest]], division: Division) -> None:
        """After a failure, start no more. Those in flight finish, since they are paid for."""
        for number, part in parts:
            if self._errors:
                return
            waited = workflow.time() - _started_at()
            build = functools.partial(embedding.within, part, division.deadline_seconds, waited)
            try:
                self._answers[number] = await children.call_scene(build, place=f"Part {number + 1}")
            except SceneError as error:
                self._errors.append(error)
                if workflow.cancellation_reason() is not None:
                    raise asyncio.CancelledError from None


@workflow.defn(
    name=wire.SCENE_VECTORS, failure_exception_types=[TypeError, ValueError], sandboxed=False
)
class SceneVectors:
    """One page of vectors, for a client that cannot reach the ledger."""

    @workflow.run
    async def run(self, cursor: VectorCursor) -> VectorPage:
        try:
            return await _read(cursor)
        except SceneError as error:
            raise to_failure(error) from None


def _started_at() -> float:
    return workflow.info().workflow_start_time.timestamp()


async def _accept(sent: dict[str, Any]) -> tuple[ListRequest, Division]:
    """Read and divide the list. If it is refused, no call begins, so it is recorded as one."""
    try:
        return read_request(ListRequest, sent), await _divide(sent)
    except SceneError as error:
        call = sent["call"] if isinstance(sent.get("call"), dict) else {}
        await refusals.record(call_activities.started_call(call), error)
        raise


async def _divide(sent: dict[str, Any]) -> Division:
    async def divide_on(side_queue: str, time_to_take: timedelta) -> Division:
        return await workflow.execute_activity_method(
            EmbeddingActivities.divide,
            sent,
            task_queue=side_queue,
            summary="Ask a worker that has another project",
            schedule_to_start_timeout=time_to_take,
            start_to_close_timeout=_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=3),
        )

    with as_scene_errors():
        try:
            return await workflow.execute_local_activity_method(
                EmbeddingActivities.divide,
                sent,
                summary="Check the texts and divide them into parts",
                start_to_close_timeout=_TIMEOUT,
                retry_policy=RetryPolicy(maximum_attempts=3),
            )
        except exceptions.FailureError as refusal:
            if passing_on.is_passed_on(refusal) and (
                division := await passing_on.ask_others(refusal, divide_on)
            ):
                return division
            raise


async def _read(cursor: VectorCursor) -> VectorPage:
    with as_scene_errors():
        return await workflow.execute_local_activity_method(
            EmbeddingActivities.read,
            cursor,
            summary="Read vectors from the ledger",
            start_to_close_timeout=_TIMEOUT,
            schedule_to_close_timeout=_LONGEST_DATABASE_OUTAGE,
            retry_policy=_RETRY,
        )
