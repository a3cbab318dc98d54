"""Find calls by their labels and their words, newest first.

Words are matched here, not in SQL, because each database has its own idea of case and none knows
width. So nothing is stored for search, and there is nothing more to erase. Calls are read a stretch
at a time, so that the caller can stop when its time is up.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

import sqlalchemy as sa

from scenecall.content.messages import text_of
from scenecall.helpers.words import fold, has_all
from scenecall.ledger.call_lists import OLDEST_FIRST, Condition
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import attempts, requests
from scenecall.wire import MAX_DEADLINE_SECONDS

STRETCH = 500
"""How many calls one transaction looks at."""

_r, _a = requests.c, attempts.c
_INDEXED = {"flow": _r.root_flow, "user": _r.user_id, "tenant": _r.tenant}
"""The narrowest comes first."""
_OF_CALL = _INDEXED | {"scene": _r.scene, "prompt": _r.prompt_id, "version": _r.prompt_version}
_OF_ATTEMPT = {"provider": _a.provider, "model": _a.model}
_LABELS = (_r.call_id, _r.scene, _r.tenant, _r.user_id, _r.root_flow, _r.error)
_NEWEST_FIRST = [column.desc() for column in OLDEST_FIRST]


class Position(NamedTuple):
    """A place in the order of calls."""

    created_at: datetime
    call_id: str


@dataclass(frozen=True)
class Search:
    zone: tzinfo
    """Of the budget's days."""
    words: Sequence[str] = ()
    labels: Mapping[str, str | None] = field(default_factory=dict)
    """Each must be equal. None asks for the calls without that label."""
    failed: bool = False
    since: date | None = None
    until: date | None = None


def ids_named(tx: Transaction, text: str, limit: int) -> Sequence[str]:
    """Return the calls that have this id, or a workflow with this id, at any age."""
    names = [text, fold(text)]
    query = sa.select(_r.call_id, _r.created_at)
    rows = tx.execute(query.where(_r.call_id.in_(names) | _r.workflow_id.in_(names)))
    return [row.call_id for row in sorted(rows, key=lambda row: row.created_at)[::-1][:limit]]


def next_stretch(
    tx: Transaction, search: Search, before: Position | None
) -> tuple[list[Position], Position | None]:
    """Return the matches among the next calls, and where to go on from if there are more."""
    candidates = [*_by_index(search), *([_is_before(before)] if before else [])]
    order = [_INDEXED[name].desc()] if (name := _indexed_label(search)) else []
    keys = sa.select(*OLDEST_FIRST).where(*candidates).order_by(*order, *_NEWEST_FIRST)
    stretch = [Position(*row) for row in tx.execute(keys.limit(STRETCH))]
    if not stretch:
        return [], None
    # The filters are a column, so that no planner can prefer another index to the ids.
    passes = sa.and_(sa.true(), *_filters(search)).label("passes")
    texts = (*_LABELS, _r.tags, _r.messages, _r.examples) if search.words else (_r.call_id,)
    query = sa.select(passes, *texts).where(_r.call_id.in_([key.call_id for key in stretch]))
    found = {
        row.call_id
        for row in tx.execute(query)
        if row.passes and (not search.words or has_all(search.words, searched_texts(row)))
    }
    last = stretch[-1] if len(stretch) == STRETCH else None
    return [key for key in stretch if key.call_id in found], last


def searched_texts(call: Row) -> Iterator[str]:
    """Yield a call's own messages, without the prompt's examples, and then its labels."""
    yield from map(text_of, call.messages[call.examples :])
    yield from (f"{name}={value}" for name, value in call.tags.items())
    yield from filter(None, (getattr(call, column.name) for column in _LABELS))


def _is_before(position: Position) -> Condition:
    moment, call_id = position
    return (_r.created_at <= moment) & ((_r.created_at < moment) | (_r.call_id < call_id))


def _indexed_label(search: Search) -> str | None:
    return next(filter(search.labels.get, _INDEXED), None)


def _by_index(search: Search) -> Iterator[Condition]:
    """Yield only what one index can answer, so that choosing a stretch is always quick."""
    if name := _indexed_label(search):
        # With `=`, PostgreSQL may look for a large tenant among all calls, newest first. That is
        # slow for one that has left. A list, with the label in the order, needs the label's index.
        yield _INDEXED[name].in_([search.labels[name]] * 2)
    elif search.failed:
        yield _r.error.is_not(None)
    if search.since:
        longest_call = timedelta(seconds=MAX_DEADLINE_SECONDS)
        yield _r.created_at >= _midnight(search.since, search.zone) - longest_call
    if search.until:
        yield _r.created_at < _midnight(search.until + timedelta(days=1), search.zone)


def _filters(search: Search) -> Iterator[Condition]:
    labels = search.labels
    yield from (column == labels[name] for name, column in _OF_CALL.items() if name in labels)
    if search.failed:
        yield _r.error.is_not(None) & _r.answer_attempt.is_(None)

    route = [column == labels[name] for name, column in _OF_ATTEMPT.items() if name in labels]
    days = _a.budget_day.between(search.since or date.min, search.until or date.max)
    matching = sa.select(sa.func.count().filter(days, *route)).where(_a.call_id == _r.call_id)
    has_attempt = matching.scalar_subquery() > 0
    if route:
        yield has_attempt
    elif search.since:
        # Spend counts an attempt on its own day, which may be after the day that its call began.
        yield (_r.created_at >= _midnight(search.since, search.zone)) | has_attempt


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)
