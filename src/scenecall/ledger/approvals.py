"""The uses of tools that wait for a person, and who decided each."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from scenecall.ledger import alerts
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import agents, approvals
from scenecall.ledger.tables.agents import IS_UNDECIDED
from scenecall.wire import AgentLabels

_p = approvals.c
_WITH_AGENT = sa.select(
    approvals, agents.c.agent_id, agents.c.scene, agents.c.flow, agents.c.tenant, agents.c.user_id
).join_from(approvals, agents, _p.agent_key == agents.c.agent_key)


def ask(tx: Transaction, agent: AgentLabels, approval_id: str, asked: Mapping[str, Any]) -> None:
    """Record that an approval waits, and add its alert."""
    tx.insert_if_absent(
        approvals,
        agent_key=agent.key,
        approval_id=approval_id,
        tool=asked["tool"],
        arguments=asked["arguments"],
        asked_at=tx.now,
        expires_at=tx.now + timedelta(seconds=asked["timeout_seconds"]),
    )
    # Without the arguments: they are users' text, which erasure could not reach in a chat.
    alerts.add(
        tx,
        f"approval:{agent.key}:{approval_id}",
        "approval_waiting",
        f"Agent {agent.agent_id} waits for approval {approval_id}, to run {asked['tool']}. "
        "See it with `scenecall approvals`.",
        agent=agent.agent_id,
        approval=approval_id,
        tool=asked["tool"],
        tenant=agent.tenant,
    )


def decide(tx: Transaction, key: str, approval_id: str, decision: Mapping[str, Any]) -> None:
    chosen = sa.update(approvals).where(_p.agent_key == key, _p.approval_id == approval_id)
    tx.execute(
        chosen.values(
            decided_at=tx.now,
            approved=decision["approved"],
            decided_by=decision.get("by"),
            reason=decision.get("text"),
            edited_arguments=decision.get("arguments"),
        )
    )


def mark_decided(tx: Transaction, approval: Row, approved: bool, by: str) -> None:
    """Show at once a decision that the agent has taken. It records the whole of it soon after."""
    chosen = sa.update(approvals).where(
        _p.agent_key == approval.agent_key, _p.approval_id == approval.approval_id, IS_UNDECIDED
    )
    tx.execute(chosen.values(decided_at=tx.now, approved=approved, decided_by=by))


def read(tx: Transaction, key: str, approval_id: str) -> Row | None:
    return tx.execute(_WITH_AGENT.where(_p.agent_key == key, _p.approval_id == approval_id)).first()


def withdraw(tx: Transaction, key: str) -> None:
    """Close the approvals of an agent that has ended. They count as neither given nor refused."""
    waiting = sa.update(approvals).where(_p.agent_key == key, IS_UNDECIDED)
    tx.execute(waiting.values(decided_at=tx.now))


def waiting(tx: Transaction, limit: int, tenant: str | None = None) -> Sequence[Row]:
    """Return the waiting approvals of one tenant or of all, oldest first."""
    query = _of_tenant(tenant).where(IS_UNDECIDED, _p.expires_at > tx.now)
    return tx.execute(query.order_by(_p.asked_at).limit(limit)).all()


def decided(tx: Transaction, limit: int, tenant: str | None = None) -> Sequence[Row]:
    """Return the approvals that no longer wait, newest first."""
    query = _of_tenant(tenant).where(_p.decided_at.is_not(None))
    return tx.execute(query.order_by(_p.decided_at.desc()).limit(limit)).all()


def _of_tenant(tenant: str | None) -> sa.Select[*tuple[Any, ...]]:
    return _WITH_AGENT if tenant is None else _WITH_AGENT.where(agents.c.tenant == tenant)
