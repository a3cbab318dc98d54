"""Decide how long a call bears with a route that is in trouble.

With another usable route, a call soon moves on. With none, it waits for as long as its patience.
"""

import functools
import random
from collections.abc import Sequence
from datetime import datetime, timedelta

from scenecall.calls import outcomes
from scenecall.calls.context import WorkerContext
from scenecall.calls.route_health import RouteHealth
from scenecall.errors import AttemptLimitReached, ProviderError, SceneError
from scenecall.helpers.text import canonical_json, digest
from scenecall.ledger import throttle, traffic
from scenecall.ledger.breaker import Breaker, Health
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.throttle import Throttle
from scenecall.ledger.traffic import Target
from scenecall.project.scene_config import DEFAULT_PATIENCE_SECONDS
from scenecall.providers.faults import ACCOUNT, RETRIED, Fault
from scenecall.providers.routes import Route
from scenecall.wire import RouteRequest

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 10
"""Also the longest Retry-After that is waited out when there is another route to try."""
REFUSALS_BEFORE_FAILOVER_SECONDS = 2
MAX_OWN_REFUSALS = 10
"""A request that gets this many 429s within the route's limit is their cause."""
CLOSING_SECONDS = 1
"""A call gives a route up this long before its deadline, so that it can still say why."""


