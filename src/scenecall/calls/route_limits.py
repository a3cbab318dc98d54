"""The limits on a route's requests: in flight, and in a minute."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from scenecall.ledger import traffic
from scenecall.ledger.database import Transaction
from scenecall.ledger.traffic import Target
from scenecall.providers.routes import Route


@dataclass(frozen=True)
class RouteLimit:
    unit: str
    target: Target
    size: int
    need: int
    count_used: Callable[[Transaction, Target], int]
    learned: bool = False
    """It comes from the provider's 429s, not from the config."""

    @property
    def line(self) -> str:
        return f"{self.unit}:{self.target}"

    def has_room(self, used: int, needed_ahead: int) -> bool:
        # A request that is larger than the whole limit goes alone.
        return used + needed_ahead + min(self.need, max(1, self.size)) <= self.size


def limits_of(route: Route, learned_size: int | None, tokens: int) -> Iterator[RouteLimit]:
    """Yield the route's limits, the model's first: its line must not hold up other models."""
    model, provider = Target(route.provider, route.model), Target(route.provider)
    for target, settings in ((model, route.options), (provider, route.settings)):
        configured = settings.max_concurrent
        if target is model and learned_size is not None and learned_size < (configured or 1 << 62):
            yield RouteLimit("slots", target, learned_size, 1, traffic.in_flight, learned=True)
        elif configured:
            yield RouteLimit("slots", target, configured, 1, traffic.in_flight)
        if rate := settings.requests_per_minute:
            yield RouteLimit("requests", target, rate, 1, traffic.requests_this_minute)
        if rate := settings.tokens_per_minute:
            yield RouteLimit("tokens", target, rate, tokens, traffic.tokens_this_minute)


def lines_freed_by(route: Route) -> list[str]:
    """Return the lines that may move when one of the route's requests ends."""
    units = ("slots", "tokens", "breaker")
    return [f"{unit}:{target}" for unit in units for target in (route.name, route.provider)]
