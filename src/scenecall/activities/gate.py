"""The small activities around a call's attempts. Each may run twice without harm."""

from temporalio import activity

from scenecall import wire
from scenecall.calls import closing
from scenecall.calls.admission import Admission
from scenecall.calls.context import WorkerContext
from scenecall.calls.request_kinds import paid_request_for
from scenecall.contract.failures import as_failures
from scenecall.ledger import attempts, budget
from scenecall.ledger.database import Transaction
from scenecall.wire import ClosedCall, FailedCall, RouteRequest


class GateActivities:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.GATE)
    async def gate(self, route_request: RouteRequest) -> None:
        """Raise if the request would be refused, before an activity task is spent on it."""
        with as_failures():
            context, worst_case = self._context, paid_request_for(route_request).worst_case
            context.require_ledger(route_request.plan)
            refusal = await context.database.write(
                lambda tx: Admission(tx, context, route_request, worst_case).check()
            )
            if refusal:
                raise refusal

    @activity.defn(name=wire.CLOSE)
    async def close(self, call: FailedCall) -> ClosedCall | int:
        """Close what a failed call left open, and return its cost.

        Histories of release 0.1.0 hold only the number of nanos.
        """
        with as_failures():
            self._context.require_ledger(call.plan)
            return await self._context.database.write(self._close, call)

    def _close(self, tx: Transaction, call: FailedCall) -> ClosedCall:
        cost = closing.close_call(tx, call.plan.call_id, call.error, call.message)
        estimated = any(row.cost_estimated for row in attempts.of_call(tx, call.plan.call_id))
        return ClosedCall(cost, self._context.project.config.currency, estimated)

    @activity.defn(name=wire.FLOW_SPEND)
    async def flow_spend(self, flow: str) -> int:
        """Return what a flow has spent so far, in nanos."""
        with as_failures():
            return (await self._context.database.read(budget.read, budget.flow(flow))).spent
