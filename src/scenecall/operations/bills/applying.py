"""Set a finished period's estimates to what its bill leaves for them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from scenecall.errors import Unavailable
from scenecall.helpers.money import format_nanos, to_nanos
from scenecall.ledger import adjustments, billed_usage
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Row
from scenecall.operations.bills.findings import findings_of, is_explained
from scenecall.operations.bills.lines import Line


@dataclass(frozen=True)
class Applied:
    attempts: int = 0
    nanos: int = 0
    recorded: str | None = None
    """The operator's action. None if nothing changed."""


def can_be_applied(line: Line) -> bool:
    """Return whether the bill is good evidence of what the line's estimated attempts cost."""
    has_both = line.billed.is_listed and line.recorded.estimated > 0
    return has_both and line.is_finished and is_explained(findings_of(line))


def apply(operator: Operator, provider: str, bill_name: str, lines: Sequence[Line]) -> Applied:
    """Write the adjustments that the lines call for, and record that. Safe to repeat.

    The lines come from an earlier transaction, so that no worker waits while a month is summed.
    """
    amounts: list[tuple[Row, int]] = []
    chosen = [line for line in lines if can_be_applied(line)]
    for line in chosen:
        period = line.period
        estimates = billed_usage.lock_estimates(operator.tx, provider, period.start, period.end)
        rows = [row for row in estimates if row.model in line.recorded.models]
        if len(rows) != line.recorded.estimated:
            raise Unavailable("A late answer changed the ledger meanwhile. Apply the bill again.")
        amounts += _adjustments(line, rows)
    if not amounts:
        return Applied()
    adjustments.add(operator.tx, amounts, operator.name, operator.reason)
    nanos = sum(amount for _, amount in amounts)
    days = sorted({f"{line.period.start:%Y-%m-%d}" for line in chosen})
    action = (
        f"applied {provider}'s bill ({bill_name}) for {' to '.join(sorted({days[0], days[-1]}))}, "
        f"which {'raised' if nanos > 0 else 'lowered'} estimates by "
        f"{format_nanos(abs(nanos), amounts[0][0].currency)}"
    )
    return Applied(len(amounts), nanos, operator.record(action))


def _adjustments(line: Line, rows: Sequence[Row]) -> list[tuple[Row, int]]:
    # No estimate goes below 0 or above its hold, and exact rows never change.
    left = to_nanos(line.billed.cost - line.recorded.exact_cost)
    target = min(max(0, left), sum(row.cost_nanos for row in rows))
    new = [row for row in rows if row.adjustment_nanos is None]
    rest = target - sum(_cost(row) for row in rows if row.adjustment_nanos is not None)
    room, rounding = sum(row.cost_nanos for row in new), to_nanos(line.rounding)
    # Leave what an earlier bill decided, unless this one contradicts it.
    if -rounding <= rest <= room + rounding:
        rows, target = new, min(max(0, rest), room)
    shares = _shares(target, [row.cost_nanos for row in rows])
    return [
        (row, share - _cost(row))
        for row, share in zip(rows, shares, strict=True)
        if share != _cost(row) or row.adjustment_nanos is None
    ]


def _cost(row: Row) -> int:
    return int(row.cost_nanos + (row.adjustment_nanos or 0))


def _shares(amount: int, weights: Sequence[int]) -> list[int]:
    """Divide an amount in proportion to the weights, with no nano left over."""
    whole = sum(weights) or 1
    marks = [amount * so_far // whole for so_far in itertools.accumulate(weights, initial=0)]
    return [after - before for before, after in itertools.pairwise(marks)]
