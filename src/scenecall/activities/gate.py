"""The small activities around a call's attempts. Each may run twice without harm."""

from temporalio import activity

from scenecall import wire
from scenecall.activities import admission, standing
from scenecall.activities.context import WorkerContext
from scenecall.errors import SceneError
from scenecall.failures import as_failures
from scenecall.ledger import attempts, budget, calls, slots
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.wire import Ending, Step


class Gate:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.GATE)
    async def gate(self, step: Step) -> None:
        """Raise if the step would be refused, before an activity task is spent on it."""
        context = self._context
        with as_failures():
            context.require_ledger(step.plan)
            decision = await context.database.write(admission.decide, context, step, reserve=False)
            if isinstance(decision, SceneError):
                raise decision

    @activity.defn(name=wire.CLOSE)
    async def close(self, ending: Ending) -> int:
        """Close what a failed call left open, free its key, and return its cost in nanos."""
        with as_failures():
            self._context.require_ledger(ending.plan)
            return await self._context.database.write(_close, ending)

    @activity.defn(name=wire.FLOW_SPEND)
    async def flow_spend(self, flow: str) -> int:
        with as_failures():
            return (await self._context.database.read(budget.read, budget.flow(flow))).spent


def _close(tx: Transaction, ending: Ending) -> int:
    call_id = ending.plan.call_id
    calls.lock(tx, call_id)
    calls.fail(tx, call_id, ending.error)
    slots.stop_waiting(tx, call_id)
    for attempt in attempts.pending(tx, call_id):
        message = f"the call ended with {ending.error} while the request was out"
        attempts.abandon(tx, call_id, attempt, Outcome.CANCELLED, message)
    return standing.cost_of(attempts.of_call(tx, call_id))
