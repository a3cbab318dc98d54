"""The scene call's activities and timers, with their policies, raising scenecall's own errors."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from temporalio import exceptions, workflow
from temporalio.common import Priority, RetryPolicy

from scenecall import wire
from scenecall.activities.attempt import AttemptActivity
from scenecall.activities.gate import GateActivities
from scenecall.activities.plan import PlanActivity
from scenecall.activities.recorded_answer import RecordedAnswerActivity
from scenecall.contract.failures import as_scene_errors, retry_delay_of, side_queues_in
from scenecall.contract.priority import URGENT
from scenecall.errors import DeadlineExceeded, SceneError
from scenecall.helpers.money import from_nanos
from scenecall.wire import Answer, ClosedCall, FailedCall, Plan, RouteRequest, StartedCall
from scenecall.workflows import display, passing_on, refusals, retries

HEARTBEAT_TIMEOUT = timedelta(seconds=15)
"""How long a dead worker's request goes unnoticed. Shorter risks paying twice for a slow one."""

# Bounded by the call's deadline, not by a count: an outage of our own must not use up a route's
# tries. The attempt counts those from the ledger, and fails for good when they are spent.
_UNTIL_DEADLINE = RetryPolicy(
    initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=5)
)
_ONCE = RetryPolicy(maximum_attempts=1)
_SHORTEST_TIMER = timedelta(seconds=0.05)
_RUNS_PER_SCHEDULING = 10_000
"""More than one scheduling has. A history fills before the multiples outgrow 32 bits."""
_EVENTS_AT_FIRST_TASK = 3
_LOCAL_TIMEOUT = timedelta(seconds=30)
# The activity stops at the scene's deadline, which it alone knows so far.
_PLANNING_TIMEOUT = timedelta(seconds=wire.MAX_DEADLINE_SECONDS)
_CLOSE_TIMEOUT = timedelta(seconds=5)
_LOOK_TIMEOUT = timedelta(seconds=2)
_UNANSWERED = "with no answer"
_WAITING_FOR_ROOM = "while other calls held the budget or the provider's slots"


async def plan(request: wire.SentCall) -> Plan:
    """Render the prompt, check its limits, and return the call's plan."""
    with as_scene_errors():
        try:
            return await workflow.execute_local_activity_method(
                PlanActivity.plan,
                started_call(request),
                summary="Render the prompt and check its limits",
                start_to_close_timeout=_LOCAL_TIMEOUT,
                schedule_to_close_timeout=_PLANNING_TIMEOUT,
                retry_policy=_UNTIL_DEADLINE,
            )
        except exceptions.FailureError as refusal:
            plan_on = functools.partial(_plan_on, request)
            if passing_on.is_passed_on(refusal) and (
                planned := await passing_on.ask_others(refusal, plan_on)
            ):
                return planned
            raise


async def _plan_on(request: wire.SentCall, side_queue: str, time_to_take: timedelta) -> Plan:
    return await workflow.execute_activity_method(
        PlanActivity.plan,
        started_call(request),
        task_queue=side_queue,
        summary="Ask a worker that has another project",
        schedule_to_start_timeout=time_to_take,
        start_to_close_timeout=_LOCAL_TIMEOUT,
        schedule_to_close_timeout=_PLANNING_TIMEOUT,
        retry_policy=_UNTIL_DEADLINE,
    )


def started_call(request: wire.SentCall) -> StartedCall:
    info = workflow.info()
    return StartedCall(
        request,
        _call_id(),
        started_at=info.workflow_start_time.timestamp(),
        parent_flow=info.parent.workflow_id if info.parent else None,
        root_flow=info.root.workflow_id if info.root else None,
        waited_seconds=(workflow.now() - info.workflow_start_time).total_seconds(),
        may_be_planned=info.get_current_history_length() > _EVENTS_AT_FIRST_TASK,
    )


async def gate(route_request: RouteRequest, has_waited: bool) -> None:
    """Check the route's filing, breaker and budget. Raise if the request cannot be sent."""
    how = _WAITING_FOR_ROOM if has_waited else _UNANSWERED
    left = _time_left(route_request.plan, how)
    with _scene_errors(route_request.plan, how):
        await workflow.execute_local_activity_method(
            GateActivities.gate,
            replace(route_request, may_pass_on=True),
            summary=display.gate_label(route_request),
            start_to_close_timeout=min(left, _LOCAL_TIMEOUT),
            schedule_to_close_timeout=left,
            retry_policy=retries.for_about(left),
        )


async def attempt(route_request: RouteRequest, schedulings: Iterator[int]) -> Answer:
    """Send the request on its route, with retries, and return the answer.

    `schedulings` counts from 0, over every time that this request is scheduled.
    """
    attempt_on = functools.partial(
        _attempt_on, replace(route_request, may_pass_on=True), schedulings
    )
    with _scene_errors(route_request.plan):
        try:
            return await attempt_on()
        except exceptions.ActivityError as refusal:
            if not passing_on.is_passed_on(refusal):
                raise
            answer = await passing_on.ask_others(refusal, attempt_on)
            # If no worker has what it needs, any of them can record the refusal.
            return answer or await _attempt_on(route_request, schedulings)


