"""One circuit breaker for each provider. It lives here so that all workers obey it at once."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Literal

import sqlalchemy as sa

from scenecall.ledger import alerts
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import breakers

logger = logging.getLogger(__name__)


class Health(Enum):
    """What one attempt says about its provider."""

    GOOD = auto()
    FAULT = auto()
    ACCOUNT_FAULT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class HealthReport:
    health: Health = Health.UNKNOWN
    reason: str | None = None
    failures_to_open: int = 1
    cooldown_seconds: float = 0


@dataclass(frozen=True)
class Breaker:
    failures: int = 0
    open_until: datetime | None = None
    reason: str | None = None
    probe: str | None = None
    """The one attempt that may test a half-open breaker, until `probe_until`."""
    probe_until: datetime | None = None

    def state(self, now: datetime) -> Literal["closed", "open", "half-open"]:
        if self.open_until is None:
            return "closed"
        return "open" if now < self.open_until else "half-open"

    def allows(self, now: datetime) -> bool:
        probing = self.probe_until is not None and now < self.probe_until
        return self.state(now) != "open" and not probing

    def after(self, attempt: str, report: HealthReport, now: datetime) -> "Breaker":
        if self.open_until is not None and self.probe != attempt:
            return self  # A request from before it opened says nothing new.
        if report.health is Health.GOOD:
            return Breaker()
        if report.health is Health.UNKNOWN:
            return replace(self, probe=None, probe_until=None)
        failures = self.failures + 1
        opens = report.health is Health.ACCOUNT_FAULT or failures >= report.failures_to_open
        if opens or self.probe == attempt:
            until = now + timedelta(seconds=report.cooldown_seconds)
            return Breaker(failures, until, report.reason)
        return Breaker(failures)


_READ = sa.select(*(breakers.c[field.name] for field in fields(Breaker))).where(
    breakers.c.provider == sa.bindparam("name")
)


def read(tx: Transaction, provider: str) -> Breaker:
    row = tx.execute(_READ, {"name": provider}).one_or_none()
    return Breaker(*row) if row else Breaker()


def read_to_pass(tx: Transaction, provider: str) -> Breaker:
    """Locked if half-open, so that one reader alone can become the probe."""
    breaker = read(tx, provider)
    return lock(tx, provider) if breaker.state(tx.now) == "half-open" else breaker


def lease_probe(tx: Transaction, provider: str, attempt: str, until: datetime) -> None:
    change(tx, provider, lambda breaker: replace(breaker, probe=attempt, probe_until=until))


def record(tx: Transaction, provider: str, attempt: str, report: HealthReport) -> None:
    change(tx, provider, lambda breaker: breaker.after(attempt, report, tx.now))


def change(tx: Transaction, provider: str, transition: Callable[[Breaker], Breaker]) -> None:
    # Most attempts change nothing, and then take no lock on a row that all of them share.
    seen = read(tx, provider)
    if transition(seen) == seen:
        return
    before = lock(tx, provider)
    after = transition(before)
    tx.execute(sa.update(breakers).where(breakers.c.provider == provider).values(asdict(after)))
    if after.open_until is None and before.open_until is not None:
        logger.info("The breaker of %s is closed again.", provider)
    elif after.open_until != before.open_until:
        logger.warning("The breaker of %s is open: %s", provider, after.reason)
        if before.open_until is None:  # Not for each failed probe of the same outage.
            text = f"The breaker of {provider} is open: {after.reason}"
            alert_id = f"breaker-{provider}-{tx.now.timestamp()}"
            alerts.add(tx, alert_id, "breaker_open", text, provider=provider)


def lock(tx: Transaction, provider: str) -> Breaker:
    tx.insert_if_absent(breakers, provider=provider, failures=0)
    return Breaker(*tx.execute(_READ.with_for_update(), {"name": provider}).one())
