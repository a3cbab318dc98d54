"""What the HTTP API and the commands ask about agents."""

from collections.abc import Sequence

import sqlalchemy as sa

from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import agent_events, agents, approvals, requests
from scenecall.ledger.tables.agents import IS_UNDECIDED

_a, _e, _p = agents.c, agent_events.c, approvals.c


def last_turn_end(tx: Transaction, key: str) -> Row | None:
    query = sa.select(agent_events).where(_e.agent_key == key, _e.kind == "turn_end")
    return tx.execute(query.order_by(_e.position.desc()).limit(1)).first()


def agent_of_step(tx: Transaction, call_id: str) -> str | None:
    """Return the key of the agent that made this call, if one did."""
    query = sa.select(requests.c.agent_key).where(requests.c.call_id == call_id)
    key: str | None = tx.execute(query).scalar()
    return key


def waiting_in(tx: Transaction, key: str) -> Sequence[Row]:
    """Return the approvals that wait in an agent, or in those below it."""
    return tx.execute(_waiting(tx, (_a.agent_key == key) | (_a.parent_key == key))).all()


def waiting_under(tx: Transaction, id_prefix: str, limit: int) -> Sequence[Row]:
    """Return the approvals that wait in the agents whose ids begin so, or in those below them."""
    root = sa.func.coalesce(_a.parent_key, _a.agent_key)
    theirs = root.startswith(id_prefix, autoescape=True)
    # An agent that a tool's own workflow started has no parent here, and is not the caller's.
    theirs &= ~root.contains("/", autoescape=True)
    above = agents.alias()
    query = _waiting(tx, theirs).join(above, above.c.agent_key == root)
    return tx.execute(query.add_columns(above.c.scene.label("root_scene")).limit(limit)).all()


def _waiting(tx: Transaction, which: sa.ColumnElement[bool]) -> sa.Select[*tuple[object, ...]]:
    query = sa.select(approvals, _a.agent_id, _a.user_id)
    query = query.join_from(approvals, agents, _p.agent_key == _a.agent_key)
    return query.where(which, IS_UNDECIDED, _p.expires_at > tx.now).order_by(_p.asked_at)