async def attempt_locally(route_request: RouteRequest, schedulings: Iterator[int]) -> Answer | None:
    """Make one try as a local activity. Return None if an activity is to go on from there."""
    plan, earlier_runs = route_request.plan, next(schedulings) * _RUNS_PER_SCHEDULING
    with _scene_errors(plan):
        try:
            return await workflow.execute_local_activity_method(
                AttemptActivity.attempt,
                replace(route_request, earlier_runs=earlier_runs, may_pass_on=True),
                summary=display.attempt_label(route_request),
                schedule_to_close_timeout=_time_left(plan),
                retry_policy=_ONCE,
            )
        except exceptions.FailureError as failure:
            if side_queues_in(failure):
                return None  # This worker lacks something, and an activity can be passed on.
            if (delay := retry_delay_of(failure)) is None:
                raise
    if delay >= _SHORTEST_TIMER:
        await workflow.sleep(min(delay, _time_left(plan)), summary="Wait before the next try")
    return None


async def _attempt_on(
    route_request: RouteRequest,
    schedulings: Iterator[int],
    side_queue: str | None = None,
    time_to_take: timedelta | None = None,
) -> Answer:
    return await workflow.execute_activity_method(
        AttemptActivity.attempt,
        replace(route_request, earlier_runs=next(schedulings) * _RUNS_PER_SCHEDULING),
        task_queue=side_queue,
        summary=display.attempt_label(route_request),
        schedule_to_start_timeout=time_to_take,
        schedule_to_close_timeout=_time_left(route_request.plan),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        priority=URGENT if route_request.plan.critical else Priority.default,
        retry_policy=_UNTIL_DEADLINE,
    )


async def wait_for_room(plan: Plan, waits: int) -> None:
    """Sleep before asking again for budget or a slot. Raise if the deadline would pass."""
    pause = min(0.2 * 1.5 ** min(waits, 30), plan.longest_pause_seconds)
    seconds = pause * workflow.random().uniform(0.5, 1)
    if timedelta(seconds=seconds) >= _time_left(plan):
        raise _deadline_exceeded(plan, _WAITING_FOR_ROOM)
    await workflow.sleep(seconds, summary="Wait for other calls to free budget or a slot")


async def recorded_answer(plan: Plan) -> Answer | None:
    """Return the answer in the ledger, if its worker stopped before it could hand that over."""
    if workflow.patched("recorded-answer"):
        with contextlib.suppress(SceneError), as_scene_errors():
            return await workflow.execute_local_activity_method(
                RecordedAnswerActivity.find,
                plan.call_id,
                summary="Look in the ledger for an answer",
                schedule_to_close_timeout=_LOOK_TIMEOUT,
                retry_policy=retries.for_about(_LOOK_TIMEOUT),
            )
    return None


async def close(request: wire.SentCall, plan: Plan | None, error: SceneError) -> None:
    """Record in the ledger that the call has failed, and set the error's call id and cost."""
    plan = plan or await refusals.record(started_call(request), error)
    if plan is None:
        return
    error.call_id, error.prompt_id = _call_id(), plan.prompt_id
    display.failed(plan, error)
    with contextlib.suppress(exceptions.FailureError):  # The sweep will close its rows instead.
        closed = await workflow.execute_local_activity_method(
            GateActivities.close,
            FailedCall(plan, type(error).__name__, str(error)),
            summary="Close the call in the ledger",
            schedule_to_close_timeout=_CLOSE_TIMEOUT,
            retry_policy=retries.for_about(_CLOSE_TIMEOUT),
        )
        closed = ClosedCall(closed) if isinstance(closed, int) else closed
        error.cost, error.cost_estimated = from_nanos(closed.cost_nanos), closed.cost_estimated
        display.closed(plan, error, closed)


def _call_id() -> str:
    return wire.call_id_of(workflow.info().workflow_id, workflow.info().first_execution_run_id)


def _time_left(plan: Plan, how: str = _UNANSWERED) -> timedelta:
    deadline = workflow.info().workflow_start_time + timedelta(seconds=plan.deadline_seconds)
    left = deadline - workflow.now()
    if left < timedelta(milliseconds=1):
        raise _deadline_exceeded(plan, how)
    return left


def _deadline_exceeded(plan: Plan, how: str) -> DeadlineExceeded:
    return DeadlineExceeded(f"The call's deadline of {plan.deadline_seconds:g} s passed {how}.")


def _scene_errors(plan: Plan, how: str = _UNANSWERED) -> contextlib.AbstractContextManager[None]:
    return as_scene_errors(when_out_of_time=_deadline_exceeded(plan, how))
