"""The one activity that spends money: admit, send, settle."""

import asyncio
import json
import logging
import random
import time
from dataclasses import replace
from datetime import timedelta
from typing import cast

from pydantic import BaseModel
from temporalio import activity

from scenecall import schemas, wire
from scenecall.activities import admission, settling, standing
from scenecall.activities.admission import Ticket
from scenecall.activities.context import WorkerContext
from scenecall.activities.relay import Relay
from scenecall.activities.settling import Interruption
from scenecall.errors import AnswerErased, DeadlineExceeded, ProviderError, SceneError, Unavailable
from scenecall.failures import as_failures, to_failure
from scenecall.ledger import attempts, calls
from scenecall.ledger.attempts import Settlement
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.logs import call_logger
from scenecall.messages import Message
from scenecall.money import show
from scenecall.providers.dialects import ChatRequest, request_body
from scenecall.providers.faults import Fault
from scenecall.providers.replies import Reply
from scenecall.providers.transport import Flight
from scenecall.tracing import attempt_span
from scenecall.wire import Answer, Step

HEARTBEAT_SECONDS = 1
TICKET_SECONDS = 8
"""A worker that has stalled for longer may have been replaced, and must not send."""
LAST_READ_SECONDS = 0.5
"""A worker that wakes from a stall finds its wait over, and may have a reply left to read."""
FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 10
"""Also the longest Retry-After that is waited out when there is another route to try."""

logger = logging.getLogger(__name__)


class Attempts:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.ATTEMPT)
    async def attempt(self, step: Step) -> Answer:
        attempt = _Attempt(self._context, step)
        # The work is never cancelled, only told to stop waiting: a row that it opened, it closes.
        work = asyncio.create_task(attempt.run())
        while not work.done():
            try:
                if not (await asyncio.wait([work], timeout=HEARTBEAT_SECONDS))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:
                details = activity.cancellation_details()
                asked = details is not None and not details.worker_shutdown
                attempt.interrupt(settling.CANCELLED if asked else settling.SHUTDOWN)
        with as_failures():
            return work.result()


