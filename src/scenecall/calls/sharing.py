"""Let equal requests share one answer: take it, wait for it, or be the call that buys it.

A call becomes the buyer only as its request is admitted. So one that lacks budget, or stands in
a queue, holds no other call back.
"""

from collections.abc import Mapping
from dataclasses import replace

from scenecall.calls import outcomes
from scenecall.calls.context import WorkerContext
from scenecall.calls.decisions import Wait
from scenecall.calls.waiting_room import ANSWER_LINE
from scenecall.content import outputs, schemas
from scenecall.content.work_limits import OverLimit, run_in_own_thread
from scenecall.errors import InvalidOutput
from scenecall.helpers.text import canonical_json, digest
from scenecall.ledger import attempts, call_requests, shared_answers
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.call_requests import Content
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import Outcome
from scenecall.project.scenes import Scene
from scenecall.wire import EMBEDDING, Answer, Plan

MAX_VALIDATING_SECONDS = 5

Verdicts = Mapping[str, bool]
"""By buyer, whether its answer has passed the validators of this call's registered model."""


class NotValidated(Exception):
    """Validators are the user's code, and must not run while a transaction is open."""

    def __init__(self, buyer_id: str, exchange: Exchange, schema: str, model_name: str) -> None:
        self.buyer_id, self._exchange = buyer_id, exchange
        self._schema, self._model = schema, schemas.registered_model(model_name)

    async def passes(self) -> bool:
        said = self._exchange
        try:
            found = await run_in_own_thread(
                lambda: outputs.find_output(said.answer, self._schema, self._model),
                MAX_VALIDATING_SECONDS,
            )
        except (InvalidOutput, OverLimit):
            return False
        return (found.start, found.end) == (said.output_start, said.output_end)


def with_sharing(
    tx: Transaction, context: WorkerContext, scene: Scene, plan: Plan, content: Content
) -> Plan:
    """Return the plan of a call that has just been stored, with its answer if there is one."""
    if not scene.settings.cache_seconds or scene.track == "evaluation":
        return plan
    if not context.project.config.privacy.store_messages:
        context.warn_once(
            f"Scene '{scene.name}' has cache_seconds, but shares no answers: "
            "privacy.store_messages is false, so none is kept."
        )
        return plan
    call = call_requests.lock(tx, plan.call_id)
    plan = replace(
        plan,
        request_hash=_request_hash(context, call.tenant, plan, content),
        cache_seconds=scene.settings.cache_seconds,
    )
    answer = outcomes.recorded_answer(tx, call)  # Planning may run twice.
    if answer is None and call.error is None and not _has_validators(plan):
        found = Sharing(tx, context, plan, call).answer_or_wait()
        answer = found if isinstance(found, Answer) else None
    return replace(plan, earlier_answer=answer)


def _request_hash(context: WorkerContext, tenant: str | None, plan: Plan, content: Content) -> str:
    routes = map(context.project.route, plan.routes)
    request = {
        "tenant": tenant,
        "messages": content.messages,
        "tools": content.tools,
        "schema": [content.output_schema, plan.output_model],
        "sampling": [plan.temperature, plan.top_p, plan.stop, plan.max_output_tokens],
        "thinking": plan.thinking,
        "options": plan.attempt_options() | {"stream": None},
        "routes": [[route.name, route.options.extra_body] for route in routes],
    }
    return digest(canonical_json(request))


def _has_validators(plan: Plan) -> bool:
    return plan.output_model not in (None, EMBEDDING)


class Sharing:
    """One call, within one transaction. For a call that does not share, it runs no statement."""

    def __init__(
        self,
        tx: Transaction,
        context: WorkerContext,
        plan: Plan,
        call: Row,
        verdicts: Verdicts | None = None,
    ) -> None:
        self._tx, self._context, self._plan, self._call = tx, context, plan, call
        self._verdicts = verdicts or {}
        self._buyer = shared_answers.buyer_of(tx, plan.request_hash) if plan.request_hash else None

    def may_be_free(self) -> bool:
        """Return whether the call may need no request, so that nothing should refuse it yet."""
        return self._must_wait() or self._usable_answer() is not None

    def answer_or_wait(self) -> Answer | Wait | None:
        """Return None if the call must buy its answer. Raise NotValidated for want of a verdict."""
        tx, call, buyer = self._tx, self._call, self._buyer
        if buyer is None:
            return None
        if self._must_wait():
            return Wait(ANSWER_LINE + buyer.call_id)
        exchange = self._usable_answer()
        if exchange is None or not self._is_valid(buyer.call_id, exchange):
            return None
        if not shared_answers.keep_from_erasure(tx, buyer):
            return None
        shared_answers.record_hit(tx, call, self._position_of_hit(buyer), buyer)
        return outcomes.recorded_answer(tx, call_requests.read(tx, call.call_id), exchange)

    def become_buyer(self) -> Wait | None:
        """Tell equal calls to wait for this one, or return a Wait if another was just ahead."""
        plan = self._plan
        if plan.request_hash is None or self._another_is_buying():
            return None
        if shared_answers.become_buyer(
            self._tx, plan.request_hash, self._call, plan.cache_seconds, self._buyer
        ):
            return None
        return Wait(ANSWER_LINE, ask_again_seconds=0)

    def _another_is_buying(self) -> bool:
        buyer = self._buyer
        if buyer is None or buyer.call_id == self._call.call_id:
            return False
        return shared_answers.is_buying(self._tx, buyer)

    def _must_wait(self) -> bool:
        """A call waits out two failures at most, so that doomed calls do not fail one by one."""
        if self._buyer is None or not self._another_is_buying():
            return False
        failed_at = self._buyer.failure_before_at
        two_failed = failed_at is not None and failed_at > self._call.created_at
        return not two_failed and list(self._verdicts.values()).count(False) < 2

    def _usable_answer(self) -> Exchange | None:
        buyer = self._buyer
        if buyer is None or buyer.answer_attempt is None:
            return None
        # Its age counts as of this call's start, so a call that waited for it always takes it.
        age = (self._call.created_at - buyer.active_at).total_seconds()
        if age >= min(buyer.cache_seconds, self._plan.cache_seconds):
            return None
        if self._context.route(f"{buyer.provider}/{buyer.model}") is None:
            return None  # Its filing has been withdrawn.
        exchange = attempts.exchange(self._tx, buyer.call_id, buyer.answer_attempt)
        if exchange is None:
            return None
        has_bad_tool_call = any(use.get("problem") for use in exchange.tool_calls)
        is_flawed = buyer.outcome == Outcome.TRUNCATED or has_bad_tool_call
        # Whoever asks again after a flawed answer is hoping for a better one.
        return None if is_flawed and age > 0 else exchange

    def _is_valid(self, buyer_id: str, exchange: Exchange) -> bool:
        """Validators may have changed since the answer was bought, or may depend on the time."""
        if not _has_validators(self._plan) or exchange.tool_calls:
            return True
        if buyer_id not in self._verdicts:
            schema = call_requests.own_content(self._tx, self._call.call_id).output_schema
            raise NotValidated(buyer_id, exchange, str(schema), str(self._plan.output_model))
        return self._verdicts[buyer_id]

    def _position_of_hit(self, buyer: Row) -> attempts.Position:
        return attempts.Position(
            attempt=len(attempts.of_call(self._tx, self._call.call_id)) + 1,
            provider=buyer.provider,
            model=buyer.model,
            route_index=buyer.route_index,
            reask=0,
            reason="cache",
            budget_day=self._context.project.config.budget.day(self._tx.now),
        )
