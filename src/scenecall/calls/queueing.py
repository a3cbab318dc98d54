"""Ask for admission again and again, standing in line between, until there is a decision."""

import time

from scenecall.calls.admission import Admission
from scenecall.calls.context import WorkerContext
from scenecall.calls.decisions import (
    AdmittedAttempt,
    Decision,
    Wait,
    crowded_out,
    outwaited,
    waiter_of,
)
from scenecall.calls.paid_request import PaidRequest
from scenecall.calls.sharing import NotValidated
from scenecall.calls.waiting_room import Seat
from scenecall.errors import Busy, DeadlineExceeded, SceneError, Unavailable
from scenecall.ledger import queue, traffic
from scenecall.ledger.database import Transaction
from scenecall.ledger.traffic import Target
from scenecall.wire import Answer, RouteRequest

LAST_MOMENT_SECONDS = 0.5
"""A request that was sent with less time left would be paid for and never heard."""
SHORTEST_PARKING_SECONDS = 2
LONGEST_PARKING_SECONDS = 60


class RetryLater(Exception):
    """The activity is to end, and run again after a delay."""

    def __init__(self, error: SceneError, seconds: float) -> None:
        super().__init__(str(error))
        self.error, self.seconds = error, seconds


class Queueing:
    def __init__(
        self,
        context: WorkerContext,
        route_request: RouteRequest,
        request: PaidRequest,
        activity_attempt: int,
    ) -> None:
        self._context, self._route_request, self._request = context, route_request, request
        self._activity_attempt = activity_attempt
        self._seat = Seat(route_request.plan.call_id)
        self._line: str | None = None
        self._must_leave: str | None = None
        self._verdicts: dict[str, bool] = {}

    def leave(self, why: str) -> None:
        """Stop waiting, if the call is, so that another worker takes it."""
        self._must_leave = why
        self._seat.woken.set()

    async def until_decided(self, deadline: float) -> AdmittedAttempt | Answer | SceneError:
        """Return admission's decision. `deadline` is on the monotonic clock."""
        plan, room = self._route_request.plan, self._context.waiting_room
        with room.visit(self._seat):
            while isinstance(decision := await self._ask(), Wait):
                self._line = decision.line
                order = (decision.tries, not plan.critical, plan.started_at)
                seconds = deadline - LAST_MOMENT_SECONDS - time.monotonic()
                if decision.ask_again_seconds is not None:
                    seconds = min(seconds, decision.ask_again_seconds)
                await room.wait(self._seat, decision.line, order, seconds)
                if error := await self._reason_to_stop(deadline - time.monotonic(), seconds):
                    ran_out = decision.is_for_answer and isinstance(error, DeadlineExceeded)
                    return outwaited(plan) if ran_out else error
        return decision

    async def _ask(self) -> Decision:
        while True:
            try:
                return await self._context.database.write(self._admit)
            except NotValidated as offered:
                self._verdicts[offered.buyer_id] = await offered.passes()

    def _admit(self, tx: Transaction) -> Decision:
        if self._line is None:
            self._request.load(tx)
        admission = Admission(
            tx, self._context, self._route_request, self._request.worst_case, self._verdicts
        )
        return admission.admit(self._activity_attempt, self._line)

    async def _reason_to_stop(self, seconds_left: float, longest_wait: float) -> SceneError | None:
        if self._must_leave:
            return Unavailable(f"The call stopped waiting on this worker: {self._must_leave}.")
        if seconds_left <= LAST_MOMENT_SECONDS:
            return crowded_out(self._route_request.plan)
        if self._seat.must_park:
            # A queue that has just formed has no known speed, so the first absences are short.
            doubling = SHORTEST_PARKING_SECONDS * 2.0 ** min(self._activity_attempt - 1, 10)
            longest = min(seconds_left / 2, longest_wait, doubling)
            seconds = await self._context.database.write(self._park, longest)
            raise RetryLater(Busy("The call is far back in the queue."), seconds)
        return None

    def _park(self, tx: Transaction, longest_seconds: float) -> float:
        """Mark the call as away, and return for how long: about half of the wait that is left."""
        waiter = waiter_of(self._route_request)
        rate = traffic.requests_a_second(tx, Target(waiter.provider, waiter.model))
        expected = queue.count_ahead(tx, waiter, str(self._line)) / max(1, rate)
        seconds = min(max(SHORTEST_PARKING_SECONDS, expected / 2), LONGEST_PARKING_SECONDS)
        queue.park(tx, waiter.call_id, seconds := min(seconds, longest_seconds))
        return seconds
