"""One call of a scene: each route in turn, with re-asks, until there is an answer."""

import asyncio
import itertools

from temporalio import workflow

from scenecall import wire
from scenecall.contract.failures import to_failure
from scenecall.errors import (
    Busy,
    CallCancelled,
    DeadlineExceeded,
    InvalidOutput,
    RouteFailed,
    RouteLeftOut,
    RoutesExhausted,
    SceneError,
)
from scenecall.wire import Answer, Plan, RouteRequest
from scenecall.workflows import call_activities, display


@workflow.defn(
    name=wire.SCENE_CALL,
    # A converter raises one of these for an argument that it cannot read. Temporal would
    # otherwise retry the workflow's first task for ever.
    failure_exception_types=[TypeError, ValueError],
    # The plugin passes this package through the sandbox, which would then only cost time.
    sandboxed=False,
)
class SceneCall:
    @workflow.run
    async def run(self, request: wire.SentCall) -> Answer:
        plan = None
        try:
            plan = await call_activities.plan(request)
            display.begun(plan)
            answer = plan.earlier_answer or await _answer(plan)
        except asyncio.CancelledError:
            await call_activities.close(request, plan, CallCancelled())
            raise
        except SceneError as error:
            await call_activities.close(request, plan, error)
            raise to_failure(error) from None
        display.answered(plan, answer)
        return answer


async def _answer(plan: Plan) -> Answer:
    try:
        return await _try_routes(plan)
    except DeadlineExceeded:
        if answer := await call_activities.recorded_answer(plan):
            return answer
        raise


async def _try_routes(plan: Plan) -> Answer:
    causes: dict[str, SceneError] = {}
    for index, route in enumerate(plan.routes):
        for reask in range(plan.reasks + 1):
            try:
                return await _send_when_admitted(RouteRequest(plan, index, reask))
            except RouteFailed as cause:
                causes[route] = cause
                if not isinstance(cause, InvalidOutput):
                    break
    left_out = {route: RouteLeftOut(why) for route, why in plan.routes_left_out.items()}
    raise RoutesExhausted.of(causes | left_out)


async def _send_when_admitted(route_request: RouteRequest) -> Answer:
    plan, waits, schedulings = route_request.plan, 0, itertools.count()
    while True:
        is_first = route_request.reason == "first" and not waits
        try:
            if not (is_first and plan.cleared):
                await call_activities.gate(route_request, has_waited=waits > 0)
            answer = None
            if is_first and plan.first_try_is_local:  # No older plan says so, so it needs no patch.
                answer = await call_activities.attempt_locally(route_request, schedulings)
            return answer or await call_activities.attempt(route_request, schedulings)
        except Busy:
            await call_activities.wait_for_room(plan, waits)
            waits += 1
