"""The activity that begins a call."""

import time
from dataclasses import replace

from temporalio import activity

from scenecall import wire
from scenecall.calls import local_plans
from scenecall.calls.context import WorkerContext
from scenecall.calls.planning import Planner
from scenecall.calls.plans import deadline_seconds
from scenecall.contract import requests, versions
from scenecall.contract.failures import as_failures, to_failure
from scenecall.errors import DeadlineExceeded, SceneError, Unavailable
from scenecall.ledger import keys
from scenecall.project.scene_config import DEFAULT_DEADLINE_SECONDS
from scenecall.project.scenes import Scene
from scenecall.wire import CallRequest, Plan, StartedCall

LAST_SHARE = 0.1
"""Of a deadline. A request that began this late would probably be cut short, and still be paid."""
LEAST_WAIT_SECONDS = 2
"""A shorter wait is no backlog, however short the deadline is."""


class _TooLate(SceneError):
    """Ends the call with Unavailable, which would otherwise be retried."""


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
            request = requests.validate_request(versions.read_request(CallRequest, call.request))
            call = replace(call, waited_seconds=waited)
            if call.may_be_planned and (kept := await self._kept_plan(call, request, started)):
                return kept
            scene = self._context.project.scene(request.scene)
            run = (str(info.workflow_id), str(info.workflow_run_id))
            planner = Planner(self._context, request, call, *run)
            try:
                await self._refuse_if_late(request, scene, waited)
                return await planner.plan(scene)
            except Unavailable as error:
                deadline = started + deadline_seconds(request, scene)
                raise _retried_until(deadline, error) from None
            except _TooLate as late:
                raise to_failure(Unavailable(str(late))) from None
            except SceneError:
                raise
            except Exception as bug:  # It would fail the same way for a day.
                activity.logger.exception("Planning call %s failed.", call.call_id)
                raise to_failure(Unavailable(f"The worker failed: {type(bug).__name__}.")) from None

    async def _kept_plan(
        self, call: StartedCall, request: CallRequest, started: float
    ) -> Plan | None:
        try:
            return await self._context.database.read(local_plans.find, call.call_id)
        except Unavailable as error:
            seconds = request.deadline_seconds or DEFAULT_DEADLINE_SECONDS
            if scene := self._context.project.scenes.get(request.scene):  # A kept plan needs none.
                seconds = deadline_seconds(request, scene)
            raise _retried_until(started + seconds, error) from None

    async def _refuse_if_late(self, request: CallRequest, scene: Scene, waited: float) -> None:
        """Raise if the call has spent nearly all of its deadline waiting for a worker."""
        deadline = deadline_seconds(request, scene)
        latest = deadline if scene.settings.critical else deadline * (1 - LAST_SHARE)
        if waited < max(latest, LEAST_WAIT_SECONDS) or activity.info().attempt > 1:
            return
        if request.key is not None:
            holder = await self._context.database.read(keys.holder, requests.key_hash(request))
            if holder is not None:
                return  # Its answer may be paid for.
        if waited >= deadline:
            raise DeadlineExceeded(f"The call's deadline of {deadline:g} s passed in the queue.")
        raise _TooLate(
            f"The call waited {waited:.0f} s of its {deadline:g} s for a worker, and was not "
            "begun. Nothing was spent. Try later, or add workers."
        )


def _retried_until(deadline: float, error: Unavailable) -> Exception:
    """The workflow cannot bound the plan's retries: only the plan will tell it the deadline."""
    return to_failure(error, retry=time.monotonic() < deadline)
