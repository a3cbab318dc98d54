"""Begin a call: resolve its scene, render its messages, claim its key, and freeze its plan."""

import time
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from temporalio import activity

from scenecall import requests, rollout, wire
from scenecall.activities import admission, composing, routing
from scenecall.activities.context import WorkerContext
from scenecall.activities.standing import recorded_answer
from scenecall.errors import (
    CallCancelled,
    IdempotencyConflict,
    InvalidInput,
    PromptRefused,
    SceneError,
    ScenePaused,
    Unavailable,
)
from scenecall.failures import as_failures, to_failure
from scenecall.ledger import budget, calls, controls, conversations, erasure, keys
from scenecall.ledger.calls import Content, Labels
from scenecall.ledger.database import Row, Transaction
from scenecall.messages import image_urls
from scenecall.money import to_nanos
from scenecall.scenes import Scene
from scenecall.wire import Answer, Call, CallRequest, Plan, Step

_PROMPT_LABELS = ("prompt_id", "prompt_version", "prompt_hash", "variant", "track")


class Planning:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.PLAN)
    async def plan(self, call: Call) -> Plan:
        with as_failures():
            call = replace(call, request=requests.checked(call.request))
            scene = self._context.project.scene(call.request.scene)
            planner = _Planner(self._context, call, activity.info())
            try:
                return await self._context.database.write(planner.plan, scene)
            except Unavailable as error:
                # The workflow cannot bound these retries: only the plan will tell it the deadline.
                in_time = time.time() < call.started_at + _deadline(call.request, scene)
                raise to_failure(error, retry=in_time) from None
            except SceneError:
                raise
            except Exception as bug:  # It would fail the same way for a day.
                activity.logger.exception("Planning call %s failed.", call.call_id)
                raise to_failure(Unavailable(f"The worker failed: {type(bug).__name__}.")) from None


