"""An agent's events, in the order in which every reader sees them.

Positions are given out under the lock of the agent's row. So they have no gaps, and a reader that
has seen one has seen all before it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import agent_events, agents

PAGE_SIZE = 200
_AGENTS_PER_QUERY = 500

_e = agent_events.c
_NEXT_POSITION = (
    sa.update(agents)
    .where(agents.c.agent_key == sa.bindparam("key"))
    .where(agents.c.erased_at.is_(None), agents.c.ended_at.is_(None))
    .values(last_position=agents.c.last_position + 1)
    .returning(agents.c.last_position)
)
_ABOUT = sa.select(_e.position, _e.kind, _e.details).where(
    _e.agent_key == sa.bindparam("key"), _e.subject == sa.bindparam("subject")
)
_OF_KIND = _ABOUT.where(_e.kind == sa.bindparam("kind"))


def append(tx: Transaction, key: str, kind: str, subject: str, **details: Any) -> None:
    """Add an event, unless the agent has ended, was erased, or is not on record."""
    if position := tx.execute(_NEXT_POSITION, {"key": key}).scalar():
        place = {"agent_key": key, "position": position, "created_at": tx.now}
        tx.execute(
            agent_events.insert(), place | {"kind": kind, "subject": subject, "details": details}
        )


def details_of(tx: Transaction, key: str, kind: str, subject: str) -> list[dict[str, Any]]:
    rows = tx.execute(_OF_KIND, {"key": key, "subject": subject, "kind": kind})
    return [row.details for row in rows]


def complete_text(tx: Transaction, key: str, call_id: str, text: str) -> None:
    """Add the events that make a step's text, since its last reset, equal to `text`."""
    pieces: list[str] = []
    for row in sorted(tx.execute(_ABOUT, {"key": key, "subject": call_id}), key=lambda r: r[0]):
        if row.kind == "reset":
            pieces.clear()
        elif row.kind == "text":
            pieces.append(row.details["text"])
    if not text.startswith(seen := "".join(pieces)):
        append(tx, key, "reset", call_id)
        seen = ""
    if text != seen:
        append(tx, key, "text", call_id, text=text[len(seen) :])


def settling(tx: Transaction, key: str, message_id: str) -> Row | None:
    """Return the end of the turn that answered a message, or the event that dropped it."""
    sent = tx.execute(_OF_KIND, {"key": key, "subject": message_id, "kind": "message"}).scalar()
    if sent is None:
        return None
    later = sa.select(agent_events).where(_e.agent_key == key, _e.position > sent)
    query = later.where(_e.kind.in_(["turn_end", "refused"])).order_by(_e.position)
    with tx.execute(query) as rows:
        for row in rows:
            was_taken = message_id in row.details.get("message_ids", ())
            if (row.kind, row.subject) == ("refused", message_id) or (
                was_taken and not row.details.get("error")
            ):
                return row
    return None


def page(tx: Transaction, key: str, after: int) -> Sequence[Row]:
    query = sa.select(agent_events).where(_e.agent_key == key, _e.position > after)
    return tx.execute(query.order_by(_e.position).limit(PAGE_SIZE)).all()


def last_positions(tx: Transaction, positions: Mapping[str, int]) -> Sequence[Row]:
    """Return how far each of these agents has written. Its end counts as one more event."""
    a, keys = agents.c, list(positions)
    is_over = a.ended_at.is_not(None) | a.erased_at.is_not(None)
    position = a.last_position + sa.case((is_over, 1), else_=0)
    query = sa.select(a.agent_key.label("call_id"), position.label("position"))
    rows: list[Row] = []
    for start in range(0, len(keys), _AGENTS_PER_QUERY):
        rows += tx.execute(query.where(a.agent_key.in_(keys[start : start + _AGENTS_PER_QUERY])))
    return rows
