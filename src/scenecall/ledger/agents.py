"""An agent's row: whose it is, how far its conversation has come, and how it ended."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from scenecall.content.messages import Message
from scenecall.ledger import agent_events, approvals, conversations, erasure
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import agents, attempts, requests
from scenecall.wire import INTERRUPTED, AgentLabels, AgentNews, NewEvent

_a = agents.c
_IS_AGENT = _a.agent_key == sa.bindparam("key")
_READ = sa.select(*(column for column in _a if column.name != "unanswered")).where(_IS_AGENT)
_LOCK = _READ.with_for_update()
_UPDATE = sa.update(agents).where(_IS_AGENT)
_SHOWN_TO_PARENT = ("approval", "decision", "tool_missing")


def record(tx: Transaction, news: AgentNews, store_text: bool) -> bool:
    """Store an agent's news, and return False if it has been erased. This is safe to repeat."""
    agent = news.agent
    if agent.parent:
        lock(tx, agent.parent.key)  # Before its child's, as erasure does.
    row = lock(tx, agent.key) or _begin(tx, agent)
    if row.erased_at is None and not _is_out_of_date(tx, row, news):
        unanswered = news.unanswered if store_text and news.unanswered else None
        state = {"conversation": news.conversation, "unanswered": unanswered, "updated_at": tx.now}
        # A message that comes just as an agent ends makes Temporal take that end back.
        tx.execute(_UPDATE, {"key": agent.key, "ended_at": None, "error": None, **state})
    for event in news.events:
        if event.kind != "end" and row.erased_at is None and _is_new(tx, agent.key, event):
            _add(tx, agent, event if store_text else _without_text(event))
    if news.events and (last := news.events[-1]).kind == "end":
        end(tx, agent.key, last.details.get("error"), last.details["cost_nanos"])
    if row.erased_at is not None:
        return False
    has_message = any(event.kind == "message" for event in news.events)
    return not (has_message and store_text and _has_expired(tx, news.conversation))


def _is_out_of_date(tx: Transaction, row: Row, news: AgentNews) -> bool:
    """Return whether the news is old. A frozen worker writes it when it wakes."""
    return bool(row.ended_at or news.events) and not any(
        event.kind == "end" or _is_new(tx, news.agent.key, event) for event in news.events
    )


def _is_new(tx: Transaction, key: str, event: NewEvent) -> bool:
    """Return whether the event is not stored yet. A message may be refused at several times."""
    stored = agent_events.details_of(tx, key, event.kind, event.id)
    return all(each.get("time") != event.details.get("time") for each in stored)


def _begin(tx: Transaction, agent: AgentLabels) -> Row:
    erased = erasure.last_erased(tx, agent.user, agent.tenant) if agent.user else None
    tx.insert_if_absent(
        agents,
        agent_key=agent.key,
        agent_id=agent.agent_id,
        scene=agent.scene,
        flow=agent.flow,
        tenant=agent.tenant,
        user_id=agent.user,
        keep_open=agent.keep_open,
        parent_key=agent.parent.key if agent.parent else None,
        last_position=0,
        started_at=tx.now,
        updated_at=tx.now,
        erased_at=erased if erased and erased.timestamp() >= agent.asked_at else None,
    )
    return tx.execute(_LOCK, {"key": agent.key}).one()


def _add(tx: Transaction, agent: AgentLabels, event: NewEvent) -> None:
    details = dict(event.details)
    if event.kind == "step":
        agent_events.complete_text(tx, agent.key, event.id, details.pop("text", ""))
    elif event.kind == "approval":
        approvals.ask(tx, agent, event.id, details)
    elif event.kind == "decision":
        approvals.decide(tx, agent.key, event.id, details)
    agent_events.append(tx, agent.key, event.kind, event.id, **details)
    if agent.parent and event.kind in _SHOWN_TO_PARENT:
        subject = f"{agent.parent.path}/{event.id}"
        agent_events.append(tx, agent.parent.key, event.kind, subject, **details)


def _without_text(event: NewEvent) -> NewEvent:
    return NewEvent(event.kind, event.id, event.details | {"text": "", "arguments": None})


def _has_expired(tx: Transaction, conversation: str | None) -> bool:
    erased_at = sa.select(requests.c.erased_at).where(requests.c.call_id == conversation)
    return tx.execute(erased_at).scalar() is not None


def end(tx: Transaction, key: str, error: str | None, cost_nanos: int | None = None) -> None:
    ending = {"key": key, "ended_at": tx.now, "error": error, "cost_nanos": cost_nanos}
    tx.execute(_UPDATE.where(_a.ended_at.is_(None)), ending)
    approvals.withdraw(tx, key)


def lock(tx: Transaction, key: str) -> Row | None:
    return tx.execute(_LOCK, {"key": key}).first()


def read(tx: Transaction, key: str) -> Row | None:
    return tx.execute(_READ, {"key": key}).first()


def latest_key(tx: Transaction, agent_id: str) -> str | None:
    """Return the key of the last agent that had this id."""
    query = sa.select(_a.agent_key).where(_a.agent_id == agent_id)
    key: str | None = tx.execute(query.order_by(_a.started_at.desc()).limit(1)).scalar()
    return key


def unanswered_after(tx: Transaction, conversation: str, tenant: str | None) -> list[Message]:
    """Return what the last agent to stop at this answer had ready for its next step."""
    query = sa.select(_a.unanswered, _a.error).where(
        _a.conversation == conversation, _a.tenant == tenant, _a.unanswered.is_not(None)
    )
    row = tx.execute(query.order_by(_a.updated_at.desc()).limit(1)).first()
    # An agent that has not failed will answer its users' messages itself.
    return [m for m in row.unanswered if row.error or m["role"] == "tool"] if row else []


def transcript(tx: Transaction, key: str) -> list[Message]:
    """Return the agent's whole conversation, and then what waits for its next step."""
    row = tx.execute(sa.select(agents).where(_IS_AGENT), {"key": key}).first()
    if row is None or row.erased_at is not None:
        return []
    past = conversations.whole(tx, row.conversation) if row.conversation else []
    is_running = row.ended_at is None
    waiting = (m for m in row.unanswered or () if not (is_running and m["content"] == INTERRUPTED))
    return [*past, *waiting]


def tagged_spend(tx: Transaction, flow: str, tag: str, value: str, since: datetime) -> int:
    c = attempts.c
    # `since` only narrows the search, and is from Temporal's clock, not the database's.
    recent = c.started_at > since - timedelta(hours=1)
    query = sa.select(sa.func.sum(c.cost_nanos)).where(c.root_flow == flow, recent)
    return int(tx.execute(query.where(c.tags[tag].as_string() == value)).scalar() or 0)
