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
from scenecall.providers.faults import TRANSIENT, Fault
from scenecall.wire import Answer, RouteRequest, ToolCall

FINAL_OUTCOMES: dict[str, type[SceneError]] = {
    Outcome.INVALID_OUTPUT: errors.InvalidOutput,
    Outcome.TRUNCATED: errors.OutputTruncated,
    Outcome.CONTENT_REFUSED: errors.ContentRefused,
    Outcome.PROVIDER_ERROR: errors.ProviderError,
    Outcome.NOT_FILED: errors.ProviderNotFiled,
    Outcome.BREAKER_OPEN: errors.BreakerOpen,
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
        tool_calls=[ToolCall(**call) for call in exchange.tool_calls],
        attempts=len(rows),
        cost_nanos=cost_of(rows),
        currency=row.currency,
        output_span=None if start is None or end is None else [start, end],
        truncated=row.outcome == Outcome.TRUNCATED,
        served_model=row.served_model,
        filing_number=row.filing_number,
        input_tokens=row.input_tokens if counted else None,
        cached_input_tokens=row.cached_input_tokens if counted else None,
        output_tokens=row.output_tokens if counted else None,
    )


def cost_of(rows: Sequence[Row]) -> int:
    """Return the rows' cost in nanos. A request that is still out counts at its hold."""
    return sum(r.hold_nanos if r.outcome == Outcome.PENDING else r.cost_nanos for r in rows)


def rows_of(route_request: RouteRequest, rows: Sequence[Row]) -> list[Row]:
    return [
        r
        for r in rows
        if (r.route_index, r.reask) == (route_request.route_index, route_request.reask)
    ]


def used_tries(route_request: RouteRequest, rows: Sequence[Row]) -> list[Row]:
    """Return the rows that have used up a try. Our own crashes and outages are not among them."""
    return [row for row in rows_of(route_request, rows) if row.error_class in TRANSIENT]


def final_failure(route_request: RouteRequest, rows: Sequence[Row]) -> SceneError | None:
    """Return why this request may not be sent again, or None if it may."""
    for row in rows_of(route_request, rows):
        if row.error_class == Fault.OVERSIZED:
            return errors.AnswerTooLarge(f"{route_request.route}: {row.error_message}")
        if row.outcome in FINAL_OUTCOMES and row.error_class not in TRANSIENT:
            return FINAL_OUTCOMES[row.outcome](row.error_message)
    faults = used_tries(route_request, rows)
    at_call_limit = sum(row.sent for row in rows) >= route_request.plan.max_attempts
    if len(faults) >= route_request.plan.attempts_per_route or (faults and at_call_limit):
        tries = "1 try" if len(faults) == 1 else f"{len(faults)} tries"
        return errors.ProviderError(f"{faults[-1].error_message}, after {tries}")
    if at_call_limit:
        last = next(row for row in reversed(rows) if row.sent)
        return errors.AttemptLimitReached(
            f"the call has used its max_attempts of {route_request.plan.max_attempts}; "
            f"the last ended as {last.outcome}: {last.error_message}"
        )
    return None
