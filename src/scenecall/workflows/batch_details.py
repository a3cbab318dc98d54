"""A batch's Current Details in the Temporal UI. Setting them makes no command."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from temporalio import workflow

from scenecall.errors import SceneError
from scenecall.helpers.money import to_nanos
from scenecall.wire import Answer, BatchTotals
from scenecall.workflows.markdown import as_code, cost, paragraphs

MAX_LINES_SHOWN = 10


class BatchDetails:
    def __init__(self) -> None:
        self.totals = BatchTotals()
        self._state = ""
        self._open_lines: list[int] = []
        self._last_failure: str | None = None

    def set_state(self, state: str) -> None:
        self._state = state
        self._show()

    @contextlib.contextmanager
    def waiting_for(self, number: int) -> Iterator[None]:
        self._open_lines.append(number)
        self._show()
        try:
            yield
        finally:
            self._open_lines.remove(number)
            self._show()

    def answered(self, answer: Answer) -> None:
        self.totals = replace(
            self.totals, answered=self.totals.answered + 1, currency=answer.currency
        )
        self._add_cost(answer.cost_nanos, answer.cost_estimated)

    def failed(self, number: int, error: SceneError) -> None:
        self.totals = replace(self.totals, failed=self.totals.failed + 1)
        why = as_code(str(error), 500)
        self._last_failure = f"Line {number} failed with {type(error).__name__}. {why}"
        self._add_cost(to_nanos(error.cost) if error.cost else 0, error.cost_estimated)

    def _add_cost(self, nanos: int, is_estimate: bool) -> None:
        self.totals = replace(
            self.totals,
            cost_nanos=self.totals.cost_nanos + nanos,
            cost_estimated=self.totals.cost_estimated or is_estimate,
        )
        self._show()

    def _show(self) -> None:
        totals, lines = self.totals, self._open_lines
        numbers = ", ".join(map(str, lines[:MAX_LINES_SHOWN]))
        more = f" and {len(lines) - MAX_LINES_SHOWN} more" if len(lines) > MAX_LINES_SHOWN else ""
        spent = cost(totals.cost_nanos, totals.currency, totals.cost_estimated)
        details = paragraphs(
            self._state,
            f"Waiting for lines: {numbers}{more}." if lines else None,
            f"Lines answered: {totals.answered}. Failed: {totals.failed}. Cost so far: {spent}.",
            self._last_failure,
        )
        workflow.set_current_details(details)
