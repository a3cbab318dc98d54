"""One attempt, which is the only thing that spends money: admit, send, settle."""

import asyncio
import logging
import time
from dataclasses import replace

from scenecall.calls import admission, outcomes, route_health, sending, settling
from scenecall.calls.context import WorkerContext
from scenecall.calls.decisions import AdmittedAttempt
from scenecall.calls.paid_request import Judgement, PaidRequest
from scenecall.calls.patience import Patience
from scenecall.calls.queueing import Queueing, RetryLater
from scenecall.calls.route_health import RouteReport
from scenecall.calls.settling import Interruption
from scenecall.calls.stream_writer import StreamWriter
from scenecall.errors import AnswerErased, DeadlineExceeded, ProviderError, SceneError, Unavailable
from scenecall.helpers.logs import call_logger
from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import storable
from scenecall.helpers.tracing import attempt_span
from scenecall.ledger import attempts, call_requests
from scenecall.ledger.attempts import Exchange, Settlement
from scenecall.ledger.breaker import HealthReport
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.faults import Fault
from scenecall.providers.replies import Reply
from scenecall.providers.transport import SendProgress
from scenecall.wire import Answer, RouteRequest

SEND_WITHIN_SECONDS = 8
"""Of admission. A worker that has stalled for longer may have been replaced, and must not send."""

logger = logging.getLogger(__name__)


