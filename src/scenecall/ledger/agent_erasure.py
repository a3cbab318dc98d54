"""Remove users' text from agents' rows, events and approvals. Who decided what stays."""

from datetime import datetime

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import agent_events, agents, approvals
from scenecall.ledger.tables.agents import HAS_ARGUMENTS, HAS_UNANSWERED, IS_UNDECIDED

ROWS_AT_ONCE = 5000

_NO_TEXT = {"arguments": None, "edited_arguments": None, "reason": None}


def erase(tx: Transaction, which: sa.ColumnElement[bool]) -> None:
    """Erase these agents. Each stops when it next writes to the ledger."""
    keys = sa.select(agents.c.agent_key).where(which)
    tx.execute(keys.order_by(agents.c.started_at).with_for_update()).all()
    tx.execute(sa.update(agents).where(which).values(erased_at=tx.now, unanswered=None))
    tx.execute(sa.delete(agent_events).where(agent_events.c.agent_key.in_(keys)))
    theirs = sa.update(approvals).where(approvals.c.agent_key.in_(keys))
    tx.execute(theirs.values(_NO_TEXT))
    tx.execute(theirs.where(IS_UNDECIDED).values(decided_at=tx.now))


def erase_before(tx: Transaction, cutoff: datetime) -> int:
    """Erase some of the text that is older than this, and return how many events went."""
    idle = sa.update(agents).where(HAS_UNANSWERED, agents.c.updated_at < cutoff)
    tx.execute(idle.values(unanswered=None))
    old = sa.update(approvals).where(HAS_ARGUMENTS, approvals.c.asked_at < cutoff)
    tx.execute(old.where(approvals.c.decided_at.is_not(None)).values(_NO_TEXT))
    tx.execute(old.where(approvals.c.expires_at < tx.now).values(_NO_TEXT))
    e = agent_events.c
    oldest = sa.select(e.agent_key, e.position).where(e.created_at < cutoff)
    chosen = sa.tuple_(e.agent_key, e.position).in_(
        oldest.order_by(e.created_at).limit(ROWS_AT_ONCE)
    )
    return tx.execute(sa.delete(agent_events).where(chosen)).rowcount
