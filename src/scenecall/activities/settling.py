"""What a reply means for its row, the budget and the breaker. No I/O."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from scenecall import schemas, tools
from scenecall.activities.admission import Ticket
from scenecall.errors import InvalidOutput
from scenecall.ledger.attempts import Exchange, Settlement
from scenecall.ledger.breaker import Health, Signal
from scenecall.ledger.calls import Content
from scenecall.ledger.tables import Outcome
from scenecall.money import plain
from scenecall.providers.faults import ACCOUNT, TRANSIENT, Fault
from scenecall.providers.replies import Reply
from scenecall.requests import payload_size
from scenecall.wire import MAX_PAYLOAD_BYTES

_CORRECTION = "That answer was rejected: {}\nReply again with only the corrected json."
_OUTCOMES = {
    Fault.UNREACHABLE: Outcome.UNREACHABLE,
    Fault.TIMEOUT: Outcome.TIMEOUT,
    Fault.MODERATION: Outcome.CONTENT_REFUSED,
    Fault.OVERSIZED: Outcome.INVALID_OUTPUT,
}


@dataclass(frozen=True)
class Interruption:
    """We stopped waiting for reasons of our own, which say nothing about the provider."""

    outcome: Outcome
    error_class: str
    message: str

    def settlement(self, sent: bool) -> Settlement:
        columns = {"error_class": self.error_class, "error_message": self.message}
        if sent:
            return Settlement(self.outcome, cost_nanos=None, columns=columns)
        return Settlement(Outcome.UNREACHABLE, cost_nanos=0, sent=False, columns=columns)


DEADLINE = Interruption(Outcome.CANCELLED, "deadline", "the call's deadline passed")
CANCELLED = Interruption(Outcome.CANCELLED, "cancelled", "the call was cancelled or terminated")
STALLED = Interruption(Outcome.LOST, "worker_stalled", "its worker stalled before sending it")
SHUTDOWN = Interruption(Outcome.LOST, "worker_shutdown", "its worker was shut down")


def settlement_of(
    ticket: Ticket, reply: Reply, content: Content, model: type[BaseModel] | None
) -> Settlement:
    schema = content.output_schema
    tool_calls = _judged_tool_calls(reply, content.tools) if content.tools else []
    if not (reply.fault or reply.text.strip() or tool_calls or reply.finish_reason == "length"):
        reply = replace(reply, fault=Fault.EMPTY)
    if payload_size([reply.text, tool_calls]) > MAX_PAYLOAD_BYTES:
        reply = replace(reply, fault=Fault.OVERSIZED, detail=f"over {MAX_PAYLOAD_BYTES:,} bytes")
    billed = _billed(ticket, reply)
    exchange = Exchange(reply.text, reply.reasoning, tool_calls)

    def unusable(outcome: Outcome, error_class: str, message: str, said: Exchange) -> Settlement:
        columns = billed.columns | {"error_class": error_class, "error_message": message}
        kept = said if said.answer or said.reasoning or said.tool_calls else None
        return replace(billed, outcome=outcome, exchange=kept, columns=columns)

    if reply.fault is not None:
        outcome = _OUTCOMES.get(reply.fault, Outcome.PROVIDER_ERROR)
        return unusable(outcome, reply.fault, reply.problem, exchange)
    if reply.finish_reason == "length":
        if schema is None and reply.text.strip() and not tool_calls:
            return replace(billed, outcome=Outcome.TRUNCATED, answers_call=True, exchange=exchange)
        message = "the answer was cut at the output cap; raise max_output_tokens"
        return unusable(Outcome.TRUNCATED, "truncated", message, exchange)
    if schema is not None and not tool_calls:
        try:
            start, end = schemas.judge(reply.text, schema, model)
        except InvalidOutput as problem:
            exchange = replace(exchange, correction=_CORRECTION.format(problem))
            message = f"the answer was invalid: {problem}"
            return unusable(Outcome.INVALID_OUTPUT, "invalid_output", message, exchange)
        exchange = replace(exchange, output_start=start, output_end=end)
    return replace(billed, answers_call=True, exchange=exchange)


def _judged_tool_calls(reply: Reply, offered: str) -> list[dict[str, Any]]:
    parameters = tools.parameters_by_name(offered)
    return [
        call | {"problem": tools.problem_with(call["name"], call["arguments"], parameters)}
        for call in reply.tool_calls
    ]


def _billed(ticket: Ticket, reply: Reply) -> Settlement:
    sent = reply.fault is not Fault.UNREACHABLE
    cost = 0 if reply.rejected or not sent else None
    columns: dict[str, Any] = {
        "http_status": reply.status,
        "finish_reason": reply.finish_reason,
        "served_model": reply.served_model,
        "provider_request_id": reply.request_id,
    }
    if reply.usage is not None:
        rates = ticket.route.price.rates(ticket.started_at, reply.usage.input_tokens)
        cost = rates.nanos(reply.usage)
        columns |= vars(reply.usage) | {
            "miss_nanos": rates.miss_nanos(reply.usage),
            "rate_input": plain(rates.input),
            "rate_cached_input": plain(rates.cached_input),
            "rate_output": plain(rates.output),
            "rate_band": rates.band,
        }
    settings = ticket.route.settings.breaker
    reason = reply.public_problem
    signal = Signal(_health(reply), reason, settings.failures, settings.cooldown_seconds)
    return Settlement(Outcome.OK, cost, sent, signal=signal, columns=columns)


def _health(reply: Reply) -> Health:
    if reply.fault is None:
        return Health.GOOD
    if reply.fault in ACCOUNT:
        return Health.ACCOUNT_FAULT
    return Health.FAULT if reply.fault in TRANSIENT else Health.UNKNOWN
