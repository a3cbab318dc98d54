"""One attempt, which is the only thing that spends money: admit, send, settle."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from dataclasses import replace

from scenecall.calls import admission, outcomes, sending, settling
from scenecall.calls.admission import AdmittedAttempt
from scenecall.calls.context import WorkerContext
from scenecall.calls.paid_request import PaidRequest
from scenecall.calls.settling import Interruption
from scenecall.calls.stream_writer import StreamWriter
from scenecall.errors import AnswerErased, DeadlineExceeded, ProviderError, SceneError, Unavailable
from scenecall.helpers.logs import call_logger
from scenecall.helpers.money import format_nanos
from scenecall.helpers.tracing import attempt_span
from scenecall.ledger import attempts, call_requests
from scenecall.ledger.attempts import Settlement
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.replies import Reply
from scenecall.providers.transport import SendProgress
from scenecall.wire import Answer, RouteRequest

SEND_WITHIN_SECONDS = 8
"""Of admission. A worker that has stalled for longer may have been replaced, and must not send."""
FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 10
"""Also the longest Retry-After that is waited out when there is another route to try."""

logger = logging.getLogger(__name__)


class RetryLater(Exception):
    """The attempt failed, and the same request should be made again after a delay."""

    def __init__(self, error: SceneError, seconds: float) -> None:
        super().__init__(str(error))
        self.error, self.seconds = error, seconds


class Attempt:
    def __init__(
        self,
        context: WorkerContext,
        route_request: RouteRequest,
        request: PaidRequest,
        *,
        seconds_to_deadline: float,
        is_retry: bool = False,
        worker_is_stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        self._context, self._route_request, self._request = context, route_request, request
        self._plan = plan = route_request.plan
        self._deadline = time.monotonic() + seconds_to_deadline
        self._is_retry, self._worker_is_stopping = is_retry, worker_is_stopping
        self._interruption: asyncio.Future[Interruption] = asyncio.Future()
        self._logger = call_logger(
            logger, plan.call_id, scene=plan.scene, route=route_request.route
        )

    def interrupt(self, why: Interruption) -> None:
        """Stop waiting for the provider. `run` still closes the row that it opened."""
        if not self._interruption.done():
            self._interruption.set_result(why)

    async def run(self) -> Answer:
        """Return the call's answer, or raise RetryLater or the error that ends this request."""
        self._context.require_ledger(self._plan)
        if self._is_retry:
            await self._context.database.write(self._close_earlier_attempts)
        decision = await self._context.database.write(self._admit)
        if isinstance(decision, Answer):
            return decision
        if isinstance(decision, SceneError):
            raise decision

        reply, settlement = await self._send_and_judge(decision)
        result = await self._settle_until_recorded(decision, settlement)

        if isinstance(result, Answer):
            return result
        if isinstance(reply, Interruption):
            raise self._error_for(reply)
        if isinstance(result, SceneError):
            raise result
        raise self._retry_or_give_up(reply, tries=result)

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _close_earlier_attempts(self, tx: Transaction) -> None:
        for attempt in attempts.pending(tx, self._plan.call_id):
            message = "its worker stopped before it recorded a reply"
            attempts.abandon(tx, self._plan.call_id, attempt, Outcome.LOST, message)

    def _admit(self, tx: Transaction) -> admission.Decision:
        self._request.load(tx)
        return admission.decide(
            tx, self._context, self._route_request, self._request.worst_case, reserve=True
        )

    async def _send_and_judge(
        self, admitted: AdmittedAttempt
    ) -> tuple[Reply | Interruption, Settlement]:
        plan, route = self._plan, admitted.route
        with attempt_span(
            self._request.operation,
            route.profile.name_in_traces or route.settings.kind,
            route.model,
            attempt=admitted.attempt,
            call_id=plan.call_id,
            scene=plan.scene,
            prompt_version=plan.prompt_version,
        ) as record_in_trace:
            began = time.monotonic()
            progress = SendProgress(leave_by=admitted.admitted_at + SEND_WITHIN_SECONDS)
            reply = await self._send(admitted, progress)
            latency = {"latency_ms": round((time.monotonic() - began) * 1000)}
            if isinstance(reply, Interruption):
                settlement = reply.settlement(progress.sent)
            else:
                settlement = settling.settlement_of(admitted, await self._request.judge(reply))
            record_in_trace(settlement.columns, settlement.cost_nanos)
        return reply, replace(settlement, columns=settlement.columns | latency)

    async def _send(
        self, admitted: AdmittedAttempt, progress: SendProgress
    ) -> Reply | Interruption:
        plan, database = self._plan, self._context.database
        writer = StreamWriter(database, plan.call_id, admitted.attempt) if plan.stream else None
        try:
            return await sending.send(
                self._context.transports[admitted.route.provider],
                admitted.route,
                self._request,
                progress,
                timeout_seconds=plan.attempt_timeout_seconds,
                seconds_to_deadline=self._seconds_left,
                interruption=self._interruption,
                on_text=writer.add if writer else None,
            )
        finally:
            if writer:
                writer.close()

    async def _settle_until_recorded(
        self, admitted: AdmittedAttempt, settlement: Settlement
    ) -> Answer | SceneError | int:
        """Record the reply. It is paid for, so retry the write while the database is away."""
        self._log(admitted, settlement)
        while True:
            try:
                return await self._context.database.write(self._settle, admitted, settlement)
            except Unavailable as error:
                shutting_down = self._interruption.done() and self._worker_is_stopping()
                if shutting_down or self._seconds_left < -admission.SETTLE_GRACE_SECONDS:
                    raise
                self._logger.warning("will record its reply later. %s", error)
                await asyncio.sleep(1)

    def _settle(
        self, tx: Transaction, admitted: AdmittedAttempt, settlement: Settlement
    ) -> Answer | SceneError | int:
        """Return the call's answer, or why the request is over, or else the tries it has used."""
        attempts.settle(tx, self._plan.call_id, admitted.attempt, settlement)
        call = call_requests.lock(tx, self._plan.call_id)
        own = settlement.exchange if call.answer_attempt == admitted.attempt else None
        try:
            if answer := outcomes.recorded_answer(tx, call, own):
                return answer
        except AnswerErased as error:  # Raising it would roll back what this attempt has paid.
            return error
        rows = attempts.of_call(tx, self._plan.call_id)
        failure = outcomes.final_failure(self._route_request, rows)
        return failure or len(outcomes.used_tries(self._route_request, rows))

    def _retry_or_give_up(self, reply: Reply, tries: int) -> RetryLater | ProviderError:
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS)
        asked = reply.retry_after_seconds or 0
        delay = max(asked, backoff * random.uniform(0.5, 1))
        later_routes = self._plan.routes[self._route_request.route_index + 1 :]
        can_fail_over = any(self._context.route(name) for name in later_routes)
        if asked >= self._seconds_left or (asked > MAX_BACKOFF_SECONDS and can_fail_over):
            return ProviderError(f"{reply.problem}; it asked us to wait {asked:g} s")
        return RetryLater(ProviderError(reply.problem), delay)

    def _error_for(self, why: Interruption) -> SceneError:
        # If the call was cancelled, no one reads this. Otherwise another worker goes on.
        if why is settling.DEADLINE:
            seconds = self._plan.deadline_seconds
            return DeadlineExceeded(f"The call's deadline of {seconds:g} s passed with no answer.")
        return Unavailable(
            f"The request to {self._route_request.route} was abandoned: {why.message}."
        )

    def _log(self, admitted: AdmittedAttempt, settlement: Settlement) -> None:
        route, cost = self._route_request.route, settlement.cost_nanos
        # The error's class, not its message, which may quote users' text.
        how = settlement.columns.get("error_class", settlement.outcome)
        self._logger.info("attempt %d on %s: %s", admitted.attempt, route, how)
        if cost is not None and cost > admitted.hold_nanos:
            self._logger.error(
                "%s billed %s, above the worst case of %s that was held for it. "
                "The budget is not hard on this route; check `always_thinks`.",
                *(route, format_nanos(cost), format_nanos(admitted.hold_nanos)),
            )
