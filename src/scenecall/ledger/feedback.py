"""Callers' scores for their calls. A comment is kept for just as long as its call's text."""

from collections.abc import Container, Sequence
from datetime import datetime

import sqlalchemy as sa

from scenecall.errors import UnknownCall
from scenecall.helpers.text import shorten
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import feedback, requests
from scenecall.wire import Feedback

_f, _r = feedback.c, requests.c
_COPIED = ("scene", "prompt_version", "variant", "track")


def record(tx: Transaction, given: Feedback, scenes: Container[str] | None = None) -> Row:
    """Store the feedback in place of any that the call had, and return what is stored."""
    query = sa.select(*(_r[name] for name in _COPIED), _r.tenant, _r.created_at, _r.erased_at)
    # The lock keeps an erasure, or other feedback, from coming between this read and the write.
    call = tx.execute(query.where(_r.call_id == given.call_id).with_for_update()).first()
    # A call of another tenant, or outside `scenes`, looks just like one that does not exist.
    is_own = call is not None and (given.any_tenant or call.tenant == given.tenant)
    if call is None or not is_own or (scenes is not None and call.scene not in scenes):
        raise UnknownCall(f"There is no call '{shorten(given.call_id, 200)}'.")
    tx.execute(sa.delete(feedback).where(_f.call_id == given.call_id))
    insert = feedback.insert().values(
        **{name: getattr(call, name) for name in _COPIED},
        call_id=given.call_id,
        called_at=call.created_at,
        score=given.score,
        comment=None if call.erased_at else given.comment,
        given_at=tx.now,
    )
    return tx.execute(insert.returning(_f.call_id, _f.score, _f.comment)).one()


def of_call(tx: Transaction, call_id: str) -> Row | None:
    query = sa.select(_f.score, _f.comment, _f.given_at).where(_f.call_id == call_id)
    return tx.execute(query).first()


def by_version(tx: Transaction, scene: str, since: datetime) -> Sequence[Row]:
    """Return the count and the sum of the scores of calls that were made since a moment."""
    groups = (_r.prompt_id, _f.prompt_version, _f.variant, _f.track)
    query = sa.select(*groups, sa.func.count().label("scores"), sa.func.sum(_f.score).label("sum"))
    # The time is given for both tables, or PostgreSQL reads every request to join them.
    query = query.join_from(feedback, requests, _f.call_id == _r.call_id)
    query = query.where(_r.created_at >= since)
    return tx.execute(query.where(_of_live_calls(scene, since)).group_by(*groups)).all()


def lowest(tx: Transaction, scene: str, since: datetime, limit: int) -> Sequence[Row]:
    query = sa.select(_f.call_id, _f.prompt_version, _f.variant, _f.score, _f.comment)
    query = query.where(_of_live_calls(scene, since)).order_by(_f.score, _f.called_at.desc())
    return tx.execute(query.limit(limit)).all()


def _of_live_calls(scene: str, since: datetime) -> sa.ColumnElement[bool]:
    return (_f.scene == scene) & (_f.called_at >= since) & (_f.track != "evaluation")
