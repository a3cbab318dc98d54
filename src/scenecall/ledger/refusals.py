"""Calls that ended before they were planned. Each is a request with an error and no attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from scenecall.errors import CallCancelled
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import IS_REFUSED, requests

_r = requests.c


@dataclass(frozen=True)
class Refusals:
    """The calls of one scene that were refused with one error."""

    scene: str | None
    """None for all the names that are no scene's, since callers can invent any number of them."""
    error: str
    calls: int
    first_at: datetime
    last_at: datetime
    example_call_id: str


def by_scene_and_error(tx: Transaction, since: datetime) -> list[Refusals]:
    """Return the refusals since a moment, the most frequent first. It reads no other call."""
    scene = sa.case((sa.text("prompt_id <> ''"), _r.scene))
    calls = sa.func.count()
    query = (
        sa.select(scene, _r.error, calls, sa.func.min(_r.created_at), sa.func.max(_r.created_at))
        .add_columns(sa.func.max(_r.call_id))
        .where(IS_REFUSED, _r.created_at >= since, _r.error != CallCancelled.__name__)
        .group_by(scene, _r.error)
        .order_by(calls.desc(), _r.error)
    )
    return [Refusals(*row) for row in tx.execute(query)]


def latest(tx: Transaction, limit: int, scene: str | None = None) -> Sequence[Row]:
    """Return the latest `limit` calls that ended with no plan, oldest first."""
    query = sa.select(
        *(_r.call_id, _r.created_at, _r.scene, _r.tenant, _r.user_id, _r.root_flow, _r.tags),
        *(_r.error, _r.error_message),
    ).where(IS_REFUSED)
    if scene is not None:
        query = query.where(_r.scene == scene)
    return tx.execute(query.order_by(_r.created_at.desc()).limit(limit)).all()[::-1]
