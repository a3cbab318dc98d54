"""The activity that puts a refused call on record. It may run twice without harm."""

import asyncio

from temporalio import activity

from scenecall import wire
from scenecall.calls import local_plans, refusing
from scenecall.calls.context import WorkerContext
from scenecall.contract.failures import as_failures
from scenecall.wire import RecordedRefusal, RefusedCall


class RefusalActivity:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.RECORD_REFUSAL)
    async def record(self, call: RefusedCall) -> RecordedRefusal:
        context, info = self._context, activity.info()
        run = (str(info.workflow_id), str(info.workflow_run_id))
        refusal = await asyncio.to_thread(refusing.read, context.project, call, *run)
        with as_failures():
            if call.started.may_be_planned and (
                plan := await context.database.read(local_plans.find, call.started.call_id)
            ):
                return RecordedRefusal(plan.scene, plan.searchable, {}, kept_plan=plan)
            await context.database.write(refusing.record, refusal)
        labels = refusal.labels
        owners = context.searchable_owners(labels.root_flow, labels.tenant)
        return RecordedRefusal(labels.scene, context.searchable, owners)