class Attempt:
    def __init__(
        self,
        context: WorkerContext,
        route_request: RouteRequest,
        request: PaidRequest,
        *,
        seconds_to_deadline: float,
        activity_attempt: int = 1,
        reports_health: bool = True,
    ) -> None:
        self._context, self._route_request, self._request = context, route_request, request
        self._plan = plan = route_request.plan
        self._deadline = time.monotonic() + seconds_to_deadline
        self._activity_attempt, self._reports_health = activity_attempt, reports_health
        self._queueing = Queueing(context, route_request, request, activity_attempt)
        self._worker_is_stopping = self._heard_text = False
        self._interruption: asyncio.Future[Interruption] = asyncio.Future()
        self._logger = call_logger(
            logger, plan.call_id, scene=plan.scene, route=route_request.route
        )

    def interrupt(self, why: Interruption) -> None:
        """Stop waiting, in line or for the provider. `run` still closes the row that it opened."""
        self._queueing.leave(why.message)
        if not self._interruption.done():
            self._interruption.set_result(why)

    def worker_is_stopping(self) -> None:
        """Leave the queue to other workers. A request that is out may still finish."""
        self._worker_is_stopping = True
        self._queueing.leave("it is stopping")

    def never_wait(self) -> None:
        """Raise Unavailable, and send nothing, if the request is not admitted at once."""
        self._queueing.leave("a local activity may not wait")

    async def run(self) -> Answer:
        """Return the call's answer, or raise RetryLater or the error that ends this request."""
        self._context.require_ledger(self._plan)
        if self._activity_attempt > 1:
            await self._context.database.write(self._close_earlier_attempts)
        admitted = await self._queueing.until_decided(self._deadline)
        if isinstance(admitted, Answer):
            return admitted
        if isinstance(admitted, SceneError):
            raise admitted

        reply, settlement, report = await self._send_and_judge(admitted)
        result = await self._settle_until_recorded(admitted, settlement, report)
        self._context.waiting_room.wake(admitted.lines_freed)

        if isinstance(result, Answer):
            return result
        if isinstance(reply, Interruption):
            raise self._error_for(reply)
        if isinstance(result, SceneError):
            raise result
        raise RetryLater(ProviderError(reply.problem), result)

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _close_earlier_attempts(self, tx: Transaction) -> None:
        """Close the rows that earlier runs of the activity left open, but never a later run's."""
        asked = self._route_request
        this_run = (asked.route_index, asked.reask, self._activity_attempt)
        for row in attempts.of_call(tx, self._plan.call_id):
            its_run = (row.route_index, row.reask, row.activity_attempt or 0)
            if row.outcome == Outcome.PENDING and its_run < this_run:
                message = "its worker stopped before it recorded a reply"
                attempts.abandon(tx, row.call_id, row.attempt, Outcome.LOST, message)

    async def _send_and_judge(
        self, admitted: AdmittedAttempt
    ) -> tuple[Reply | Interruption, Settlement, RouteReport]:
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
            seconds = time.monotonic() - began
            if isinstance(reply, Interruption):
                settlement = reply.settlement(progress.sent)
            else:
                judgement = await self._judge(reply)
                reply, settlement = judgement.reply, settling.settlement_of(admitted, judgement)
            record_in_trace(settlement.columns, settlement.cost_nanos)
        columns = settlement.columns | {"latency_ms": round(seconds * 1000)}
        long_enough = min(plan.attempt_timeout_seconds, settling.SHORTEST_SILENCE_SECONDS)
        proves_silence = admitted.timeout_seconds >= long_enough and not self._heard_text
        report = settling.report_of(admitted, plan.call_id, reply, seconds, proves_silence)
        if not self._reports_health:  # It still frees a breaker's probe, if it was one.
            report = replace(report, health=HealthReport(), rate_limited=False)
        return reply, replace(settlement, columns=columns), report

    async def _judge(self, reply: Reply) -> Judgement:
        """Judge a reply. It is paid for, so even a bug in a check must not lose its bill."""
        try:
            return await self._request.judge(reply)
        except Exception as error:
            detail = storable(f"{type(error).__name__}: {error}")
            failed = replace(reply, fault=Fault.CHECK_RAISED, detail=detail)
            return Judgement(failed, Exchange(reply.text, reply.reasoning))

    async def _send(
        self, admitted: AdmittedAttempt, progress: SendProgress
    ) -> Reply | Interruption:
        plan, database = self._plan, self._context.database
        writer = StreamWriter(database, plan.call_id, admitted.attempt) if plan.stream else None
        try:
            return await sending.send(
                self._context.transports[admitted.route.provider],
                admitted,
                self._request,
                progress,
                seconds_to_deadline=self._seconds_left,
                interruption=self._interruption,
                on_text=writer.add if writer else None,
            )
        finally:
            if writer:
                writer.close()
                self._heard_text = writer.has_text

    async def _settle_until_recorded(
        self, admitted: AdmittedAttempt, settlement: Settlement, report: RouteReport
    ) -> Answer | SceneError | float:
        """Record the reply. It is paid for, so retry the write while the database is away."""
        self._log(admitted, settlement)
        while True:
            try:
                return await self._context.database.write(
                    self._settle, admitted, settlement, report
                )
            except Unavailable as error:
                shutting_down = self._interruption.done() and self._worker_is_stopping
                if shutting_down or self._seconds_left < -admission.SETTLE_GRACE_SECONDS:
                    raise
                self._logger.warning("will record its reply later. %s", error)
                await asyncio.sleep(1)

    def _settle(
        self,
        tx: Transaction,
        admitted: AdmittedAttempt,
        settlement: Settlement,
        report: RouteReport,
    ) -> Answer | SceneError | float:
        """Return the answer, or why the request is over, or else the delay before a retry."""
        route_health.record(tx, report)
        attempts.settle(tx, self._plan.call_id, admitted.attempt, settlement)
        call = call_requests.lock(tx, self._plan.call_id)
        own = settlement.exchange if call.answer_attempt == admitted.attempt else None
        try:
            if answer := outcomes.recorded_answer(tx, call, own):
                return answer
        except AnswerErased as error:  # Raising it would roll back what this attempt has paid.
            return error
        rows = attempts.of_call(tx, self._plan.call_id)
        patience = Patience(tx, self._context, self._route_request, call, rows)
        return patience.retry_delay(report.retry_after_seconds)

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
