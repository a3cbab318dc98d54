"""Begin a call: resolve its scene, render its messages, claim its key, and freeze its plan."""

import time
from dataclasses import replace
from datetime import timedelta

from temporalio import activity

from scenecall import requests, rollout, wire
from scenecall.activities.composing import Composition, compose
from scenecall.activities.context import WorkerContext
from scenecall.activities.standing import recorded_answer
from scenecall.errors import IdempotencyConflict, SceneError, Unavailable
from scenecall.failures import as_failures, to_failure
from scenecall.ledger import calls, keys
from scenecall.ledger.database import Transaction
from scenecall.messages import bound_tokens, image_urls
from scenecall.scenes import Scene
from scenecall.wire import Answer, Call, CallRequest, Plan


class Planning:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.PLAN)
    async def plan(self, call: Call) -> Plan:
        with as_failures():
            call = replace(call, request=requests.checked(call.request))
            scene = self._context.project.scene(call.request.scene)
            try:
                return await self._context.database.write(self._plan, call, scene, activity.info())
            except Unavailable as error:
                # The workflow cannot bound these retries: only the plan will tell it the deadline.
                in_time = time.time() < call.started_at + _deadline(call.request, scene)
                raise to_failure(error, retry=in_time) from None
            except SceneError:
                raise
            except Exception as bug:  # It would fail the same way for a day.
                activity.logger.exception("Planning call %s failed.", call.call_id)
                raise to_failure(Unavailable(f"The worker failed: {type(bug).__name__}.")) from None

    def _plan(self, tx: Transaction, call: Call, scene: Scene, info: activity.Info) -> Plan:
        request = call.request
        # A user, a key or a flow keeps to one version, so that its answers are of a piece.
        subject = request.user or request.key or call.root_flow or call.call_id
        canary = scene.in_canary(subject)
        scene = rollout.choose(
            tx, scene, request.variant, canary, self._context.project.prefix_mode
        )
        composition = compose(self._context, scene, request)
        plan, labels = self._freeze(call, scene, composition), self._labels(call, scene, info)
        answer = self._begin(tx, request, labels, composition.content, plan)
        return replace(plan, earlier_answer=answer)

    def _freeze(self, call: Call, scene: Scene, composition: Composition) -> Plan:
        settings, sampling = scene.settings, composition.sampling
        return Plan(
            call_id=call.call_id,
            ledger_id=self._context.ledger_id,
            scene=scene.name,
            prompt_id=scene.prompt.id,
            prompt_version=scene.prompt.version,
            prompt_hash=scene.prompt.content_hash,
            variant=scene.prompt.variant,
            routes=composition.routes,
            critical=settings.critical,
            thinking=settings.thinking,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            stop=sampling.stop,
            input_token_bound=bound_tokens(composition.content.messages),
            images=len(image_urls(composition.content.messages)),
            max_output_tokens=sampling.max_output_tokens or settings.max_output_tokens,
            attempts_per_route=settings.attempts_per_route,
            reasks=settings.reasks,
            max_attempts=settings.max_attempts,
            attempt_timeout_seconds=settings.attempt_timeout_seconds,
            deadline_seconds=_deadline(call.request, scene),
            output_model=composition.output_model,
            searchable=self._context.searchable,
        )

    def _labels(self, call: Call, scene: Scene, info: activity.Info) -> calls.Labels:
        request = call.request
        return calls.Labels(
            call_id=call.call_id,
            scene=scene.name,
            critical=scene.settings.critical,
            prompt_id=scene.prompt.id,
            prompt_version=scene.prompt.version,
            prompt_hash=scene.prompt.content_hash,
            variant=scene.prompt.variant,
            track=scene.track,
            workflow_id=str(info.workflow_id),
            run_id=str(info.workflow_run_id),
            currency=self._context.project.config.currency,
            tags=request.tags,
            parent_flow=call.parent_flow,
            root_flow=call.root_flow,
            tenant=request.tenant,
            user_id=request.user,
        )

    def _begin(
        self,
        tx: Transaction,
        request: CallRequest,
        labels: calls.Labels,
        content: calls.Content,
        plan: Plan,
    ) -> Answer | None:
        """Store the call, or return the answer that its key already has."""
        if request.key is not None:
            fingerprint = requests.fingerprint(request)
            lifetime = timedelta(days=self._context.project.config.key_lifetime_days)
            if taken := keys.claim(tx, requests.key_hash(request), fingerprint, labels, lifetime):
                if taken.fingerprint != fingerprint:
                    raise IdempotencyConflict(
                        f"The key was used for a different request, in call {taken.call_id}."
                    )
                if answer := recorded_answer(tx, calls.lock(tx, taken.call_id)):
                    return answer
                # A duplicate under a workflow id of its own: wait by retrying.
                raise Unavailable(f"Call {taken.call_id}, which has this key, is still running.")
        calls.begin(tx, labels, content, plan.deadline_seconds)
        return None


def _deadline(request: CallRequest, scene: Scene) -> float:
    return min(
        scene.settings.deadline_seconds, request.deadline_seconds or wire.MAX_DEADLINE_SECONDS
    )
