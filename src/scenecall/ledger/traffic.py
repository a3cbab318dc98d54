"""What a provider, or one of its models, has been sent lately. It is counted from the rows.

A slot is a pending row, so no slot can leak.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import IS_PENDING, Outcome, attempts

RATE_WINDOW = timedelta(seconds=61)
"""A minute, and a second for a request to reach the provider."""
_LATELY = timedelta(hours=1)
_JUST_NOW = timedelta(seconds=10)
_LONG_REQUEST = timedelta(minutes=2)

_a = attempts.c
_ANSWERED = (_a.outcome == Outcome.OK) & _a.latency_ms.is_not(None)
_NOT_SHARED = _a.outcome != Outcome.SHARED
_TOKENS = sa.case(
    ((_a.settled_at.is_(None)) | _a.cost_estimated, _a.hold_tokens),
    else_=_a.input_tokens + _a.output_tokens,
)


@dataclass(frozen=True)
class Target:
    provider: str
    model: str | None = None
    """None for all of the provider's models together."""

    def __str__(self) -> str:
        return self.provider if self.model is None else f"{self.provider}/{self.model}"


def in_flight(tx: Transaction, target: Target) -> int:
    return _aggregate(tx, sa.func.count(), target, IS_PENDING, _a.expires_at > tx.now)


def requests_this_minute(tx: Transaction, target: Target) -> int:
    return _requests_within(tx, target, RATE_WINDOW)


def requests_a_second(tx: Transaction, target: Target) -> float:
    """Return the rate at which requests have been sent just now."""
    return _requests_within(tx, target, _JUST_NOW) / _JUST_NOW.total_seconds()


def tokens_this_minute(tx: Transaction, target: Target) -> int:
    """Count the last minute's tokens. A request whose usage is not known counts at its hold."""
    return _aggregate(tx, sa.func.sum(_TOKENS), target, _a.started_at > tx.now - RATE_WINDOW)


def has_answered_since(tx: Transaction, target: Target, moment: datetime) -> bool:
    replied = _a.finish_reason.is_not(None) | (_a.output_tokens + _a.input_tokens > 0)
    # Only `started_at` has an index.
    return _exists(
        tx, target, replied, _a.started_at > moment - _LONG_REQUEST, _a.settled_at > moment
    )


def seconds_to_answer(tx: Transaction, target: Target, scene: str) -> float:
    """Return a time in which nearly all of a scene's answers come, or 0 if it has had none."""
    lately = _a.started_at > tx.now - _LATELY
    query = sa.select(_a.latency_ms).where(_of(target), lately, _a.scene == scene, _ANSWERED)
    latest = sorted(tx.execute(query.order_by(_a.started_at.desc()).limit(20)).scalars())
    # With a margin, since answers that were cut short are not among these.
    return 1.25 * float(latest[(len(latest) - 1) * 9 // 10]) / 1000 if latest else 0


def has_other_calls_since(tx: Transaction, target: Target, call_id: str, moment: datetime) -> bool:
    return _exists(tx, target, _a.call_id != call_id, _a.started_at > moment)


def _requests_within(tx: Transaction, target: Target, window: timedelta) -> int:
    return _aggregate(tx, sa.func.count(), target, _a.sent, _a.started_at > tx.now - window)


def _aggregate(
    tx: Transaction,
    value: sa.ColumnElement[int],
    target: Target,
    *where: sa.ColumnExpressionArgument[bool],
) -> int:
    return int(tx.execute(sa.select(value).where(_of(target), *where)).scalar() or 0)


def _exists(tx: Transaction, target: Target, *where: sa.ColumnExpressionArgument[bool]) -> bool:
    query = sa.select(_a.attempt).where(_of(target), _NOT_SHARED, *where)
    return tx.execute(query.limit(1)).first() is not None


def _of(target: Target) -> sa.ColumnElement[bool]:
    of_provider = _a.provider == target.provider
    return of_provider if target.model is None else of_provider & (_a.model == target.model)
