"""Notice a prompt version whose cache hits have collapsed, whatever the cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scenecall.ledger import reports
from scenecall.ledger.database import Row, Transaction

LOOK_BACK_REQUESTS = 20_000
SAMPLE_REQUESTS = 20
"""Enough that a new version's first misses, which warm the cache, raise no flag."""
USEFUL_RATIO = 0.2


@dataclass(frozen=True)
class Collapse:
    scene: str
    provider: str
    prompt_id: str
    prompt_version: str
    recent: float
    earlier: float


def collapses(tx: Transaction) -> Iterator[Collapse]:
    """Yield each prompt version whose cache hit ratio has collapsed.

    A version's latest requests are compared with the scene's other requests to that provider.
    """
    groups: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in reports.latest_usage(tx, LOOK_BACK_REQUESTS):
        groups[row.scene, row.provider].append(row)
    for (scene, provider), rows in groups.items():
        # Only versions that are still served: one that was rolled back is no longer news.
        served = {(row.prompt_id, row.prompt_version) for row in rows[: 5 * SAMPLE_REQUESTS]}
        for version in sorted(served):
            recent: list[Row] = []
            others: list[Row] = []
            for row in rows:
                is_sample = (row.prompt_id, row.prompt_version) == version
                (recent if is_sample and len(recent) < SAMPLE_REQUESTS else others).append(row)
            if min(len(recent), len(others)) < SAMPLE_REQUESTS:
                continue
            now, before = _ratio(recent), _ratio(others)
            if before >= USEFUL_RATIO and now < before / 2:
                yield Collapse(scene, provider, *version, now, before)


def _ratio(rows: Sequence[Row]) -> float:
    return float(sum(r.cached_input_tokens for r in rows) / sum(r.input_tokens for r in rows))
