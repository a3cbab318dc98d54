"""What a reply means for its row, the budget and the breaker. No I/O."""

from dataclasses import dataclass, replace
from typing import Any

from scenecall.calls.decisions import AdmittedAttempt
from scenecall.calls.paid_request import Judgement
from scenecall.calls.route_health import RouteReport, fixed_rule
from scenecall.ledger.attempts import Settlement, probe_name
from scenecall.ledger.breaker import SILENCE_TO_OPEN, Health, HealthReport
from scenecall.ledger.tables import Outcome
from scenecall.providers.faults import Fault
from scenecall.providers.replies import Reply

SHORTEST_SILENCE_SECONDS = 4
"""A wait that a shorter deadline ends says nothing about the route."""

# What the request itself can cause is left out: moderation, length, and an empty answer.
_HEALTH = {
    None: Health.GOOD,
    Fault.UNREACHABLE: Health.FAULT,
    Fault.CONNECTION_LOST: Health.FAULT,
    Fault.SERVER_ERROR: Health.FAULT,
    Fault.MALFORMED: Health.FAULT,
    Fault.CUT: Health.FAULT,
    Fault.TIMEOUT: Health.SILENCE,
    Fault.BAD_KEY: Health.BAD_KEY,
    Fault.NO_BALANCE: Health.NO_BALANCE,
    Fault.QUOTA: Health.NO_BALANCE,
    Fault.LOCKED: Health.NO_BALANCE,
    Fault.NO_MODEL: Health.NO_MODEL,
}
_OUTCOMES = {
    Fault.UNREACHABLE: Outcome.UNREACHABLE,
    Fault.TIMEOUT: Outcome.TIMEOUT,
    Fault.MODERATION: Outcome.CONTENT_REFUSED,
    Fault.OVERSIZED: Outcome.INVALID_OUTPUT,
    Fault.CHECK_RAISED: Outcome.INVALID_OUTPUT,
}


@dataclass(frozen=True)
class Interruption:
    """We stopped waiting for reasons of our own."""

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


def settlement_of(admitted: AdmittedAttempt, judgement: Judgement) -> Settlement:
    """Return what to write in the attempt's row."""
    reply, exchange = judgement.reply, judgement.exchange
    billed = _billed(admitted, reply)
    if reply.fault is not None:
        outcome = _OUTCOMES.get(reply.fault, Outcome.PROVIDER_ERROR)
        error = {"error_class": reply.fault.value, "error_message": reply.problem}
    elif judgement.problem is not None:
        outcome = judgement.outcome
        error = {"error_class": outcome.value, "error_message": judgement.problem}
    else:
        return replace(billed, outcome=judgement.outcome, answers_call=True, exchange=exchange)
    kept = exchange if exchange.answer or exchange.reasoning or exchange.tool_calls else None
    return replace(billed, outcome=outcome, exchange=kept, columns=billed.columns | error)


def _billed(admitted: AdmittedAttempt, reply: Reply) -> Settlement:
    sent = reply.fault is not Fault.UNREACHABLE
    cost = 0 if reply.rejected or not sent else None
    columns: dict[str, Any] = {
        "http_status": reply.status,
        "finish_reason": reply.finish_reason,
        "served_model": reply.served_model,
        "provider_request_id": reply.request_id,
    }
    if reply.usage is not None:
        thought = bool(reply.usage.reasoning_tokens or reply.reasoning)
        rates = admitted.route.price.rates(admitted.started_at, reply.usage.input_tokens, thought)
        cost = rates.nanos(reply.usage)
        columns |= rates.columns(reply.usage) | {"miss_nanos": rates.miss_nanos(reply.usage)}
    return Settlement(Outcome.OK, cost, sent, columns=columns)


def report_of(
    admitted: AdmittedAttempt,
    call_id: str,
    ending: Reply | Interruption,
    seconds: float,
    proves_silence: bool,
) -> RouteReport:
    """Return what an attempt that was out for `seconds` shows about its route."""
    rule = fixed_rule(admitted.route)
    if isinstance(ending, Interruption):
        # Under a fixed rule one report may open the breaker, so it must be a long silence itself.
        long_wait = SILENCE_TO_OPEN.total_seconds() if rule else SHORTEST_SILENCE_SECONDS
        silent = ending is DEADLINE and seconds >= long_wait
        reply, health = Reply(Fault.TIMEOUT), Health.SILENCE if silent else Health.UNKNOWN
    else:
        reply, health = ending, _HEALTH.get(ending.fault, Health.UNKNOWN)
    if health is Health.SILENCE and not proves_silence:
        health = Health.UNKNOWN
    return RouteReport(
        admitted.route,
        admitted.key,
        call_id,
        probe_name(call_id, admitted.attempt),
        HealthReport(
            health, reply.public_problem, rule, admitted.caller, seconds, admitted.is_probe
        ),
        rate_limited=reply.fault is Fault.RATE_LIMITED,
        retry_after_seconds=reply.retry_after_seconds,
        stated_limit=reply.stated_concurrency_limit,
    )
