"""May this request be sent? Filing, breaker, slots and budget, decided in one transaction.

Temporal's retries of an attempt do not pass through the gate, so both ask here: the gate only
looks, and the attempt takes its hold and its row.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from scenecall.calls import outcomes
from scenecall.calls.budget_limits import Limit, limit_of
from scenecall.calls.context import WorkerContext
from scenecall.errors import Busy, CallCancelled, SceneError
from scenecall.helpers.logs import call_logger
from scenecall.ledger import attempts, breaker, budget, call_requests, events, slots
from scenecall.ledger.budget import Account, Balance, Room
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.routes import Route, split_route
from scenecall.providers.usage import Usage
from scenecall.wire import Answer, RouteRequest

SETTLE_GRACE_SECONDS = 15
"""How long past its timeout a row may stay open before it counts as lost."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AdmittedAttempt:
    """An attempt that may send its request."""

    attempt: int
    route: Route
    started_at: datetime
    hold_nanos: int
    admitted_at: float = field(default_factory=time.monotonic)


Decision = AdmittedAttempt | Answer | SceneError
"""An error is returned, not raised: raising would roll back the row that records a refusal."""


def decide(
    tx: Transaction,
    context: WorkerContext,
    route_request: RouteRequest,
    worst_case: Callable[[Route], Usage],
    *,
    reserve: bool,
) -> Decision:
    """Decide whether the request may be sent. With `reserve`, take its hold and its row too."""
    call = call_requests.lock(tx, route_request.plan.call_id)
    if answer := outcomes.recorded_answer(tx, call):
        return answer
    if call.error is not None:
        return CallCancelled(f"The call has already ended with {call.error}.")
    rows = attempts.of_call(tx, call.call_id)
    if failure := outcomes.final_failure(route_request, rows):
        return failure
    admission = _Admission(tx, context, route_request, call, rows)
    return admission.decide(worst_case, reserve)


class _Admission:
    def __init__(
        self,
        tx: Transaction,
        context: WorkerContext,
        route_request: RouteRequest,
        call: Row,
        rows: Sequence[Row],
    ) -> None:
        self._tx, self._context, self._route_request, self._call = tx, context, route_request, call
        self._config = context.project.config
        self._follows_a_request = any(row.sent for row in rows)
        provider, model = split_route(route_request.route)
        self._position = attempts.Position(
            attempt=len(rows) + 1,
            provider=provider,
            model=model,
            route_index=route_request.route_index,
            reask=route_request.reask,
            reason="retry" if outcomes.rows_of(route_request, rows) else route_request.reason,
            budget_day=self._config.budget.day(tx.now),
        )

    def decide(self, worst_case: Callable[[Route], Usage], reserve: bool) -> Decision:
        tx, plan, position = self._tx, self._route_request.plan, self._position
        route = self._context.route(self._route_request.route)
        if route is None:
            return self._refuse(Outcome.NOT_FILED, self._not_filed())

        circuit = (breaker.read_to_pass if reserve else breaker.read)(tx, position.provider)
        if not circuit.allows(tx.now):
            return self._refuse(Outcome.BREAKER_OPEN, f"its breaker is open: {circuit.reason}")

        if not self._has_slot(route, reserve):
            return Busy(f"{position.provider} has as many requests in flight as it is allowed.")

        seconds, most = plan.attempt_timeout_seconds, worst_case(route)
        hold = route.price.worst_case(most.input_tokens, most.output_tokens, tx.now, seconds)
        limits = []
        for account in budget.accounts_of(self._call, position.budget_day):
            if (limit := self._limit(account, hold, reserve)) is None:
                return Busy("The budget came near its cap during this admission.")
            limits.append(limit)
        rooms = [limit.balance.room(hold, limit.binding) for limit in limits]
        if Room.NONE in rooms:
            full = limits[rooms.index(Room.NONE)]
            message = full.refusal(hold, self._config.currency)
            budget.count_refusal(tx, full.account, full.binding or 0, message)
            return self._refuse(Outcome.BUDGET_REJECTED, message)
        if Room.HELD_BY_OTHERS in rooms:
            return Busy("What is left of the budget is held by calls in flight.")

        if reserve:
            expires = tx.now + timedelta(seconds=seconds + SETTLE_GRACE_SECONDS)
            for limit in limits:
                budget.hold(tx, limit.account, plan.call_id, hold, limit.cap)
            if plan.stream and self._follows_a_request:
                events.reset(tx, plan.call_id, position.attempt)
            attempts.admit(tx, self._call, position, hold, expires, route.filing_number)
            if circuit.state(tx.now) == "half-open":
                probe = attempts.probe_name(plan.call_id, position.attempt)
                breaker.lease_probe(tx, position.provider, probe, expires)
        return AdmittedAttempt(position.attempt, route, tx.now, hold)

    def _limit(self, account: Account, hold: int, reserve: bool) -> Limit | None:
        """Lock the account for a hold, and return its limit.

        Far from the cap, one stripe is locked. Return None if that turns out not to be enough.
        """
        tx, plan = self._tx, self._route_request.plan

        def limit(balance_of: Callable[[Transaction, Account], Balance]) -> Limit:
            return limit_of(account, balance_of(tx, account), self._config.budget, plan.critical)

        if not reserve:
            return limit(budget.read)
        if not (budget.is_striped(tx, account) and limit(budget.read).has_ample_room(hold)):
            return limit(budget.lock)
        budget.lock_stripe(tx, account, plan.call_id)
        # Taking the other stripes now, out of order, could deadlock.
        return latest if (latest := limit(budget.read)).has_ample_room(hold) else None

    def _has_slot(self, route: Route, reserve: bool) -> bool:
        tx, plan = self._tx, self._route_request.plan
        sizes = {None: route.settings.max_concurrent, route.model: route.options.max_concurrent}
        pools = [slots.Pool(size, route.provider, model) for model, size in sizes.items() if size]
        if pools and reserve:
            breaker.lock(tx, route.provider)  # So that two cannot count the same free slot.
        if free := all(slots.has_room(tx, pool, plan.critical) for pool in pools):
            if pools and plan.critical and reserve:
                slots.stop_waiting(tx, plan.call_id)
        elif plan.critical:
            until = tx.now + timedelta(seconds=plan.longest_pause_seconds + 2)
            slots.wait(tx, plan.call_id, route.provider, route.model, until)
        return free

    def _refuse(self, outcome: Outcome, message: str) -> SceneError:
        attempts.refuse(self._tx, self._call, self._position, outcome, message)
        slots.stop_waiting(self._tx, self._call.call_id)
        log = call_logger(logger, self._call.call_id)
        log.info("%s was not sent: %s", self._route_request.route, message)
        return outcomes.FINAL_OUTCOMES[outcome](message)

    def _not_filed(self) -> str:
        provider, model = self._position.provider, self._position.model
        settings = self._config.providers.get(provider)
        if settings is None or settings.filings is None or model in settings.filings:
            return "this worker's config no longer uses the route"
        return f"{model} is not in providers.{provider}.filed_models (算法备案)"
