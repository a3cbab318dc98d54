"""What a core scene may serve: content that was evaluated, and then promoted."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import IS_CANARY, Outcome, attempts, evaluations, promotions


@dataclass(frozen=True)
class Candidate:
    scene: str
    prompt_hash: str
    prompt_version: str


def record_evaluation(
    tx: Transaction, candidate: Candidate, run: str, cases: int, passes: int, passed: bool
) -> None:
    result = {"evaluation_id": run, "cases": cases, "passes": passes, "passed": passed}
    tx.execute(evaluations.insert(), vars(candidate) | result | {"recorded_at": tx.now})


def latest_evaluation(tx: Transaction, candidate: Candidate) -> Row | None:
    query = sa.select(evaluations).where(_matches(evaluations, candidate))
    return tx.execute(query.order_by(evaluations.c.recorded_at.desc()).limit(1)).first()


def evaluations_of(tx: Transaction, scene: str) -> Sequence[Row]:
    """Return the evaluations of all a scene's versions, latest first."""
    query = sa.select(evaluations).where(evaluations.c.scene == scene)
    return tx.execute(query.order_by(evaluations.c.recorded_at.desc())).all()


def is_evaluated(tx: Transaction, candidate: Candidate) -> bool:
    """Return whether the latest evaluation passed. One lucky earlier pass does not count."""
    latest = latest_evaluation(tx, candidate)
    return latest is not None and bool(latest.passed)


def canary_calls(tx: Transaction, candidate: Candidate) -> int:
    answered = attempts.c.outcome == Outcome.OK
    query = sa.select(sa.func.count(attempts.c.call_id.distinct()))
    return tx.execute(query.where(IS_CANARY, _matches(attempts, candidate), answered)).scalar_one()


def promotion(tx: Transaction, candidate: Candidate) -> Row | None:
    return tx.execute(sa.select(promotions).where(_matches(promotions, candidate))).first()


def promote(tx: Transaction, candidate: Candidate, grounds: str) -> None:
    tx.insert_if_absent(promotions, **vars(candidate), grounds=grounds, recorded_at=tx.now)


def has_baseline(tx: Transaction, scene: str) -> bool:
    known = sa.select(promotions.c.scene).where(promotions.c.scene == scene)
    return tx.execute(known.limit(1)).first() is not None


def record_baseline(tx: Transaction, scene: str, candidates: Sequence[Candidate]) -> None:
    """Promote what a scene serves when it is first seen as core. Later, do nothing."""
    if not has_baseline(tx, scene):
        for candidate in candidates:
            promote(tx, candidate, "it was in use when the scene became core")


def _matches(table: sa.Table, candidate: Candidate) -> sa.ColumnElement[bool]:
    return (table.c.scene == candidate.scene) & (table.c.prompt_hash == candidate.prompt_hash)
