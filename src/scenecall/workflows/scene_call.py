"""One call of a scene: each route in turn, with re-asks, until there is an answer."""

import asyncio

from temporalio import workflow

from scenecall import wire
from scenecall.errors import (
    CallCancelled,
    InvalidOutput,
    RouteFailed,
    RoutesExhausted,
    SceneError,
)
from scenecall.failures import Busy, to_failure
from scenecall.wire import Answer, CallRequest, Plan, Step
from scenecall.workflows import display, steps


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
    async def run(self, request: CallRequest) -> Answer:
        plan = None
        try:
            plan = await steps.plan(request)
            display.begun(plan)
            answer = plan.earlier_answer or await _try_routes(plan)
        except asyncio.CancelledError:
            await steps.close(plan, CallCancelled())
            raise
        except SceneError as error:
            await steps.close(plan, error)
            raise to_failure(error) from None
        display.answered(plan, answer)
        return answer


async def _try_routes(plan: Plan) -> Answer:
    causes: dict[str, SceneError] = {}
    for index, route in enumerate(plan.routes):
        for reask in range(plan.reasks + 1):
            try:
                return await _ask(Step(plan, index, reask))
            except RouteFailed as cause:
                causes[route] = cause
                if not isinstance(cause, InvalidOutput):
                    break
    raise RoutesExhausted.of(causes)


async def _ask(step: Step) -> Answer:
    waits = 0
    while True:
        try:
            if waits or not (step.reason == "first" and step.plan.cleared):
                await steps.gate(step, has_waited=waits > 0)
            return await steps.attempt(step)
        except Busy:
            await steps.wait_for_room(step.plan, waits)
            waits += 1
