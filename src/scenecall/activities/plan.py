"""The activity that begins a call."""

import time
from dataclasses import replace

from temporalio import activity

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.calls.planning import Planner, deadline_seconds
from scenecall.contract import requests
from scenecall.contract.failures import as_failures, to_failure
from scenecall.errors import SceneError, Unavailable
from scenecall.wire import Plan, StartedCall


class PlanActivity:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.PLAN)
    async def plan(self, call: StartedCall) -> Plan:
        """Check the request, store its messages, and return the settings that it runs under."""
        info = activity.info()
        with as_failures():
            # This covers the activity's own queueing and retries.
            waited = call.waited_seconds + (info.started_time - info.scheduled_time).total_seconds()
            started = time.monotonic() - waited
            request = requests.validate_request(call.request)
            call = replace(call, request=request, waited_seconds=waited)
            scene = self._context.project.scene(call.request.scene)
            planner = Planner(self._context, call, str(info.workflow_id), str(info.workflow_run_id))
            try:
                return await planner.plan(scene)
            except Unavailable as error:
                # The workflow cannot bound these retries: only the plan will tell it the deadline.
                in_time = time.monotonic() < started + deadline_seconds(call.request, scene)
                raise to_failure(error, retry=in_time) from None
            except SceneError:
                raise
            except Exception as bug:  # It would fail the same way for a day.
                activity.logger.exception("Planning call %s failed.", call.call_id)
                raise to_failure(Unavailable(f"The worker failed: {type(bug).__name__}.")) from None