class _Attempt:
    def __init__(self, context: WorkerContext, step: Step) -> None:
        self._context, self._step, self._plan = context, step, step.plan
        self._interruption: asyncio.Future[Interruption] = asyncio.Future()
        # From the server's times alone, so that this machine's clock does not matter.
        info = activity.info()
        allowed = info.schedule_to_close_timeout or timedelta(seconds=step.plan.deadline_seconds)
        left = info.scheduled_time + allowed - info.started_time
        self._deadline = time.monotonic() + left.total_seconds()
        self._logger = call_logger(
            logger, step.plan.call_id, scene=step.plan.scene, route=step.route
        )
        self._is_retry = info.attempt > 1

    def interrupt(self, why: Interruption) -> None:
        if not self._interruption.done():
            self._interruption.set_result(why)

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    async def run(self) -> Answer:
        self._context.require_ledger(self._plan)
        model = self._output_model()
        if self._is_retry:
            await self._context.database.write(self._close_predecessors)
        content, decision = await self._context.database.write(self._admit)
        if isinstance(decision, Answer):
            return decision
        if isinstance(decision, SceneError):
            raise decision

        reply, settlement = await self._exchange(decision, content, model)
        result = await self._settle_until_recorded(decision, settlement)

        if isinstance(result, Answer):
            return result
        if isinstance(reply, Interruption):
            raise self._interrupted(reply)
        if isinstance(result, SceneError):
            raise result
        raise self._retry(reply, tries=result)

    async def _exchange(
        self, ticket: Ticket, content: calls.Content, model: type[BaseModel] | None
    ) -> tuple[Reply | Interruption, Settlement]:
        plan, route = self._plan, ticket.route
        about = {
            "call_id": plan.call_id,
            "scene": plan.scene,
            "prompt_version": plan.prompt_version,
        }
        with attempt_span(
            route.settings.kind, route.model, attempt=ticket.attempt, **about
        ) as trace:
            began, flight = time.monotonic(), Flight(ticket.issued + TICKET_SECONDS)
            reply = await self._send(ticket, content, flight)
            latency = {"latency_ms": round((time.monotonic() - began) * 1000)}
            if isinstance(reply, Interruption):
                settlement = reply.settlement(flight.sent)
            elif content.output_schema or content.tools:  # A user's validators may block.
                settlement = await asyncio.to_thread(
                    settling.settlement_of, ticket, reply, content, model
                )
            else:
                settlement = settling.settlement_of(ticket, reply, content, model)
            trace(settlement.columns, settlement.cost_nanos)
        return reply, replace(settlement, columns=settlement.columns | latency)

    def _output_model(self) -> type[BaseModel] | None:
        name = self._plan.output_model
        model = schemas.registered_model(name) if name else None
        if name and model is None:
            raise Unavailable(f"This worker lacks the schema '{name}', so it cannot validate.")
        return model

    def _close_predecessors(self, tx: Transaction) -> None:
        for attempt in attempts.pending(tx, self._plan.call_id):
            message = "its worker stopped before it recorded a reply"
            attempts.abandon(tx, self._plan.call_id, attempt, Outcome.LOST, message)

    def _admit(self, tx: Transaction) -> tuple[calls.Content, admission.Verdict]:
        step, call_id = self._step, self._plan.call_id
        content = calls.content(tx, call_id)
        if self._plan.messages is not None:
            content = replace(content, opening=[], turn=cast(list[Message], self._plan.messages[:]))
        content.turn.extend(attempts.follow_up(tx, call_id, step.route_index, step.reask))
        return content, admission.decide(tx, self._context, step, content.token_bound, reserve=True)

    async def _send(
        self, ticket: Ticket, content: calls.Content, flight: Flight
    ) -> Reply | Interruption:
        plan, route = self._plan, ticket.route
        schema = json.loads(content.output_schema) if content.output_schema else None
        request = ChatRequest(
            content.messages,
            plan.max_output_tokens,
            thinking=plan.thinking,
            temperature=plan.temperature,
            top_p=plan.top_p,
            stop=plan.stop,
            schema=schema,
            tools=json.loads(content.tools) if content.tools else None,
            tool_choice=plan.tool_choice,
            stream=plan.stream,
        )
        transport = self._context.transports[route.provider]
        seconds = min(plan.attempt_timeout_seconds, self._seconds_left)
        relay = Relay(self._context.database, plan.call_id, ticket.attempt) if plan.stream else None
        body = request_body(route, request)
        sending = asyncio.create_task(transport.send(body, flight, relay.add if relay else None))
        awaited: list[asyncio.Future[Reply] | asyncio.Future[Interruption]]
        awaited = [sending, self._interruption]
        due = time.monotonic() + seconds
        await asyncio.wait(awaited, timeout=max(0, seconds), return_when=asyncio.FIRST_COMPLETED)
        overslept = time.monotonic() > due + LAST_READ_SECONDS
        if flight.sent and (overslept or self._interruption.done()):
            await asyncio.wait([sending], timeout=LAST_READ_SECONDS)
        if relay:
            relay.close()
        if sending.cancel():
            await asyncio.wait([sending])
        if flight.too_late:
            return settling.STALLED
        if not sending.cancelled():
            return sending.result()
        if self._interruption.done():
            return self._interruption.result()
        if seconds < plan.attempt_timeout_seconds:
            return settling.DEADLINE
        return Reply(Fault.TIMEOUT if flight.sent else Fault.UNREACHABLE, f"waited {seconds:g} s")

    async def _settle_until_recorded(
        self, ticket: Ticket, settlement: Settlement
    ) -> Answer | SceneError | int:
        """The reply is paid for. If the database is away, retry the write, not the request."""
        self._log(ticket, settlement)
        while True:
            try:
                return await self._context.database.write(self._settle, ticket, settlement)
            except Unavailable as error:
                shutting_down = self._interruption.done() and activity.is_worker_shutdown()
                if shutting_down or self._seconds_left < -admission.SETTLE_GRACE_SECONDS:
                    raise
                self._logger.warning("will record its reply later. %s", error)
                await asyncio.sleep(1)

    def _settle(
        self, tx: Transaction, ticket: Ticket, settlement: Settlement
    ) -> Answer | SceneError | int:
        """The call's answer, or why the step is over, or else how many tries it has used."""
        attempts.settle(tx, self._plan.call_id, ticket.attempt, settlement)
        call = calls.lock(tx, self._plan.call_id)
        own = settlement.exchange if call.answer_attempt == ticket.attempt else None
        try:
            if answer := standing.recorded_answer(tx, call, own):
                return answer
        except AnswerErased as error:  # Raising it would roll back what this attempt has paid.
            return error
        rows = attempts.of_call(tx, self._plan.call_id)
        failure = standing.step_failure(self._step, rows)
        return failure or len(standing.transient_faults(self._step, rows))

    def _retry(self, reply: Reply, tries: int) -> Exception:
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS)
        asked = reply.retry_after_seconds or 0
        delay = max(asked, backoff * random.uniform(0.5, 1))
        later_routes = self._plan.routes[self._step.route_index + 1 :]
        can_fail_over = any(self._context.route(name) for name in later_routes)
        if asked >= self._seconds_left or (asked > MAX_BACKOFF_SECONDS and can_fail_over):
            return ProviderError(f"{reply.problem}; it asked us to wait {asked:g} s")
        return to_failure(ProviderError(reply.problem), retry=True, delay=timedelta(seconds=delay))

    def _interrupted(self, why: Interruption) -> SceneError:
        # If the call was cancelled, no one reads this. Otherwise another worker goes on.
        kind = DeadlineExceeded if why is settling.DEADLINE else Unavailable
        return kind(f"The request to {self._step.route} was abandoned: {why.message}.")

    def _log(self, ticket: Ticket, settlement: Settlement) -> None:
        route, cost = self._step.route, settlement.cost_nanos
        # The error's class, not its message, which may quote users' text.
        how = settlement.columns.get("error_class", settlement.outcome)
        self._logger.info("attempt %d on %s: %s", ticket.attempt, route, how)
        if cost is not None and cost > ticket.hold_nanos:
            self._logger.error(
                "%s billed %s, above the worst case of %s that was held for it. "
                "The budget is not hard on this route; check `always_thinks`.",
                *(route, show(cost), show(ticket.hold_nanos)),
            )
