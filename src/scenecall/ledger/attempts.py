"""The rows of `ob_ai_call`, and the money that moves as they open and close."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from scenecall.content.messages import Message, ProviderFields
from scenecall.helpers.money import format_nanos
from scenecall.ledger import adjustments, alerts, breaker, budget, call_requests
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import IS_PENDING, Outcome, attempts, exchanges

_NOTHING_USED = {
    **dict.fromkeys(
        ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_tokens"), 0
    ),
    **dict.fromkeys(("cost_nanos", "miss_nanos"), 0),
}
_IN_CALL = attempts.c.call_id == sa.bindparam("id")
_IS_ATTEMPT = _IN_CALL & (attempts.c.attempt == sa.bindparam("number"))
_OF_CALL = Prepared(sa.select(attempts).where(_IN_CALL).order_by(attempts.c.attempt))
_READ = Prepared(sa.select(attempts).where(_IS_ATTEMPT))
_UPDATE = Prepared(sa.update(attempts).where(_IS_ATTEMPT))
_INSERT, _INSERT_EXCHANGE = Prepared(attempts.insert()), Prepared(exchanges.insert())


@dataclass(frozen=True)
class Position:
    """Where an attempt stands in its call."""

    attempt: int
    provider: str
    model: str
    route_index: int
    reask: int
    reason: str
    budget_day: date


@dataclass(frozen=True)
class Exchange:
    answer: str
    reasoning: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    correction: str | None = None
    """The message with which a re-ask tells the model what was wrong."""
    output_start: int | None = None
    output_end: int | None = None
    output_is_bare: bool | None = None
    provider_fields: ProviderFields | None = None
    dimensions: int | None = None
    vectors: bytes | None = None
    """Large, so `exchange` leaves them out, and only `ledger.vectors` reads them."""


@dataclass(frozen=True)
class Settlement:
    outcome: Outcome
    cost_nanos: int | None
    """None where the bill is unknown: the hold then stands as the cost."""
    sent: bool = True
    answers_call: bool = False
    exchange: Exchange | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    """Tokens, rates, latency and the like, by column name."""


def of_call(tx: Transaction, call_id: str) -> Sequence[Row]:
    return tx.all(_OF_CALL, {"id": call_id})


def exchange(tx: Transaction, call_id: str, attempt: int) -> Exchange | None:
    c = exchanges.c
    query = sa.select(*(c[each.name] for each in fields(Exchange) if each.name != "vectors"))
    row = tx.execute(query.where(c.call_id == call_id, c.attempt == attempt)).one_or_none()
    return Exchange(*row) if row else None


def _invalid_answer(rows: Sequence[Row], route_index: int, reask: int) -> Row | None:
    """Return the attempt that a re-ask corrects: the first to be recorded, if there were two."""
    wanted = (route_index, reask, Outcome.INVALID_OUTPUT)
    invalid = [row for row in rows if (row.route_index, row.reask, row.outcome) == wanted]
    return min(invalid, key=lambda row: (row.settled_at, row.attempt), default=None)


def follow_up(tx: Transaction, call_id: str, route_index: int, reask: int) -> list[Message]:
    """Return what a re-ask sends after the call's messages: the last answer, and its fault."""
    last = _invalid_answer(of_call(tx, call_id), route_index, reask - 1) if reask else None
    said = exchange(tx, call_id, last.attempt) if last else None
    if said is None or said.correction is None:
        return []
    # Tool calls would each need a result, and some servers refuse an empty turn.
    called = ", ".join(call["name"] for call in said.tool_calls[:10])
    return [
        Message(role="assistant", content=said.answer if said.answer.strip() else f"[{called}]"),
        Message(role="user", content=said.correction),
    ]


def probe_name(call_id: str, attempt: int) -> str:
    return f"{call_id}#{attempt}"


def refuse(tx: Transaction, call: Row, position: Position, outcome: Outcome, message: str) -> None:
    columns = {"sent": False, "hold_nanos": 0, "settled_at": tx.now, "error_message": message}
    insert_row(tx, call, position, outcome, columns)


def admit(tx: Transaction, call: Row, position: Position, columns: dict[str, Any]) -> None:
    """Write the pending row, which must be committed before the request is sent."""
    insert_row(tx, call, position, Outcome.PENDING, columns | {"sent": True})


