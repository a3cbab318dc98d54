"""Read a route's breakers before an attempt, and tell them and its throttle how it went."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from scenecall.ledger import attempts, breaker, call_requests, throttle, traffic
from scenecall.ledger.breaker import ACCOUNT_FAULTS, Breaker, FixedRule, Health, HealthReport
from scenecall.ledger.database import Transaction
from scenecall.ledger.traffic import Target
from scenecall.providers.faults import ACCOUNT
from scenecall.providers.routes import Route

KEY_REST_SECONDS = 1


@dataclass(frozen=True)
class RouteHealth:
    """A route's breakers at one moment, as one caller meets them."""

    route: Route
    breakers: Mapping[str, Breaker]
    now: datetime
    caller: str

    @classmethod
    def read(cls, tx: Transaction, route: Route, caller: str) -> "RouteHealth":
        keys = (_key_breaker(route, key) for key in route.settings.key_pool)
        found = breaker.read_several(tx, [route.provider, route.name, *keys])
        return cls(route, found, tx.now, caller)

    @property
    def is_troubled(self) -> bool:
        return any(found.open_until for found in self.breakers.values())

    def usable_keys(self, except_for: Collection[str] = ()) -> list[str]:
        """Return the pool's keys that may be sent. One that is resting is the last resort."""
        pool = {key: self._of_key(key) for key in self.route.settings.key_pool}
        allowed = [k for k, found in pool.items() if k not in except_for and self._passes(found)]
        rested = [key for key in allowed if (pool[key].rests_until or self.now) <= self.now]
        return rested or allowed

    def blocker(self, failed_keys: Collection[str] = ()) -> Breaker | None:
        """Return the breaker that keeps a request from being sent, if there is one."""
        for name in (self.route.provider, self.route.name):
            if not self._passes(self.breakers[name]):
                return self.breakers[name]
        if self.usable_keys(failed_keys):
            return None
        keys = (self._of_key(key) for key in self.route.settings.key_pool if key not in failed_keys)
        return min(keys, key=lambda found: found.open_until or self.now, default=None)

    def to_probe(self, key: str | None) -> dict[str, Breaker]:
        """Return the breakers that a request with this key would test, by name."""
        met = {name: self.breakers[name] for name in _breaker_names(self.route, key)}
        return {name: found for name, found in met.items() if found.open_until}

    def _passes(self, found: Breaker) -> bool:
        return found.allows(self.now, self.caller)

    def _of_key(self, key: str) -> Breaker:
        return self.breakers[_key_breaker(self.route, key)]


@dataclass(frozen=True)
class RouteReport:
    """What one attempt has shown about its route."""

    route: Route
    key: str | None
    call_id: str
    probe_name: str
    health: HealthReport
    rate_limited: bool = False
    retry_after_seconds: float | None = None
    stated_limit: int | None = None


def fixed_rule(route: Route) -> FixedRule | None:
    settings = route.settings.breaker
    return FixedRule(settings.failures, settings.cooldown_seconds) if settings else None


def record(tx: Transaction, report: RouteReport) -> None:
    """Update the route's breakers and its throttle. Call this before the attempt is settled."""
    route, health = report.route, _unless_others_were_answered(tx, report)
    if health.health is Health.NO_MODEL and _another_key_may_have_model(tx, report):
        health = replace(health, health=Health.UNKNOWN)
    names = _breaker_names(route, report.key)
    account = _key_breaker(route, report.key) if report.key else route.provider
    at_fault = account if health.health in ACCOUNT_FAULTS else route.name
    for name, found in breaker.read_several(tx, names).items():
        concerned = name == at_fault or health.health is Health.GOOD
        heard = health if concerned else replace(health, health=Health.UNKNOWN)
        after = partial(Breaker.after, attempt=report.probe_name, report=heard, now=tx.now)
        # Most attempts change nothing, and then take no lock that all of them share.
        if after(found) != found:
            _lock(tx, report)
            breaker.change(tx, route.provider, name, after)
    if report.rate_limited:
        _lock(tx, report)
        _slow_down(tx, report)
    elif health.health is Health.GOOD and throttle.read(tx, route.name):
        _lock(tx, report)
        latest = throttle.read(tx, route.name)
        throttle.write(tx, route.name, latest.after_answer(tx.now) if latest else None)


def _unless_others_were_answered(tx: Transaction, report: RouteReport) -> HealthReport:
    """Discard a report of silence if the route answered anyone meanwhile. It was only slow."""
    health, route = report.health, report.route
    if health.health is Health.SILENCE:
        began = tx.now - timedelta(seconds=health.seconds)
        if traffic.has_answered_since(tx, Target(route.provider, route.model), began):
            return replace(health, health=Health.UNKNOWN)
    return health


def _another_key_may_have_model(tx: Transaction, report: RouteReport) -> bool:
    """Return whether the call has a key left to try. Each key of a pool has its own plan."""
    if report.key is None:
        return False
    route, rows = report.route, attempts.of_call(tx, report.call_id)
    on_route = (row for row in rows if (row.provider, row.model) == (route.provider, route.model))
    tried = {report.key, *(row.api_key_name for row in on_route if row.error_class in ACCOUNT)}
    return bool(RouteHealth.read(tx, route, report.health.caller or "").usable_keys(tried))


def _slow_down(tx: Transaction, report: RouteReport) -> None:
    route = report.route
    if report.key is not None:
        until = tx.now + timedelta(seconds=report.retry_after_seconds or KEY_REST_SECONDS)
        name = _key_breaker(route, report.key)
        breaker.change(tx, route.provider, name, lambda found: replace(found, rests_until=until))
        if report.key not in RouteHealth.read(tx, route, "").usable_keys():
            return  # Another key can take its requests.
    others = max(0, traffic.in_flight(tx, Target(route.provider, route.model)) - 1)
    stated = None if report.key else report.stated_limit  # One key's limit is not the pool's.
    refusal = throttle.Refusal(others, report.retry_after_seconds, stated)
    before = throttle.read(tx, route.name)
    throttle.write(tx, route.name, throttle.after_refusal(before, refusal, tx.now))


def _lock(tx: Transaction, report: RouteReport) -> None:
    call_requests.lock(tx, report.call_id)  # Locks are always taken in this order.
    breaker.lock_provider(tx, report.route.provider)


def _breaker_names(route: Route, key: str | None) -> list[str]:
    return [route.provider, route.name, *([_key_breaker(route, key)] if key else [])]


def _key_breaker(route: Route, key: str) -> str:
    return breaker.key_breaker_name(route.provider, key)