class Patience:
    """One call on one route, within one transaction."""

    def __init__(
        self,
        tx: Transaction,
        context: WorkerContext,
        route_request: RouteRequest,
        call: Row,
        rows: Sequence[Row],
    ) -> None:
        self._tx, self._context, self._call, self._rows = tx, context, call, rows
        self._route_request, self._plan = route_request, route_request.plan
        self._own = outcomes.rows_of(route_request, rows)
        self._faults = [row for row in self._own if row.error_class in RETRIED]
        self._refusals = [row for row in self._own if row.error_class == Fault.RATE_LIMITED]
        self.caller = digest(canonical_json([call.scene, call.tenant]))[:16]
        self.failed_keys = {r.api_key_name for r in self._own if r.error_class in ACCOUNT}

    @property
    def tries(self) -> int:
        return len(self._faults)

    @functools.cached_property
    def has_backup(self) -> bool:
        """Whether a later route would take the request now."""
        later = self._plan.routes[self._route_request.route_index + 1 :]
        return any(map(self._is_usable, filter(None, map(self._context.route, later))))

    def failure(self) -> SceneError | None:
        """Return why this request may not be sent again, or None if it may."""
        if error := outcomes.final_error(self._route_request, self._own):
            return error
        route = self._context.route(self._route_request.route)
        if self.failed_keys and route and self.failed_keys >= set(route.settings.key_pool):
            last = next(row for row in reversed(self._own) if row.error_class in ACCOUNT)
            return ProviderError(last.error_message)
        at_limit = sum(map(self._is_counted, self._rows)) >= self._plan.max_attempts
        out_of_tries = self.tries >= self._plan.attempts_per_route and not self._tries_on(route)
        if self._faults and (out_of_tries or at_limit):
            tries = "1 try" if self.tries == 1 else f"{self.tries} tries"
            return ProviderError(f"{self._faults[-1].error_message}, after {tries}")
        if self._refusals and (at_limit or self._causes_its_refusals()):
            return ProviderError(self._refusals[-1].error_message)
        if at_limit:
            last = next(row for row in reversed(self._rows) if row.sent)
            return AttemptLimitReached(
                f"the call has used its max_attempts of {self._plan.max_attempts}; "
                f"the last ended as {last.outcome}: {last.error_message}"
            )
        return None

    def retry_delay(self, retry_after_seconds: float | None) -> float | SceneError:
        """Return the seconds to wait before the next attempt, or why there is to be none."""
        if failure := self.failure():
            return failure
        last, asked = self._own[-1], retry_after_seconds or 0
        route = self._context.route(self._route_request.route)
        if last.error_class in ACCOUNT or route is None:
            return 0
        if last.error_class == Fault.RATE_LIMITED:
            if (learned := throttle.read(self._tx, route.name)) and self.gives_up_on(learned):
                return ProviderError(last.error_message)
            if last.api_key_name and last.api_key_name not in self._health(route).usable_keys():
                return 0  # Another key can take it.
        elif self._health(route).blocker() and (self.has_backup or not asked):
            return 0  # It fails over, or it waits for the breaker.
        too_long = asked > MAX_BACKOFF_SECONDS and self.has_backup
        if too_long or (asked and asked >= self._seconds_until(self._call.deadline_at)):
            return ProviderError(f"{last.error_message}; it asked us to wait {asked:g} s")
        return max(asked, self._backoff(last))

    def seconds_to_wait_for(self, blocker: Breaker) -> float | None:
        """Return how much longer to wait for a breaker, or None to give the route up."""
        patience = self._plan.patience_seconds
        # A new key or another model needs a restart, so no long wait helps.
        if blocker.cause in (Health.BAD_KEY, Health.NO_MODEL):
            patience = min(patience, DEFAULT_PATIENCE_SECONDS)
        since = max(self._call.created_at, blocker.opened_at or self._call.created_at)
        left = self._seconds_left(since, patience)
        next_probe = self._seconds_until(blocker.open_until or self._tx.now)
        return None if max(0, next_probe) >= left or self.has_backup else left

    def gives_up_on(self, learned: Throttle) -> bool:
        """Return whether the route has refused every request for too long."""
        if learned.refusing_since is None:
            return False
        if self.has_backup:
            refused_for = (learned.paused_until - learned.refusing_since).total_seconds()
            return refused_for > REFUSALS_BEFORE_FAILOVER_SECONDS
        since = max(learned.refusing_since, self._call.created_at)
        patience = max(self._plan.patience_seconds, REFUSALS_BEFORE_FAILOVER_SECONDS)
        left = self._seconds_left(since, patience + learned.asked_seconds)
        return self._seconds_until(learned.paused_until) >= left

    def seconds_to_queue_for(self) -> float | None:
        """Return how much longer to queue behind a learned limit. None if there is no backup."""
        if not self.has_backup:
            return None
        patience = min(self._plan.patience_seconds, self._plan.deadline_seconds / 2)
        return self._seconds_left(self._call.created_at, patience)

    def _tries_on(self, route: Route | None) -> bool:
        """Return whether to go past the default number of tries. Only free failures qualify."""
        plan, call = self._plan, self._call
        if route is None or plan.attempts_per_route_is_set or route.settings.breaker is not None:
            return False
        if self._faults[-1].cost_nanos or self._seconds_left_for_tries() <= 0 or self.has_backup:
            return False
        # With no other traffic to go by, a direct call's own request may be what fails.
        target = Target(route.provider, route.model)
        return (
            call.parent_flow is not None
            or self._health(route).is_troubled
            or traffic.has_other_calls_since(self._tx, target, call.call_id, call.created_at)
        )

    def _causes_its_refusals(self) -> bool:
        if sum(not row.probe for row in self._refusals) < MAX_OWN_REFUSALS:
            return False
        left = self._seconds_left(_ended_at(self._refusals[0]), self._plan.patience_seconds)
        return left <= 0 or self.has_backup

    def _is_counted(self, row: Row) -> bool:
        """Return whether a row counts toward `max_attempts`."""
        is_waiting = (row.probe or row.error_class == Fault.RATE_LIMITED) and not row.cost_nanos
        return bool(row.sent) and (self._plan.max_attempts_is_set or not is_waiting)

    def _backoff(self, last: Row) -> float:
        if last.error_class == Fault.RATE_LIMITED:  # The queue does most of the waiting.
            seconds = _backoff_after(len(self._refusals) - 1)
        elif self.tries >= self._plan.attempts_per_route:
            seconds = min(_backoff_after(self.tries), self._seconds_left_for_tries() / 2)
        else:
            seconds = _backoff_after(self.tries)
        return seconds * random.uniform(1, 1.25)

    def _seconds_left_for_tries(self) -> float:
        """Return the patience that retries have left. Waits for a worker or a slot use none."""
        retries = enumerate(self._faults[1:], 1)
        spent = sum(_backoff_after(n) + (row.latency_ms or 0) / 1000 for n, row in retries)
        return self._seconds_left(self._tx.now, self._plan.patience_seconds - spent)

    def _is_usable(self, route: Route) -> bool:
        learned = throttle.read(self._tx, route.name)
        paused = learned is not None and learned.limit(self._tx.now) == 0
        return not paused and self._health(route).blocker() is None

    def _health(self, route: Route) -> RouteHealth:
        return RouteHealth.read(self._tx, route, self.caller)

    def _seconds_left(self, since: datetime, patience_seconds: float) -> float:
        by_patience = self._seconds_until(since + timedelta(seconds=patience_seconds))
        return min(by_patience, self._seconds_until(self._call.deadline_at) - CLOSING_SECONDS)

    def _seconds_until(self, moment: datetime) -> float:
        return (moment - self._tx.now).total_seconds()


def _backoff_after(failures: int) -> float:
    return min(FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 1, 10), MAX_BACKOFF_SECONDS)


def _ended_at(row: Row) -> datetime:
    ended: datetime = row.settled_at or row.started_at
    return ended