def insert_row(
    tx: Transaction, call: Row, position: Position, outcome: Outcome, columns: dict[str, Any]
) -> None:
    labels = {name: getattr(call, name) for name in call_requests.LABEL_COLUMNS}
    state = {"outcome": outcome, "cost_estimated": False, "started_at": tx.now}
    tx.change(_INSERT, labels | vars(position) | _NOTHING_USED | state | columns)


def settle(tx: Transaction, call_id: str, attempt: int, settlement: Settlement) -> None:
    """Record what the attempt's own worker saw. Doing so again changes nothing."""
    call = call_requests.lock(tx, call_id)
    if call.erased_at is not None:
        unquoted = {"error_message": settlement.columns.get("error_class")}
        settlement = replace(settlement, exchange=None, columns=settlement.columns | unquoted)
    row = tx.one(_READ, {"id": call_id, "number": attempt})
    if row.settled_at is not None:
        return
    on_time = row.outcome == Outcome.PENDING
    if not on_time and settlement.cost_nanos is None and not settlement.answers_call:
        return  # Someone closed it with an estimate, and this knows no better.
    if settlement.exchange is not None:
        key = {"call_id": call_id, "attempt": attempt}
        tx.change(_INSERT_EXCHANGE, key | vars(settlement.exchange))
    if settlement.answers_call:
        call_requests.choose_answer(tx, call_id, attempt)
    columns = {"error_message": None, "sent": settlement.sent, "settled_at": tx.now}
    _close(tx, row, settlement.outcome, settlement.cost_nanos, columns | settlement.columns)


def abandon(tx: Transaction, call_id: str, attempt: int, outcome: Outcome, message: str) -> None:
    """Close a row whose worker has not reported, at its hold. A late settlement corrects that."""
    call_requests.lock(tx, call_id)
    row = tx.one(_READ, {"id": call_id, "number": attempt})
    if row.outcome == Outcome.PENDING:
        breaker.release_probe(tx, row.provider, probe_name(call_id, attempt))
        _close(tx, row, outcome, None, {"error_message": message})


def pending(tx: Transaction, call_id: str) -> Sequence[int]:
    query = sa.select(attempts.c.attempt).where(attempts.c.call_id == call_id, IS_PENDING)
    return tx.execute(query).scalars().all()


def expired(tx: Transaction, limit: int = 1000) -> Sequence[Row]:
    query = sa.select(attempts.c.call_id, attempts.c.attempt)
    return tx.execute(query.where(IS_PENDING, attempts.c.expires_at < tx.now).limit(limit)).all()


def _close(
    tx: Transaction, row: Row, outcome: Outcome, cost: int | None, columns: dict[str, Any]
) -> None:
    charged = row.hold_nanos if cost is None else cost
    state = {"outcome": outcome, "cost_nanos": charged, "cost_estimated": cost is None}
    tx.change(_UPDATE, {"id": row.call_id, "number": row.attempt} | state | columns)
    released = row.hold_nanos if row.outcome == Outcome.PENDING else 0
    if row.cost_estimated:  # A late settlement. A bill may have lowered the estimate since.
        charged -= adjustments.withdraw(tx, row)
    for account in budget.accounts_of(row, row.budget_day):
        budget.charge(tx, account, row.call_id, charged - row.cost_nanos, released)
    if charged > row.hold_nanos:
        _alert_of_passed_hold(tx, row, charged)


def _alert_of_passed_hold(tx: Transaction, row: Row, cost: int) -> None:
    """Add one alert a day for each route, since whatever caused this will cause it again."""
    route = f"{row.provider}/{row.model}"
    bill, hold = format_nanos(cost), format_nanos(row.hold_nanos)
    text = (
        f"{route} billed {bill} {row.currency} for a request whose hold was {hold}, so the cap "
        f"may be passed. The call is {row.call_id}, of scene {row.scene}."
    )
    details: dict[str, Any] = {"route": route, "call_id": row.call_id, "cost": bill, "hold": hold}
    alerts.add(tx, f"hold-{row.budget_day}-{route}", "hold_passed", text, **details)
