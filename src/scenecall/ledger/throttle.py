"""A limit on a route's requests in flight, learned from its 429s and shared by all workers.

A 429 lowers the limit to what the provider is accepting. Each answer raises it a little. After a
quiet moment it doubles away, whether or not anyone calls.
"""

import math
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import throttles

GROWTH_PER_ANSWER = 0.2
"""So a provider that refuses under a sixth of all requests, at random, is not slowed for long."""
DOUBLING_SECONDS = 0.5
DOUBLINGS = 12
"""After these, the limit is gone."""
LONGEST_PAUSE_SECONDS = 10

# How long a lowered limit stands before it starts to double.
_QUIET_AFTER_PAUSE_SECONDS = 0.5
_QUIET_AT_FIRST_SECONDS = 1
_QUIET_SECONDS = 3
_QUIET_AT_STATED_SIZE_SECONDS = 10
_FORGET_REFUSALS_AFTER = timedelta(minutes=1)


@dataclass(frozen=True)
class Refusal:
    """One 429."""

    others_in_flight: int
    retry_after_seconds: float | None = None
    stated_size: int | None = None
    """The limit, if the provider's message gives it."""


@dataclass(frozen=True)
class Throttle:
    size: float
    stated_size: int | None
    grows_at: datetime
    paused_until: datetime
    refusing_since: datetime | None = None
    """Set while the provider refuses even a single request."""
    asked_seconds: float = 0
    """The longest Retry-After since then."""
    limited_since: datetime | None = None
    """The first of the 429s that have followed one another within a minute or so."""

    def limit(self, now: datetime) -> int | None:
        """Return how many requests may be in flight, or None for any number."""
        if now < self.paused_until:
            return 0
        if now < self.grows_at:
            return math.floor(self.size)
        doublings = math.floor((now - self.grows_at).total_seconds() / DOUBLING_SECONDS)
        return math.floor(self.size) + (1 << doublings) if doublings < DOUBLINGS else None

    def after_answer(self, now: datetime) -> "Throttle | None":
        if self.limit(now) is None:
            return None
        size = min(self.size + GROWTH_PER_ANSWER, self.stated_size or math.inf)
        eased = Throttle(size, self.stated_size, self.grows_at, min(self.paused_until, now))
        return replace(eased, limited_since=self.limited_since)


def after_refusal(before: Throttle | None, refusal: Refusal, now: datetime) -> Throttle:
    """Return a route's throttle once it has answered one more request with a 429."""
    lower = _lowered if refusal.others_in_flight else _refusing_all
    goes_on = before is not None and now - before.paused_until < _FORGET_REFUSALS_AFTER
    since = before.limited_since if before and goes_on else None
    return replace(lower(before, refusal, now), limited_since=since or now)


def _lowered(before: Throttle | None, refusal: Refusal, now: datetime) -> Throttle:
    limit = before.limit(now) if before else None
    # The requests in flight may have dipped by chance, so one 429 at most halves a known size.
    size = max(refusal.others_in_flight, before.size // 2 if before and limit else 1)
    quiet = _QUIET_AT_FIRST_SECONDS if limit is None else _QUIET_SECONDS
    if refusal.stated_size and size >= refusal.stated_size:
        size, quiet = refusal.stated_size, _QUIET_AT_STATED_SIZE_SECONDS
    return Throttle(size, refusal.stated_size, now + timedelta(seconds=quiet), now)


def _refusing_all(before: Throttle | None, refusal: Refusal, now: datetime) -> Throttle:
    asked = refusal.retry_after_seconds or 0
    since, longest_asked, pause = now, asked, 0.0  # One 429 alone may be about its own request.
    if before and before.refusing_since and now - before.paused_until < _FORGET_REFUSALS_AFTER:
        since, longest_asked = before.refusing_since, max(asked, before.asked_seconds)
        so_far = (now - since).total_seconds()
        pause = min(asked, max(1, so_far)) if asked else max(0.25, so_far / 2)
    paused_until = now + timedelta(seconds=min(pause, LONGEST_PAUSE_SECONDS))
    grows_at = paused_until + timedelta(seconds=_QUIET_AFTER_PAUSE_SECONDS)
    return Throttle(1, refusal.stated_size, grows_at, paused_until, since, longest_asked)


_COLUMNS = [throttles.c[field.name] for field in fields(Throttle)]
_READ = Prepared(sa.select(*_COLUMNS).where(throttles.c.route == sa.bindparam("name")))


def read(tx: Transaction, route: str) -> Throttle | None:
    row = tx.first(_READ, {"name": route})
    return Throttle(*row) if row else None


def of_provider(tx: Transaction, provider: str) -> dict[str, Throttle]:
    """Return the provider's stored throttles, by route."""
    rows = tx.execute(sa.select(throttles.c.route, *_COLUMNS))
    return {route: Throttle(*row) for route, *row in rows if route.startswith(f"{provider}/")}


def write(tx: Transaction, route: str, throttle: Throttle | None) -> None:
    """Store or remove a route's throttle. The caller has locked the provider."""
    tx.execute(sa.delete(throttles).where(throttles.c.route == route))
    if throttle is not None:
        tx.execute(throttles.insert(), asdict(throttle) | {"route": route})
