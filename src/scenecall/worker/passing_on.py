"""When this worker lacks what a call needs, tell its workflow which other workers may have it."""

from typing import Any

from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.content import schemas
from scenecall.contract import versions
from scenecall.contract.failures import from_failure, to_failure
from scenecall.errors import InvalidInput, PromptRefused, Unavailable, UnknownScene, VolatilePrefix
from scenecall.wire import RouteRequest
from scenecall.worker.fleet import Fleet

_DEPENDS_ON_THE_PROJECT = (UnknownScene, InvalidInput, PromptRefused, VolatilePrefix)


class PassingOn(Interceptor):
    def __init__(self, context: WorkerContext, fleet: Fleet) -> None:
        self._context, self._fleet = context, fleet

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next, self._context, self._fleet)


class _Inbound(ActivityInboundInterceptor):
    def __init__(
        self, next: ActivityInboundInterceptor, context: WorkerContext, fleet: Fleet
    ) -> None:
        super().__init__(next)
        self._context, self._fleet = context, fleet

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        name = activity.info().activity_type
        if name in (wire.PLAN, wire.DIVIDE):
            return await self._plan(input)
        if name in (wire.GATE, wire.ATTEMPT):
            asked: RouteRequest = input.args[0]
            lacking = asked.may_pass_on and _what_is_lacking(self._context, asked)
            if lacking and (others := await self._fleet.other_side_queues()):
                if name == wire.GATE:
                    return None  # The worker that makes the attempt checks all of it again.
                raise to_failure(Unavailable(f"This worker lacks {lacking}."), side_queues=others)
        return await super().execute_activity(input)

    async def _plan(self, input: ExecuteActivityInput) -> Any:
        try:
            return await super().execute_activity(input)
        except Exception as failure:
            error = from_failure(failure)
            if not isinstance(error, _DEPENDS_ON_THE_PROJECT):
                raise
            raise to_failure(error, side_queues=await self._fleet.other_side_queues()) from None


def _what_is_lacking(context: WorkerContext, asked: RouteRequest) -> str | None:
    """Return what the planning worker had for this request and this one has not, or None."""
    plan = asked.plan
    if unknown := versions.unknown_options(plan):
        return f"the option '{unknown[0]}'"
    schema = None if plan.output_model == wire.EMBEDDING else plan.output_model
    if schema and schemas.registered_model(schema) is None:
        return f"the schema '{plan.output_model}'"
    if context.route(asked.route) is not None:
        return None
    # A route that this worker's scene lists is unfiled on purpose, and must be refused at once.
    scene = context.project.scenes.get(plan.scene)
    served = [*scene.versions, context.served.latest(scene)] if scene else []
    is_listed = any(asked.route in version.routes for version in served)
    return None if is_listed else f"the route {asked.route}"
