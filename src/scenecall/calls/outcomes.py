"""Read how far a call has come from its rows in the ledger.

An attempt that has just settled and one that runs again after a crash both ask here, and so they
decide alike.
"""

from collections.abc import Sequence

from scenecall import errors
from scenecall.errors import SceneError
from scenecall.ledger import attempts
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.faults import ACCOUNT, RETRIED, Fault
from scenecall.wire import Answer, RouteRequest, ToolCall

FINAL_OUTCOMES: dict[str, type[SceneError]] = {
    Outcome.INVALID_OUTPUT: errors.InvalidOutput,
    Outcome.TRUNCATED: errors.OutputTruncated,
    Outcome.CONTENT_REFUSED: errors.ContentRefused,
    Outcome.PROVIDER_ERROR: errors.ProviderError,
    Outcome.NOT_FILED: errors.ProviderNotFiled,
    Outcome.BREAKER_OPEN: errors.BreakerOpen,
    Outcome.THROTTLED: errors.ProviderError,
    Outcome.BUDGET_REJECTED: errors.BudgetExceeded,
}


def recorded_answer(tx: Transaction, call: Row, exchange: Exchange | None = None) -> Answer | None:
    """Return the call's answer, if it has one. The attempt that gave it passes its `exchange`."""
    if call.answer_attempt is None:
        return None
    rows = attempts.of_call(tx, call.call_id)
    row = rows[call.answer_attempt - 1]
    if (exchange := exchange or attempts.exchange(tx, call.call_id, row.attempt)) is None:
        raise errors.AnswerErased(f"Call {call.call_id} was answered, but its text is not kept.")
    start, end = exchange.output_start, exchange.output_end
    counted = not row.cost_estimated
    return Answer(
        call_id=call.call_id,
        text=exchange.answer,
        provider=row.provider,
        model=row.model,
        prompt_id=row.prompt_id,
        prompt_version=row.prompt_version,
        variant=row.variant,
        tool_calls=_tool_calls(exchange),
        attempts=len(rows),
        cost_nanos=cost_of(rows),
        cost_estimated=any(each.cost_estimated for each in rows),
        currency=row.currency,
        output_span=None if start is None or end is None else [start, end],
        output_is_bare=bool(exchange.output_is_bare),
        truncated=_is_truncated(row),
        served_model=row.served_model,
        filing_number=row.filing_number,
        input_tokens=row.input_tokens if counted else None,
        cached_input_tokens=row.cached_input_tokens if counted else None,
        output_tokens=row.output_tokens if counted else None,
        reasoning_tokens=row.reasoning_tokens,
        cache_write_tokens=row.cache_write_tokens or 0,
        dimensions=exchange.dimensions,
        shared=row.outcome == Outcome.SHARED,
    )


def _is_truncated(row: Row) -> bool:
    if row.outcome == Outcome.SHARED:  # It has the finish reason of the attempt that it copies.
        return bool(row.finish_reason == "length")
    return bool(row.outcome == Outcome.TRUNCATED)


def _tool_calls(exchange: Exchange) -> list[ToolCall]:
    fields = exchange.provider_fields.get("tool_calls", {}) if exchange.provider_fields else {}
    extras = (fields.get(call["id"], {}).get("extra_content") for call in exchange.tool_calls)
    return [
        ToolCall(**call, extra_content=extra if isinstance(extra, dict) else None)
        for call, extra in zip(exchange.tool_calls, extras, strict=True)
    ]


def cost_of(rows: Sequence[Row]) -> int:
    """Return the rows' cost in nanos. A request that is still out counts at its hold."""
    return sum(r.hold_nanos if r.outcome == Outcome.PENDING else r.cost_nanos for r in rows)


def rows_of(route_request: RouteRequest, rows: Sequence[Row]) -> list[Row]:
    return [
        r
        for r in rows
        if (r.route_index, r.reask) == (route_request.route_index, route_request.reask)
    ]


def final_error(route_request: RouteRequest, own_rows: Sequence[Row]) -> SceneError | None:
    """Return the error of an attempt that trying again could not mend, if there was one."""
    for row in own_rows:
        if row.error_class == Fault.OVERSIZED:
            return errors.AnswerTooLarge(f"{route_request.route}: {row.error_message}")
        if row.error_class == Fault.CHECK_RAISED:  # Another answer would meet the same bug.
            cause = errors.InvalidOutput(row.error_message)
            return errors.RoutesExhausted.of({route_request.route: cause})
        another_key_may_do = row.error_class in ACCOUNT and row.api_key_name
        passes = row.error_class in (*RETRIED, Fault.RATE_LIMITED) or another_key_may_do
        if row.outcome in FINAL_OUTCOMES and not passes:
            return FINAL_OUTCOMES[row.outcome](row.error_message)
    return None
