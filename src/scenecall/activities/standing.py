"""Where a step stands, read from its call's rows alone.

An attempt that has just settled and one that is run again after a crash ask the same question
here, and so get the same answer.
"""

from collections.abc import Sequence

from scenecall import errors
from scenecall.errors import SceneError
from scenecall.ledger import attempts
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.faults import TRANSIENT, Fault
from scenecall.wire import Answer, Step, ToolCall

ENDS_STEP: dict[str, type[SceneError]] = {
    Outcome.INVALID_OUTPUT: errors.InvalidOutput,
    Outcome.TRUNCATED: errors.OutputTruncated,
    Outcome.CONTENT_REFUSED: errors.ContentRefused,
    Outcome.PROVIDER_ERROR: errors.ProviderError,
    Outcome.NOT_FILED: errors.ProviderNotFiled,
    Outcome.BREAKER_OPEN: errors.BreakerOpen,
    Outcome.BUDGET_REJECTED: errors.BudgetExceeded,
}


def recorded_answer(tx: Transaction, call: Row, said: Exchange | None = None) -> Answer | None:
    """`said` is for the attempt that has just answered, and so need not read its own text."""
    if call.answer_attempt is None:
        return None
    rows = attempts.of_call(tx, call.call_id)
    row = rows[call.answer_attempt - 1]
    if (said := said or attempts.exchange(tx, call.call_id, row.attempt)) is None:
        raise errors.AnswerErased(f"Call {call.call_id} was answered, but its text is not kept.")
    start, end = said.output_start, said.output_end
    counted = not row.cost_estimated
    return Answer(
        call_id=call.call_id,
        text=said.answer,
        provider=row.provider,
        model=row.model,
        prompt_id=row.prompt_id,
        prompt_version=row.prompt_version,
        variant=row.variant,
        tool_calls=[ToolCall(**call) for call in said.tool_calls],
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
    """A request that is still out counts at its hold."""
    return sum(r.hold_nanos if r.outcome == Outcome.PENDING else r.cost_nanos for r in rows)


def rows_of(step: Step, rows: Sequence[Row]) -> list[Row]:
    return [r for r in rows if (r.route_index, r.reask) == (step.route_index, step.reask)]


def transient_faults(step: Step, rows: Sequence[Row]) -> list[Row]:
    """The tries that a step has used up. Our own crashes and outages are not among them."""
    return [row for row in rows_of(step, rows) if row.error_class in TRANSIENT]


def step_failure(step: Step, rows: Sequence[Row]) -> SceneError | None:
    """Why this step may send nothing more, or None if it may."""
    for row in rows_of(step, rows):
        if row.error_class == Fault.OVERSIZED:
            return errors.AnswerTooLarge(f"{step.route}: {row.error_message}")
        if row.outcome in ENDS_STEP and row.error_class not in TRANSIENT:
            return ENDS_STEP[row.outcome](row.error_message)
    faults = transient_faults(step, rows)
    at_call_limit = sum(row.sent for row in rows) >= step.plan.max_attempts
    if len(faults) >= step.plan.attempts_per_route or (faults and at_call_limit):
        tries = "1 try" if len(faults) == 1 else f"{len(faults)} tries"
        return errors.ProviderError(f"{faults[-1].error_message}, after {tries}")
    if at_call_limit:
        last = next(row for row in reversed(rows) if row.sent)
        return errors.AttemptLimitReached(
            f"the call has used its max_attempts of {step.plan.max_attempts}; "
            f"the last ended as {last.outcome}: {last.error_message}"
        )
    return None
