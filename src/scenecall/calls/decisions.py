"""What admission can say to an attempt: send, wait in a line, or end."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from scenecall.calls.waiting_room import ANSWER_LINE
from scenecall.errors import DeadlineExceeded, SceneError
from scenecall.ledger import queue
from scenecall.providers.routes import Route, split_route
from scenecall.wire import Answer, Plan, RouteRequest


@dataclass(frozen=True)
class AdmittedAttempt:
    """An attempt that may send its request."""

    attempt: int
    route: Route
    key: str | None
    """The variable that holds its API key, if the provider has a pool."""
    caller: str
    started_at: datetime
    hold_nanos: int
    timeout_seconds: float
    is_probe: bool
    lines_freed: Sequence[str]
    """The lines that may move when it ends."""
    admitted_at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Wait:
    """The request must stand in a line, and ask again when it reaches the front."""

    line: str
    need: int = 0
    """How much of the line's slots, tokens or money it needs."""
    ask_again_seconds: float | None = None
    """When its patience ends."""
    tries: int = 0
    """In a breaker's line, a request that has failed less often makes a better probe."""

    @property
    def is_for_answer(self) -> bool:
        """It waits for an equal request. That needs no order, and so no place in the ledger."""
        return self.line.startswith(ANSWER_LINE)


Decision = AdmittedAttempt | Wait | Answer | SceneError
"""An error is returned, not raised: raising would roll back the row that records a refusal."""


def waiter_of(route_request: RouteRequest) -> queue.Waiter:
    plan = route_request.plan
    provider, model = split_route(route_request.route)
    return queue.Waiter(plan.call_id, provider, model, plan.critical, plan.started_at)


def outwaited(plan: Plan) -> DeadlineExceeded:
    return DeadlineExceeded(
        f"The call's deadline of {plan.deadline_seconds:g} s passed, or came too near, "
        "while it waited for the answer to an equal request."
    )


def crowded_out(plan: Plan) -> DeadlineExceeded:
    return DeadlineExceeded(
        f"The call's deadline of {plan.deadline_seconds:g} s passed, or came too near, "
        "while other calls held the budget or the provider's slots."
    )
