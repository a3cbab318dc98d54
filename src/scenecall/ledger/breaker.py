"""Circuit breakers. They live in the ledger, so that all workers obey them at once.

A provider has one for its account, one for each model, and one for each key of a pool.
"""

import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import Literal

import sqlalchemy as sa

from scenecall.ledger import alerts
from scenecall.ledger.database import Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import breakers

FAILURES_TO_OPEN = 8
"""In a row. A route that fails half of its requests does this once in about 500."""
SILENCE_TO_OPEN = timedelta(seconds=10)
TRUST_PROBE_AFTER_SECONDS = 2
"""Errors come quickly. A probe that has lasted this long is probably being answered."""

logger = logging.getLogger(__name__)


class Health(StrEnum):
    """What one attempt says about its route."""

    GOOD = auto()
    FAULT = auto()
    SILENCE = auto()
    BAD_KEY = auto()
    NO_BALANCE = auto()
    NO_MODEL = auto()
    UNKNOWN = auto()


ACCOUNT_FAULTS = (Health.BAD_KEY, Health.NO_BALANCE)
_LASTING_FAULTS = (*ACCOUNT_FAULTS, Health.NO_MODEL)
"""No request causes one, and no retry mends it."""

# The shortest and the longest cooldown, in seconds. Between them, it grows with the outage.
# A probe of a silent route is slow, and keeps its hold. An account needs a person to mend it.
_COOLDOWNS = {
    Health.FAULT: (0.5, 10),
    Health.SILENCE: (5, 30),
    Health.BAD_KEY: (10, 30),
    Health.NO_BALANCE: (10, 30),
    Health.NO_MODEL: (10, 30),
}
_COOLDOWN_SHARE_OF_OUTAGE = 0.25


@dataclass(frozen=True)
class FixedRule:
    """What a config's `breaker` setting asks for, in place of the adaptive rule."""

    failures: int
    cooldown_seconds: float


@dataclass(frozen=True)
class HealthReport:
    health: Health = Health.UNKNOWN
    reason: str | None = None
    rule: FixedRule | None = None
    caller: str | None = None
    seconds: float = 0
    """How long the request was out."""
    was_probe: bool = False


@dataclass(frozen=True)
class Breaker:
    failures: int = 0
    open_until: datetime | None = None
    reason: str | None = None
    probe: str | None = None
    """The attempt that is testing a half-open breaker. Others wait until `probe_until`."""
    probe_until: datetime | None = None
    cause: str | None = None
    """The Health that opened it. None if an operator did."""
    caller: str | None = None
    """Set while all of the failures are one caller's, whose requests may be their cause."""
    failing_since: datetime | None = None
    opened_at: datetime | None = None
    failure_seconds: float | None = None
    """How long the last request took to fail."""
    rests_until: datetime | None = None
    """For a key that was rate limited: until then, the pool's other keys are preferred."""

    def state(self, now: datetime) -> Literal["closed", "open", "half-open"]:
        if self.open_until is None:
            return "closed"
        return "open" if now < self.open_until else "half-open"

    def allows(self, now: datetime, caller: str | None = None) -> bool:
        """Return whether a request may pass. Unless the breaker is closed, it is a probe."""
        if self.caller not in (None, caller):
            return True
        is_being_probed = self.probe_until is not None and now < self.probe_until
        return self.state(now) != "open" and not is_being_probed

    def probed_by(
        self,
        attempt: str,
        now: datetime,
        expires_at: datetime,
        rule: FixedRule | None,
        caller: str | None,
    ) -> "Breaker":
        """Return the breaker once it has let this attempt through as a probe."""
        if self.caller not in (None, caller):  # The first caller's probes proved nothing.
            afresh = replace(self, caller=None, open_until=now, probe=None)
            return afresh.probed_by(attempt, now, expires_at, rule, caller)
        if rule is not None or self.cause in (None, Health.SILENCE):
            return replace(self, probe=attempt, probe_until=expires_at)
        if self.probe is not None:
            return self  # The first probe has not failed, so all may follow it.
        seconds = max(TRUST_PROBE_AFTER_SECONDS, 2 * (self.failure_seconds or 0))
        until = min(expires_at, now + timedelta(seconds=seconds))
        return replace(self, probe=attempt, probe_until=until)

    def after(self, attempt: str, report: HealthReport, now: datetime) -> "Breaker":
        """Return the breaker once this attempt has ended."""
        adapts = report.rule is None and self.cause is not None
        is_probe = self.probe == attempt or (adapts and report.was_probe)
        if self.open_until is not None and not is_probe:
            # It was sent before the breaker opened. Only an answer from a failing model is news.
            answers = report.health is Health.GOOD and self.cause not in _LASTING_FAULTS
            return Breaker() if adapts and answers else self
        if report.health is Health.GOOD:
            return Breaker(rests_until=self.rests_until)
        if report.health is Health.UNKNOWN:
            return replace(self, probe=None, probe_until=None) if self.probe == attempt else self
        return self._after_failure(report, now)

    def _after_failure(self, report: HealthReport, now: datetime) -> "Breaker":
        may_be_callers = report.rule is None and report.health not in _LASTING_FAULTS
        same_caller = not self.failures or self.caller == report.caller
        failing = Breaker(
            failures=self.failures + 1,
            caller=report.caller if may_be_callers and same_caller else None,
            failing_since=self.failing_since or now - timedelta(seconds=report.seconds),
        )
        if self.open_until is None and not failing._should_open(report, now):
            return failing
        opened_at = self.opened_at or now
        shortest, longest = _COOLDOWNS[report.health]
        grown = (now - opened_at).total_seconds() * _COOLDOWN_SHARE_OF_OUTAGE
        seconds = (
            report.rule.cooldown_seconds if report.rule else min(max(shortest, grown), longest)
        )
        return replace(
            failing,
            open_until=now + timedelta(seconds=seconds),
            reason=report.reason,
            cause=report.health,
            opened_at=opened_at,
            failure_seconds=report.seconds,
        )

    def _should_open(self, report: HealthReport, now: datetime) -> bool:
        if report.health in _LASTING_FAULTS:
            return True
        if report.rule is not None:
            return self.failures >= report.rule.failures
        if report.health is Health.SILENCE:
            return self.failures > 1 and now - (self.failing_since or now) >= SILENCE_TO_OPEN
        return self.failures >= FAILURES_TO_OPEN