class _Planner:
    def __init__(self, context: WorkerContext, call: Call, info: activity.Info) -> None:
        self._context, self._project = context, context.project
        self._call, self._request, self._info = call, call.request, info
        self._flow = call.request.flow or call.root_flow

    def plan(self, tx: Transaction, scene: Scene) -> Plan:
        request, mode = self._request, self._project.prefix_mode
        if request.prompt_hash not in (None, scene.prompt.content_hash):
            raise PromptRefused(f"The worker has another prompt for '{scene.name}'. Restart it.")
        self._refuse_if_erased(tx)
        previous, past = None, []
        if request.conversation:
            previous = conversations.last_call(tx, request.conversation, request.tenant)
            has_tools = request.tools is not None or composing.brings_tool_results(request)
            past = conversations.turns(tx, request.conversation, with_reasoning=has_tools)

        if previous is not None and composing.brings_tool_results(request):
            if previous.scene != scene.name:
                raise InvalidInput(
                    f"Tool results go back to the scene that asked: {previous.scene}."
                )
            scene = _edition_of(scene, previous) or scene
            content = composing.tool_turn(request, past, calls.own_content(tx, previous.call_id))
            inherited = {name: getattr(previous, name) for name in _PROMPT_LABELS}
            labels = replace(self._labels(scene), **inherited)
        else:
            scene = rollout.choose(
                tx, scene, request.variant, self._in_canary(scene, previous), mode
            )
            content, labels = composing.new_turn(scene, request, past, mode), self._labels(scene)

        composing.check(scene, request, content)
        plan = self._freeze(scene, labels, content)
        answer = self._earlier_answer(tx, labels)
        self._lower_flow_budget(tx)
        if answer:
            return replace(plan, earlier_answer=answer)
        if scene.track != "evaluation" and scene.name in controls.paused(tx):
            raise ScenePaused(f"An operator has paused scene '{scene.name}'.")
        store = self._project.config.privacy.store_messages
        calls.begin(tx, labels, content, request.conversation, plan.deadline_seconds, store)
        plan = plan if store else _carrying(plan, content)
        # The gate's own question, asked here to save most calls a round through the workflow.
        first = admission.decide(tx, self._context, Step(plan, 0, 0), reserve=False)
        return replace(plan, cleared=isinstance(first, admission.Ticket))

    def _refuse_if_erased(self, tx: Transaction) -> None:
        request = self._request
        erased = request.user and erasure.last_erased(tx, request.user, request.tenant)
        if erased and erased.timestamp() >= (request.asked_at or self._call.started_at):
            raise CallCancelled("The call's user was erased while it was queued.")

    def _lower_flow_budget(self, tx: Transaction) -> None:
        if (amount := self._request.flow_budget) is not None:
            if self._flow is None:
                raise InvalidInput("flow_budget needs a flow: call from a workflow, or name one.")
            budget.lower_cap(tx, budget.flow(self._flow), to_nanos(Decimal(amount)))

    def _in_canary(self, scene: Scene, previous: Row | None) -> bool:
        """A conversation, a user, a key or a flow keeps to one version."""
        if previous is not None and (edition := _edition_of(scene, previous)):
            return edition.track == "canary"
        return scene.in_canary(
            self._request.user or self._request.key or self._flow or self._call.call_id
        )

    def _labels(self, scene: Scene) -> Labels:
        return Labels(
            call_id=self._call.call_id,
            scene=scene.name,
            critical=scene.settings.critical,
            prompt_id=scene.prompt.id,
            prompt_version=scene.prompt.version,
            prompt_hash=scene.prompt.content_hash,
            variant=scene.prompt.variant,
            track=scene.track,
            workflow_id=str(self._info.workflow_id),
            run_id=str(self._info.workflow_run_id),
            currency=self._project.config.currency,
            tags=self._request.tags,
            parent_flow=self._call.parent_flow,
            root_flow=self._flow,
            tenant=self._request.tenant,
            user_id=self._request.user,
        )

    def _freeze(self, scene: Scene, labels: Labels, content: Content) -> Plan:
        request, settings = self._request, scene.settings
        sampling, images = routing.sampling_for(scene, request), len(image_urls(content.messages))
        return Plan(
            call_id=labels.call_id,
            ledger_id=self._context.ledger_id,
            scene=scene.name,
            prompt_id=labels.prompt_id,
            prompt_version=labels.prompt_version,
            prompt_hash=labels.prompt_hash,
            variant=labels.variant,
            routes=routing.routes_for(self._context, scene, request, images),
            critical=settings.critical,
            thinking=settings.thinking,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            stop=sampling.stop,
            tool_choice=request.tool_choice,
            stream=request.stream,
            input_token_bound=content.token_bound,
            images=images,
            max_output_tokens=sampling.max_output_tokens or settings.max_output_tokens,
            attempts_per_route=settings.attempts_per_route,
            reasks=settings.reasks,
            max_attempts=settings.max_attempts,
            attempt_timeout_seconds=settings.attempt_timeout_seconds,
            deadline_seconds=_deadline(request, scene),
            output_model=composing.output_model(scene, request, content.output_schema),
            searchable=self._context.searchable,
        )

    def _earlier_answer(self, tx: Transaction, labels: Labels) -> Answer | None:
        """Claim the call's key, or return the answer that it already has."""
        if self._request.key is None:
            return None
        key, fingerprint = requests.key_hash(self._request), requests.fingerprint(self._request)
        lifetime = timedelta(days=self._project.config.key_lifetime_days)
        if (taken := keys.claim(tx, key, fingerprint, labels, lifetime)) is None:
            return None
        if taken.fingerprint != fingerprint:
            raise IdempotencyConflict(
                f"The key was used for a different request, in call {taken.call_id}."
            )
        if answer := recorded_answer(tx, calls.lock(tx, taken.call_id)):
            return answer
        # A duplicate under a workflow id of its own: wait by retrying.
        raise Unavailable(f"Call {taken.call_id}, which has this key, is still running.")


def _carrying(plan: Plan, content: Content) -> Plan:
    """Messages that the ledger may not store reach the attempts through Temporal instead."""
    if requests.payload_size(content.messages) > wire.MAX_PAYLOAD_BYTES:
        raise InvalidInput(f"The messages are over the limit of {wire.MAX_PAYLOAD_BYTES:,} bytes.")
    return replace(plan, messages=[dict(message) for message in content.messages], stream=False)


def _edition_of(scene: Scene, call: Row) -> Scene | None:
    return next((e for e in scene.editions if e.prompt.content_hash == call.prompt_hash), None)


def _deadline(request: CallRequest, scene: Scene) -> float:
    return min(
        scene.settings.deadline_seconds, request.deadline_seconds or wire.MAX_DEADLINE_SECONDS
    )
