"""Which calls, agents and approvals belong to a flow, or to an agent.

A call names its flow and the workflow that made it. The workflows between those are not on record.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from scenecall.content.messages import Message
from scenecall.ledger.call_lists import OLDEST_FIRST, Condition
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import agent_events, agents, approvals, requests
from scenecall.ledger.tables.agents import IS_UNDECIDED
from scenecall.wire import MAX_AGENT_DEPTH

MOST_ROWS = 500
"""Of approvals, or of events, for one page."""
_CALLS_LOOKED_AT = 5000

_r, _g, _p, _e = requests.c, agents.c, approvals.c, agent_events.c
_APPROVALS = sa.select(approvals, _g.agent_id).join_from(
    approvals, agents, _p.agent_key == _g.agent_key
)


@dataclass(frozen=True)
class Period:
    """From a moment, up to but without another. None leaves that end open."""

    start: datetime | None = None
    end: datetime | None = None

    def holds(self, moment: sa.ColumnElement[datetime]) -> Condition:
        return sa.and_(
            moment >= self.start if self.start else sa.true(),
            moment < self.end if self.end else sa.true(),
        )


def in_flow(flow: str, owner: str | None) -> Condition:
    """`owner` is the tenant that has named the flow for itself, or None for a shared flow."""
    return (_r.root_flow == flow) & (_r.flow_tenant == owner)


def made_by(*workflow_ids: str) -> Condition:
    return _r.parent_flow.in_(workflow_ids)


def first_call(tx: Transaction, which: Condition) -> Row | None:
    labels = (_r.call_id, _r.created_at, _r.scene, _r.tenant, _r.user_id)
    query = sa.select(*labels, _r.root_flow, _r.flow_tenant).where(which)
    return tx.execute(query.order_by(*OLDEST_FIRST).limit(1)).first()


def owners(tx: Transaction, flow: str) -> list[str | None]:
    """Return who has lately had a flow of this name. The shared flow's None comes first."""
    latest = sa.select(_r.flow_tenant).where(_r.root_flow == flow).order_by(_r.created_at.desc())
    query = sa.select(latest.limit(_CALLS_LOOKED_AT).subquery()).distinct()
    return sorted(tx.execute(query).scalars(), key=lambda owner: owner or "")


def agents_named(tx: Transaction, ids: Collection[str], flow: str | None) -> Sequence[Row]:
    """Return the flow's agents that have had one of these ids, oldest first."""
    columns = (column for column in _g if column.name != "unanswered")
    query = sa.select(*columns).where(_g.agent_id.in_(ids), _g.flow == flow)
    return tx.execute(query.order_by(_g.started_at)).all()


def agent_of(call: Row, candidates: Sequence[Row]) -> Row | None:
    """Return the agent that made a call, from among `agents_named`."""
    named = [g for g in candidates if g.agent_id == call.parent_flow]
    if call.agent_key:
        return next((g for g in named if g.agent_key == call.agent_key), None)
    # An agent that 0.1.0 began has calls from before its row.
    begun = [g for g in named if g.started_at <= call.created_at] or named[:1]
    return begun[-1] if begun else None


def time_of(tx: Transaction, agent: Row) -> Period:
    """Return the period in which an id, which may be used again, meant this agent."""
    same_id = sa.select(sa.func.min(_g.started_at)).where(_g.agent_id == agent.agent_id)
    earlier = tx.execute(same_id.where(_g.started_at < agent.started_at)).scalar()
    later = tx.execute(same_id.where(_g.started_at > agent.started_at)).scalar()
    return Period(agent.started_at if earlier else None, later)


def made_in(period: Period, *workflow_ids: str) -> Condition:
    return made_by(*workflow_ids) & period.holds(_r.created_at)


def paid_by_agent(agent_id: str, key: str, flow: Condition, period: Period) -> Condition:
    """Return the condition for an agent's own calls and all that its tools' workflows made."""
    uses = [_r.tags[f"tool_use_{depth}"].as_string() for depth in range(MAX_AGENT_DEPTH)]
    below = [
        sa.func.substr(name, 1, len(above) + 1) == f"{above}/"
        for name in (_r.parent_flow, *uses)
        for above in (agent_id, key)
    ]
    return flow & period.holds(_r.created_at) & sa.or_(made_by(agent_id), *below)


def steps_among(tx: Transaction, which: Condition, calls: int) -> int:
    """Return how many of an agent's first calls were answered steps."""
    is_step = _r.agent_key.is_not(None) | _r.continues.is_not(None) | _r.tools.is_not(None)
    counts = is_step & _r.answer_attempt.is_not(None) & _r.error.is_(None) & (_r.track != "summary")
    first = sa.select(counts.label("counts")).where(which).order_by(*OLDEST_FIRST).limit(calls)
    return tx.execute(sa.select(sa.func.count().filter(first.subquery().c.counts))).scalar_one()


def next_in_conversation(tx: Transaction, call: Row) -> Row | None:
    """Return the call that continued this one, if the same workflow made it soon after."""
    if call.parent_flow is None:
        return None
    later = sa.select(_r.call_id, _r.continues).where(
        made_by(call.parent_flow), _r.created_at >= call.created_at
    )
    rows = tx.execute(later.order_by(*OLDEST_FIRST).limit(MOST_ROWS))
    return next((row for row in rows.all() if row.continues == call.call_id), None)


def approvals_asked(tx: Transaction, keys: Collection[str], period: Period) -> Sequence[Row]:
    query = _APPROVALS.where(_p.agent_key.in_(keys), period.holds(_p.asked_at))
    return tx.execute(query.order_by(_p.asked_at, _p.approval_id).limit(MOST_ROWS)).all()


def waiting_in_flow(tx: Transaction, flow: str, owner: str | None) -> Sequence[Row]:
    return _waiting(tx, (_g.flow == flow) & (sa.true() if owner is None else _g.tenant == owner))


def waiting_for_agent(tx: Transaction, key: str) -> Sequence[Row]:
    """Return the waiting approvals of an agent and of its sub-agents."""
    return _waiting(tx, (_g.agent_key == key) | (_g.parent_key == key))


def _waiting(tx: Transaction, which: Condition) -> Sequence[Row]:
    query = _APPROVALS.where(which, IS_UNDECIDED, _p.expires_at > tx.now)
    return tx.execute(query.order_by(_p.asked_at, _p.approval_id).limit(MOST_ROWS)).all()


def events(
    tx: Transaction, keys: Collection[str], kinds: Collection[str], period: Period
) -> Sequence[Row]:
    query = sa.select(agent_events).where(_e.agent_key.in_(keys), _e.kind.in_(kinds))
    query = query.where(period.holds(_e.created_at)).order_by(_e.agent_key, _e.position)
    return tx.execute(query.limit(MOST_ROWS)).all()


def events_about(tx: Transaction, key: str, subjects: Collection[str]) -> Sequence[Row]:
    query = sa.select(agent_events).where(_e.agent_key == key, _e.subject.in_(subjects))
    return sorted(tx.execute(query), key=lambda event: event.position)


def unanswered(tx: Transaction, key: str) -> list[Message]:
    """Return the messages and tool results that wait for the agent's next step."""
    return tx.execute(sa.select(_g.unanswered).where(_g.agent_key == key)).scalar() or []