_HEALTHY = Breaker()
_name = breakers.c.provider  # The column is older than breakers for models and keys.
_ALL = sa.select(_name, *(breakers.c[field.name] for field in fields(Breaker)))
_LOCK = Prepared(sa.select(_name).where(_name == sa.bindparam("name")).with_for_update())


@functools.cache
def _read_by_names(count: int) -> Prepared:
    return Prepared(_ALL.where(_name.in_([sa.bindparam(f"name{n}") for n in range(count)])))


def key_breaker_name(provider: str, variable: str) -> str:
    """Return the name of a key's breaker. A model's is its route, an account's its provider."""
    return f"{provider}#{variable}"


def read(tx: Transaction, name: str) -> Breaker:
    return read_several(tx, [name])[name]


def read_several(tx: Transaction, names: Sequence[str]) -> dict[str, Breaker]:
    rows = tx.all(_read_by_names(len(names)), {f"name{n}": name for n, name in enumerate(names)})
    return dict.fromkeys(names, _HEALTHY) | {name: Breaker(*row) for name, *row in rows}


def of_provider(tx: Transaction, provider: str) -> dict[str, Breaker]:
    """Return the provider's stored breakers, by name."""
    return {
        name: Breaker(*row)
        for name, *row in tx.execute(_ALL.order_by(_name))
        if name == provider or name.startswith((f"{provider}/", f"{provider}#"))
    }


def lock_provider(tx: Transaction, provider: str) -> None:
    """Take the one lock that guards all of a provider's breakers, throttles and limits."""
    if tx.on_postgres and tx.first(_LOCK, {"name": provider}) is None:
        tx.insert_if_absent(breakers, provider=provider, failures=0)
        tx.one(_LOCK, {"name": provider})


def change(
    tx: Transaction, provider: str, name: str, transition: Callable[[Breaker], Breaker]
) -> None:
    """Apply a transition to one of the provider's breakers, and announce an opening or closing."""
    lock_provider(tx, provider)
    before = read(tx, name)
    if (after := transition(before)) == before:
        return
    tx.insert_if_absent(breakers, provider=name, failures=0)
    tx.execute(sa.update(breakers).where(_name == name).values(asdict(after)))
    if after.open_until is None and before.open_until is not None:
        _announce_closing(tx, provider, name, before)
    elif after.open_until is not None and before.open_until is None:
        _announce_opening(tx, provider, name, after)


def _announce_opening(tx: Transaction, provider: str, name: str, opened: Breaker) -> None:
    """Add at most one alert a minute, however often a flaky route opens its breaker.

    A second opening is announced when the minute ends, unless it has closed by then. So the last
    alert about a breaker is always true.
    """
    text = f"The breaker of {name} is open: {opened.reason}"
    logger.warning("%s", text)
    for due_at in (tx.now, _next_minute(tx.now)):
        alert_id = _opening_id(name, opened.cause, due_at)
        if alerts.add(tx, alert_id, "breaker_open", text, provider=provider, breaker=name):
            alerts.postpone(tx, alert_id, due_at)
            return


def _announce_closing(tx: Transaction, provider: str, name: str, was: Breaker) -> None:
    text = f"The breaker of {name} is closed again."
    logger.info("%s", text)
    postponed = [_opening_id(name, cause, _next_minute(tx.now)) for cause in (*Health, None)]
    if not alerts.withdraw(tx, postponed):
        alert_id = f"breaker-{name}-{was.cause}-closed-{tx.now:%Y%m%d%H%M%S%f}"
        alerts.add(tx, alert_id, "breaker_closed", text, provider=provider, breaker=name)


def _opening_id(name: str, cause: str | None, minute: datetime) -> str:
    return f"breaker-{name}-{cause}-{minute:%Y%m%d%H%M}"


def _next_minute(now: datetime) -> datetime:
    return now.replace(second=0, microsecond=0) + timedelta(minutes=1)


def release_probe(tx: Transaction, provider: str, attempt: str) -> None:
    """Let another attempt probe in place of one that will not report."""
    for name, found in of_provider(tx, provider).items():
        if found.probe == attempt:
            change(tx, provider, name, lambda latest: latest.after(attempt, HealthReport(), tx.now))
