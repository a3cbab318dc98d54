"""Notice a prompt version whose cache hits have collapsed, whatever the cause."""

import bisect
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import attempts

LOOK_BACK_ROWS = 20_000
SAMPLE_REQUESTS = 20
"""Enough that a new version's first misses, which warm the cache, raise no flag."""
USEFUL_RATIO = 0.2

SQLITE_ALERT_ROWS = 4000
"""A worker has one connection to SQLite, so its calls wait while it reads."""
ALERT_SAMPLES = (SAMPLE_REQUESTS, 100, 500)
"""The more a scene's hits vary by themselves, the more requests it takes to be sure."""
STANDARD_ERRORS = 5
WARM_FOR = timedelta(minutes=5)
"""How long after an answer a provider can be expected to have its prompt cached."""


@dataclass(frozen=True)
class Collapse:
    scene: str
    provider: str
    prompt_id: str
    prompt_version: str
    recent: float
    earlier: float


class Usage(NamedTuple):
    scene: str
    provider: str
    prompt_id: str
    prompt_version: str
    input_tokens: int
    cached_input_tokens: int
    started_at: datetime
    settled_at: datetime

    @property
    def version(self) -> tuple[str, str]:
        return self.prompt_id, self.prompt_version


def latest_usage(tx: Transaction, rows: int) -> list[Usage]:
    """Return the input tokens of the latest requests, newest first, without evaluations."""
    columns = (attempts.c[name] for name in (*Usage._fields, "track"))
    # Limited before it is filtered, so that a storm of refusals does not make it read further.
    newest = sa.select(*columns).order_by(attempts.c.started_at.desc()).limit(rows)
    c = newest.subquery().c
    query = sa.select(*(c[name] for name in Usage._fields)).order_by(c.started_at.desc())
    billed = (c.input_tokens > 0) & c.settled_at.is_not(None) & (c.track != "evaluation")
    return [Usage(*row) for row in tx.execute(query.where(billed))]


def usage_to_check(tx: Transaction, since: datetime) -> list[Usage]:
    """Return the requests in which to look for an alert, or none if none has begun since then."""
    if not tx.execute(sa.select(sa.exists().where(attempts.c.started_at > since))).scalar_one():
        return []
    return latest_usage(tx, LOOK_BACK_ROWS if tx.on_postgres else SQLITE_ALERT_ROWS)


def collapses(tx: Transaction) -> Iterator[Collapse]:
    """Yield each prompt version whose cache hit ratio seems to have collapsed.

    A version's latest requests are compared with the scene's other requests to that provider.
    """
    for requests in _by_scene_and_provider(latest_usage(tx, LOOK_BACK_ROWS)):
        for version in _served_versions(requests):
            if collapse := _compare(*_split(requests, version, SAMPLE_REQUESTS)):
                yield collapse


def certain_collapses(usage: Sequence[Usage], since: datetime) -> list[Collapse]:
    """Return the collapses that neither a cold cache nor chance explains, and that still go on."""
    found = []
    for requests in map(_sent_to_warm_cache, _by_scene_and_provider(usage)):
        for version in _served_versions([r for r in requests if r.started_at > since]):
            for size in ALERT_SAMPLES:
                recent, others = _split(requests, version, size)
                collapse = _compare(recent, others)
                if collapse is None:
                    break
                if _is_beyond_chance(recent, others):
                    found.append(collapse)
                    break
    return found


def _by_scene_and_provider(usage: Sequence[Usage]) -> list[list[Usage]]:
    groups: defaultdict[tuple[str, str], list[Usage]] = defaultdict(list)
    for request in usage:
        groups[request.scene, request.provider].append(request)
    return list(groups.values())


def _served_versions(requests: Sequence[Usage]) -> list[tuple[str, str]]:
    """Return the versions that are still served. One that was rolled back is no longer news."""
    return sorted({request.version for request in requests[: 5 * SAMPLE_REQUESTS]})


def _split(
    requests: Sequence[Usage], version: tuple[str, str], size: int
) -> tuple[list[Usage], list[Usage]]:
    """Return the version's latest `size` requests, and all of the others."""
    recent: list[Usage] = []
    others: list[Usage] = []
    for request in requests:
        (recent if len(recent) < size and request.version == version else others).append(request)
    return recent, others


def _compare(recent: Sequence[Usage], others: Sequence[Usage]) -> Collapse | None:
    if min(len(recent), len(others)) < SAMPLE_REQUESTS:
        return None
    now, before = _ratio(recent), _ratio(others)
    if before < USEFUL_RATIO or now >= before / 2:
        return None
    return Collapse(recent[0].scene, recent[0].provider, *recent[0].version, now, before)


def _sent_to_warm_cache(requests: Sequence[Usage]) -> list[Usage]:
    """Keep the requests that began soon after an answer to the same version."""
    answered: defaultdict[tuple[str, str], list[datetime]] = defaultdict(list)
    for request in sorted(requests, key=lambda each: each.settled_at):
        answered[request.version].append(request.settled_at)

    def could_hit(request: Usage) -> bool:
        times = answered[request.version]
        earlier = bisect.bisect_left(times, request.started_at)
        return earlier > 0 and request.started_at - times[earlier - 1] <= WARM_FOR

    return list(filter(could_hit, requests))


def _is_beyond_chance(recent: Sequence[Usage], others: Sequence[Usage]) -> bool:
    """Compare request by request, so that one long input does not decide it."""
    now, before = ([r.cached_input_tokens / r.input_tokens for r in rs] for rs in (recent, others))
    error = statistics.pstdev(before + now) * math.sqrt(1 / len(now) + 1 / len(before))
    drop = statistics.fmean(before) - statistics.fmean(now)
    return drop > max(STANDARD_ERRORS * error, statistics.fmean(before) / 2)


def _ratio(requests: Sequence[Usage]) -> float:
    return sum(r.cached_input_tokens for r in requests) / sum(r.input_tokens for r in requests)
