"""What became of a scene's calls, by prompt version."""

from collections.abc import Sequence
from datetime import date, datetime

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import Dimension, spend_query
from scenecall.ledger.tables import Outcome, attempts, requests

GROUPS = (Dimension.PROMPT, Dimension.VERSION, Dimension.VARIANT, Dimension.TRACK)

_a, _r = attempts.c, requests.c
_LIVE_TRACKS = ("current", "canary")


def of_scene(tx: Transaction, scene: str, first: date, last: date) -> Sequence[Row]:
    """Return the spend of each version on each track, with its calls counted by their fate."""
    calls = sa.func.count(_a.call_id.distinct())
    query = spend_query(GROUPS, first, last, scene=scene).add_columns(
        calls.filter(_a.sent).label("sent_calls"),
        calls.filter(_a.outcome == Outcome.PENDING).label("in_flight"),
        (calls - calls.filter(_a.sent | (_a.outcome == Outcome.SHARED))).label("refused"),
    )
    return tx.execute(query.where(_a.track.in_(_LIVE_TRACKS))).all()


def refused_before_any_attempt(tx: Transaction, scene: str, since: datetime) -> dict[str, int]:
    """Count such calls by their error. They may have been given no version."""
    query = sa.select(_r.error, sa.func.count()).where(
        _r.created_at >= since,
        _r.scene == scene,
        _r.track != "evaluation",
        _r.error.is_not(None),
        # Not NOT EXISTS, for which PostgreSQL may read every attempt in the ledger.
        sa.select(sa.func.count()).where(_a.call_id == _r.call_id).scalar_subquery() == 0,
    )
    return dict(tx.execute(query.group_by(_r.error).order_by(_r.error)).all())
