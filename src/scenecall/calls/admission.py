"""Decide in one transaction whether a request may be sent: filing, breakers, limits and budget.

The gate only checks for a refusal. An attempt is admitted, refused, or told to wait in a line.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial

from scenecall.calls import budget_limits, outcomes, route_health, route_limits
from scenecall.calls.budget_limits import CallBudgets, Limit
from scenecall.calls.context import WorkerContext
from scenecall.calls.decisions import AdmittedAttempt, Decision, Wait, crowded_out, waiter_of
from scenecall.calls.patience import Patience
from scenecall.calls.route_health import RouteHealth
from scenecall.calls.sharing import Sharing, Verdicts
from scenecall.errors import CallCancelled, DeadlineExceeded, ProviderError, SceneError, Unavailable
from scenecall.helpers.logs import call_logger
from scenecall.ledger import (
    attempts,
    breaker,
    budget,
    call_requests,
    cap_refusals,
    events,
    keys,
    queue,
    throttle,
    traffic,
)
from scenecall.ledger.breaker import Breaker, Health
from scenecall.ledger.budget import Room
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.routes import Route, split_route
from scenecall.providers.usage import Usage
from scenecall.wire import Answer, RouteRequest

SETTLE_GRACE_SECONDS = 15
"""How long past its timeout a row may stay open before it counts as lost."""

logger = logging.getLogger(__name__)

WorstCase = Callable[[Route], Usage]


class Admission:
    def __init__(
        self,
        tx: Transaction,
        context: WorkerContext,
        route_request: RouteRequest,
        worst_case: WorstCase,
        verdicts: Verdicts | None = None,
        new_call: Row | None = None,
    ) -> None:
        """`new_call` is the call's row, if this transaction has just inserted it."""
        self._tx, self._context, self._worst_case = tx, context, worst_case
        self._route_request, self._plan = route_request, route_request.plan
        self._config = context.project.config
        self._call = new_call or call_requests.lock(tx, self._plan.call_id)
        self._rows = [] if new_call else attempts.of_call(tx, self._plan.call_id)
        self._own_rows = outcomes.rows_of(route_request, self._rows)
        self._patience = Patience(tx, context, route_request, self._call, self._rows)
        self._sharing = Sharing(tx, context, self._plan, self._call, verdicts)
        provider, model = split_route(route_request.route)
        self._position = attempts.Position(
            attempt=len(self._rows) + 1,
            provider=provider,
            model=model,
            route_index=route_request.route_index,
            reask=route_request.reask,
            reason="retry" if self._own_rows else route_request.reason,
            budget_day=self._config.budget.day(tx.now),
        )

    def check(self) -> SceneError | None:
        """Return the error that would refuse the request. Take no hold, and join no line."""
        route = self._route_or_ending()
        if not isinstance(route, Route):
            return route if isinstance(route, SceneError) else None
        if self._sharing.may_be_free():
            return None
        health = RouteHealth.read(self._tx, route, self._patience.caller)
        if isinstance(obstacle := self._breaker_obstacle(health), SceneError):
            return obstacle
        hold = self._hold_nanos(route)
        return self._budget_refusal(self._read_budgets(), hold)

    def admit(self, activity_attempt: int = 1, waiting_in: str | None = None) -> Decision:
        """Take the request's hold and write its row, or say why not.

        `waiting_in` is the line that this run of the activity has already joined.
        """
        decision = self._decide(activity_attempt, has_queued=waiting_in is not None)
        if isinstance(decision, Wait) and not decision.is_for_answer:
            if decision.line != waiting_in:
                queue.join(self._tx, waiter_of(self._route_request), decision.line, decision.need)
        elif (waiting_in or activity_attempt > 1) and not isinstance(decision, Unavailable):
            queue.leave(self._tx, self._plan.call_id)
        return decision

    def _decide(self, activity_attempt: int, has_queued: bool) -> Decision:
        tx, caller = self._tx, self._patience.caller
        route = self._route_or_ending()
        if not isinstance(route, Route):
            return route
        if rival := self._rival_attempt(activity_attempt):
            return rival
        if shared := self._sharing.answer_or_wait():
            return shared

        health, learned = RouteHealth.read(tx, route, caller), throttle.read(tx, route.name)
        most = self._worst_case(route)
        tokens = most.input_tokens + most.output_tokens
        limits = list(
            route_limits.limits_of(route, learned.limit(tx.now) if learned else None, tokens)
        )
        if limits or health.is_troubled:
            # So that two requests cannot take the same slot, or both become the probe.
            breaker.lock_provider(tx, route.provider)
            health = RouteHealth.read(tx, route, caller)
        if obstacle := self._breaker_obstacle(health):
            return obstacle

        ahead = queue.needs_ahead(tx, waiter_of(self._route_request))
        tests_limit = False
        for limit in limits:
            used = limit.count_used(tx, limit.target)
            if not limit.has_room(used, ahead[limit.line]):
                return self._limit_obstacle(limit, learned)
            tests_limit |= limit.learned and learned is not None and used + 1 > learned.size

        # Past a limit's capacity, the front of the line is always near its deadline.
        if has_queued and self._is_too_late_for(route):
            return crowded_out(self._plan)

        hold = self._hold_nanos(route)
        budgets = self._lock_budgets(hold, ahead)
        if not isinstance(budgets, list):
            return budgets
        if overtaken := self._sharing.become_buyer():
            return overtaken
        return self._reserve(health, budgets, hold, tokens, tests_limit, activity_attempt)

    def _route_or_ending(self) -> Route | Answer | SceneError:
        call = self._call
        if answer := outcomes.recorded_answer(self._tx, call):
            return answer
        if earlier := keys.answered_before(self._tx, call):
            # It will have no answer of its own, so the key's next call must not wait for one.
            call_requests.fail(self._tx, call.call_id, CallCancelled.__name__)
            if answer := outcomes.recorded_answer(self._tx, earlier):
                return answer
        # A gate may run again after its call was closed, and must then give the same error.
        if call.error != CallCancelled.__name__ and (failure := self._patience.failure()):
            return failure
        if call.error is not None:
            return CallCancelled(f"The call has already ended with {call.error}.")
        if self._tx.now >= call.deadline_at:
            seconds = self._plan.deadline_seconds
            return DeadlineExceeded(f"The call's deadline of {seconds:g} s passed with no answer.")
        route = self._context.route(self._route_request.route)
        return route or self._refuse(Outcome.NOT_FILED, self._why_not_filed())

    def _rival_attempt(self, activity_attempt: int) -> Wait | SceneError | None:
        """Keep a worker that wakes from a pause from buying beside its replacement."""
        position = (self._position.route_index, self._position.reask)
        if any((row.route_index, row.reask) > position for row in self._rows):
            return ProviderError("the call has moved on from this request")
        if any((row.activity_attempt or 0) > activity_attempt for row in self._own_rows):
            return Unavailable("Another worker has taken this request over.")
        if any(
            r.outcome == Outcome.PENDING and r.expires_at > self._tx.now for r in self._own_rows
        ):
            return Wait(f"call:{self._plan.call_id}")
        return None

    def _breaker_obstacle(self, health: RouteHealth) -> Wait | SceneError | None:
        if (blocker := health.blocker(self._patience.failed_keys)) is None:
            return None
        if (seconds := self._patience.seconds_to_wait_for(blocker)) is None:
            return self._refuse(Outcome.BREAKER_OPEN, f"its breaker is open: {blocker.reason}")
        return Wait(f"breaker:{health.route.name}", 0, seconds, self._patience.tries)

    def _limit_obstacle(
        self, limit: route_limits.RouteLimit, learned: throttle.Throttle | None
    ) -> Wait | SceneError:
        if not limit.learned or learned is None:
            return Wait(limit.line, limit.need)
        if self._patience.gives_up_on(learned):
            return self._refuse(Outcome.THROTTLED, "it answers every request with HTTP 429")
        seconds = self._patience.seconds_to_queue_for()
        if seconds is not None and seconds <= 0:
            return self._refuse(Outcome.THROTTLED, "it is rate limited, and its queue is too long")
        return Wait(limit.line, limit.need, seconds)

    def _hold_nanos(self, route: Route) -> int:
        most, seconds = self._worst_case(route), self._plan.attempt_timeout_seconds
        return route.price.worst_case(most.input_tokens, most.output_tokens, self._tx.now, seconds)

    def _hold_basis(self, route: Route) -> dict[str, int | str]:
        most, seconds = self._worst_case(route), self._plan.attempt_timeout_seconds
        tokens = (most.input_tokens, most.output_tokens)
        rates, usage = route.price.dearest_bill(*tokens, self._tx.now, seconds)
        return rates.columns(usage)

    def _budgets(self) -> CallBudgets:
        return CallBudgets(self._tx, self._config.budget, self._call, self._position.budget_day)

    def _read_budgets(self) -> list[Limit]:
        budgets = self._budgets()
        return [budgets.read(account) for account in budgets.accounts()]

    def _lock_budgets(self, hold: int, ahead: Counter[str]) -> list[Limit] | Wait | SceneError:
        """Lock the call's budgets, and return them if all have room for the hold."""
        budgets, limits = self._budgets(), []
        for account in budgets.accounts():
            limit = budgets.lock(account, hold)
            if limit is None:
                return Wait(budget_limits.line_of(account), hold, ask_again_seconds=0)
            limits.append(limit)
        if refusal := self._budget_refusal(limits, hold):
            return refusal
        for limit in limits:
            line = budget_limits.line_of(limit.account)
            if limit.balance.room(ahead[line] + hold, limit.binding) is not Room.ENOUGH:
                return Wait(line, hold)
        return limits

    def _budget_refusal(self, limits: Sequence[Limit], hold: int) -> SceneError | None:
        full = [limit for limit in limits if limit.balance.room(hold, limit.binding) is Room.NONE]
        if not full:
            return None
        # Name the cap that resets last, since trying again before then is no use.
        limit = max(full, key=lambda limit: limit.account.resets_on or date.max)
        message = limit.refusal(hold, self._config.currency, self._config.budget)
        cap, day = limit.binding or 0, self._position.budget_day
        budget.count_refusal(self._tx, limit.account, cap, message)
        cap_refusals.add(self._tx, limit.account, day, limit.setting, cap, hold)
        return self._refuse(Outcome.BUDGET_REJECTED, message)

    def _reserve(
        self,
        health: RouteHealth,
        budgets: Sequence[Limit],
        hold: int,
        tokens: int,
        tests_limit: bool,
        activity_attempt: int,
    ) -> AdmittedAttempt:
        tx, plan, route, number = self._tx, self._plan, health.route, self._position.attempt
        key = self._context.take_key(route, health.usable_keys(self._patience.failed_keys))
        probed = health.to_probe(key)
        timeout = self._timeout_seconds(route, probed)
        expires_at = tx.now + timedelta(seconds=timeout + SETTLE_GRACE_SECONDS)
        for limit in budgets:
            if limit.account.has_counter:
                budget.hold(tx, limit.account, plan.call_id, hold, limit.cap)
        if plan.stream and any(row.sent for row in self._rows):
            events.reset(tx, plan.call_id, number)
        columns = {
            "hold_nanos": hold,
            "hold_tokens": tokens,
            "hold_basis": self._hold_basis(route),
            "in_user_counter": any(limit.account.level == "user" for limit in budgets) or None,
            "expires_at": expires_at,
            "filing_number": route.filing_number,
            "api_key_name": key,
            "probe": bool(probed) or tests_limit,
            "activity_attempt": activity_attempt,
        }
        attempts.admit(tx, self._call, self._position, columns)
        as_probe = partial(
            Breaker.probed_by,
            attempt=attempts.probe_name(plan.call_id, number),
            now=tx.now,
            expires_at=expires_at,
            rule=route_health.fixed_rule(route),
            caller=self._patience.caller,
        )
        for name in probed:
            breaker.change(tx, route.provider, name, as_probe)
        lines = [budget_limits.line_of(limit.account) for limit in budgets]
        return AdmittedAttempt(
            attempt=number,
            route=route,
            key=key,
            caller=self._patience.caller,
            started_at=tx.now,
            hold_nanos=hold,
            timeout_seconds=timeout,
            is_probe=bool(probed),
            lines_freed=[*route_limits.lines_freed_by(route), *lines],
        )

    def _timeout_seconds(self, route: Route, probed: dict[str, Breaker]) -> float:
        """Return the request's timeout. A probe of a silent route leaves time for a failover."""
        timeout = self._plan.attempt_timeout_seconds
        if any(b.cause == Health.SILENCE for b in probed.values()) and self._patience.has_backup:
            return min(timeout, max(self._seconds_left / 2, self._seconds_to_answer(route)))
        return timeout

    @property
    def _seconds_left(self) -> float:
        return float((self._call.deadline_at - self._tx.now).total_seconds())

    def _is_too_late_for(self, route: Route) -> bool:
        """Return whether a request would probably be cut by the deadline, and still be paid for."""
        left = self._seconds_left
        return left < self._plan.attempt_timeout_seconds and left < self._seconds_to_answer(route)

    def _seconds_to_answer(self, route: Route) -> float:
        target = traffic.Target(route.provider, route.model)
        return traffic.seconds_to_answer(self._tx, target, self._plan.scene)

    def _refuse(self, outcome: Outcome, message: str) -> SceneError:
        attempts.refuse(self._tx, self._call, self._position, outcome, message)
        log = call_logger(logger, self._call.call_id)
        log.info("%s was not sent: %s", self._route_request.route, message)
        return outcomes.FINAL_OUTCOMES[outcome](message)

    def _why_not_filed(self) -> str:
        provider, model = self._position.provider, self._position.model
        settings = self._config.providers.get(provider)
        if settings is None or settings.filings is None or model in settings.filings:
            return "this worker's config no longer uses the route"
        return f"{model} is not in providers.{provider}.filed_models (算法备案)"
