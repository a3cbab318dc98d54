"""Begin a call: resolve its scene, render its messages, claim its key, and fix its settings."""

import time
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from scenecall import wire
from scenecall.calls import (
    admission,
    agent_steps,
    composing,
    embedding_content,
    local_plans,
    sharing,
)
from scenecall.calls.agent_steps import Step
from scenecall.calls.context import WorkerContext
from scenecall.calls.outcomes import recorded_answer
from scenecall.calls.plans import build_plan, deadline_seconds, with_messages
from scenecall.calls.request_kinds import paid_request_for
from scenecall.content.work_limits import OverLimit, run_in_own_thread
from scenecall.contract import requests
from scenecall.errors import (
    CallCancelled,
    ConfigError,
    DeadlineExceeded,
    IdempotencyConflict,
    InvalidInput,
    PromptRefused,
    SceneError,
    ScenePaused,
    Unavailable,
)
from scenecall.helpers.money import to_nanos
from scenecall.ledger import (
    budget,
    call_requests,
    client_retries,
    conversations,
    erasure,
    keys,
    scene_changes,
)
from scenecall.ledger.call_requests import Content, Labels
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.scene_changes import PromptName
from scenecall.project import embedding_scenes, rollout, serving
from scenecall.project.scenes import Scene
from scenecall.wire import Answer, CallRequest, Plan, RouteRequest, StartedCall

MAX_COMPOSING_SECONDS = 25
"""Under the plan activity's timeout, after which Temporal would start the same work again."""
MIN_COMPOSING_SECONDS = 5

_PROMPT_LABELS = ("prompt_id", "prompt_version", "prompt_hash", "variant", "track")


class _NotComposed(Exception):
    """The ledger chose a version of the scene whose messages have not been made yet."""

    def __init__(self, version: Scene) -> None:
        self.version = version


class Planner:
    def __init__(
        self,
        context: WorkerContext,
        request: CallRequest,
        call: StartedCall,
        workflow_id: str,
        run_id: str,
    ) -> None:
        if request.part_of and call.parent_flow == call.root_flow:
            # Its parent only divides a client's list. That is no flow, and someone is waiting.
            call = replace(call, parent_flow=None, root_flow=None)
        self._context, self._project = context, context.project
        self._call, self._request = call, request
        self._workflow_id, self._run_id = workflow_id, run_id
        self._flow = request.flow or call.root_flow
        self._flow_tenant = request.tenant if request.flow_is_tenants_own else None
        self._key_taken_from: str | None = None
        self._composed: list[tuple[Scene, Content | SceneError]] = []
        self._started = time.monotonic() - call.waited_seconds

    async def plan(self, scene: Scene) -> Plan:
        """Store the call's request in the ledger, and return the settings that it runs under.

        Messages are made before the transaction, since other calls wait for that. Only the ledger
        knows the version for sure, so a wrong guess costs a second transaction.
        """
        embedding_scenes.refuse_other_kind(scene.name, scene.settings, bool(self._request.texts))
        version = self._likely_version(self._context.served.latest(scene))
        while True:
            self._composed.append((version, await self._compose(version)))
            try:
                return await self._context.database.write(self._store, scene)
            except _NotComposed as chosen:
                version = chosen.version

    def _likely_version(self, scene: Scene) -> Scene:
        variant = self._request.variant
        if variant is None:
            return scene.canary if scene.canary and self._in_canary(scene, None) else scene
        return scene if variant == scene.prompt.variant else scene.variants.get(variant, scene)

    async def _compose(self, version: Scene) -> Content | SceneError:
        """Return the call's own messages, or the error to raise if this version is chosen."""
        request, mode = self._request, self._project.prefix_mode

        def compose() -> Content:
            if request.texts:
                return embedding_content.content_of(version.settings, request)
            if composing.brings_tool_results(request) or agent_steps.begins_turn(request):
                return composing.tool_turn(request)
            return composing.new_turn(version, request, [], mode)  # The ledger has the past.

        deadline = deadline_seconds(request, version)
        left = self._started + deadline - time.monotonic()
        seconds = min(max(left, MIN_COMPOSING_SECONDS), MAX_COMPOSING_SECONDS)
        try:
            if composing.is_quick(version, request):
                return compose()
            return await run_in_own_thread(compose, seconds)
        except SceneError as error:
            return error
        except OverLimit as error:
            work = (
                f"Rendering prompt {version.prompt.name} and checking the call's schemas {error}."
            )
            if left > seconds:
                return InvalidInput(f"{work} Is a helper or a validator stuck?")
            return DeadlineExceeded(f"The call's deadline of {deadline:g} s passed. {work}")

    def _content_for(self, version: Scene) -> Content:
        content = next((made for scene, made in self._composed if scene is version), None)
        if content is None:
            raise _NotComposed(version)
        if isinstance(content, SceneError):
            raise content
        return content

    def _store(self, tx: Transaction, scene: Scene) -> Plan:
        request, mode = self._request, self._project.prefix_mode
        changes = scene_changes.read(tx, scene.name)
        scene = self._context.served.under(scene, changes)
        if request.prompt_hash not in (None, wire.EMBEDDING, scene.prompt.content_hash):
            raise _other_prompt_error(scene)
        self._refuse_if_erased(tx)
        previous, past = None, []
        if request.conversation:
            previous = conversations.last_call(tx, request.conversation, request.tenant)
            has_tools = bool(request.tools or request.agent_key)
            has_tools = has_tools or composing.brings_tool_results(request)
            past = conversations.turns(tx, request.conversation, with_reasoning=has_tools)

        if previous is not None and composing.brings_tool_results(request):
            if previous.scene != scene.name:
                raise InvalidInput(
                    f"Tool results go back to the scene that asked: {previous.scene}."
                )
            results = self._content_for(self._likely_version(scene))  # Alike for every version.
            scene = _version_used_by(scene, previous) or self._former_version(scene, previous)
            asking = call_requests.own_content(tx, previous.call_id)
            content = composing.under_previous_prompt(results, asking)
            inherited = {name: getattr(previous, name) for name in _PROMPT_LABELS}
            labels = replace(self._labels(scene), **inherited)
        else:
            scene = rollout.choose_version(
                tx, scene, request.variant, self._in_canary(scene, previous), mode
            )
            content, labels = self._content_for(scene), self._labels(scene)
            if previous is not None and agent_steps.begins_turn(request):
                before = call_requests.own_content(tx, previous.call_id)
                content = composing.under_previous_prompt(content, before)
                if labels.prompt_hash != previous.prompt_hash:
                    content = agent_steps.under_new_prompt(scene, request, content)

        step = Step(request, labels, replace(content, past=past))
        if not request.agent_key:
            return self._begin(tx, scene, step, changes.paused)
        step = agent_steps.fit(tx, scene, step)
        plan = self._begin(tx, scene, step, changes.paused)
        agent_steps.record(tx, step)
        return plan

    def _begin(self, tx: Transaction, scene: Scene, step: Step, is_paused: bool) -> Plan:
        request, labels, content = step.request, step.labels, step.content
        if not request.texts:
            composing.check(scene, request, content)
        plan = build_plan(self._context, self._call, scene, step)
        answer = self._earlier_answer(tx, labels)
        self._lower_flow_budget(tx)
        if answer:
            return replace(plan, earlier_answer=answer)
        if scene.track != "evaluation" and is_paused:
            raise ScenePaused(f"An operator has paused scene '{scene.name}'.")
        store = self._project.config.privacy.store_messages
        left = self._started + plan.deadline_seconds - time.monotonic()
        new_call = call_requests.begin(
            tx, labels, content, request.conversation, left, store, self._key_taken_from
        )
        plan = plan if store else with_messages(plan, content)
        plan = sharing.with_sharing(tx, self._context, scene, plan, content)
        if plan.earlier_answer:
            return plan
        if scene.settings.attempt_mode == "local":
            plan = local_plans.make_local(tx, self._context, plan)
        if plan.cleared:
            return plan
        # Doing the gate's check here saves most calls a trip through the workflow.
        first = RouteRequest(plan, route_index=0, reask=0)
        worst_case = paid_request_for(first).worst_case
        gate = admission.Admission(tx, self._context, first, worst_case, new_call=new_call)
        return replace(plan, cleared=gate.check() is None)

    def _former_version(self, scene: Scene, call: Row) -> Scene:
        """Return the version that the call had, though it is served no more, or else the scene.

        Tool results go under that prompt, so they need its model and its schema's validators.
        """
        name = PromptName(call.prompt_id, call.prompt_version, call.variant)
        try:
            former = serving.version_named(self._project, scene, name)
        except ConfigError:
            return scene
        return former if any(map(self._context.route, former.routes)) else scene

    def _refuse_if_erased(self, tx: Transaction) -> None:
        request = self._request
        erased = request.user and erasure.last_erased(tx, request.user, request.tenant)
        if erased and erased.timestamp() >= (request.asked_at or self._call.started_at):
            raise CallCancelled("The call's user was erased while it was queued.")

    def _lower_flow_budget(self, tx: Transaction) -> None:
        if (amount := self._request.flow_budget) is not None:
            if self._flow is None:
                raise InvalidInput("flow_budget needs a flow: call from a workflow, or name one.")
            account = budget.flow(self._flow, self._flow_tenant)
            budget.lower_cap(tx, account, to_nanos(Decimal(amount)))

    def _in_canary(self, scene: Scene, previous: Row | None) -> bool:
        """Return whether the canary serves this call. Related calls all get the same version."""
        if previous is not None and (version := _version_used_by(scene, previous)):
            return version.track == "canary"
        key = self._request.key
        if key and key.startswith(client_retries.KEY_PREFIX):  # Its caller did not choose it.
            key = self._flow or key
        return scene.in_canary(self._request.user or key or self._flow or self._call.call_id)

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
            workflow_id=self._workflow_id,
            run_id=self._run_id,
            currency=self._project.config.currency,
            tags=self._request.tags,
            parent_flow=self._call.parent_flow,
            root_flow=self._flow,
            flow_tenant=self._flow_tenant,
            tenant=self._request.tenant,
            user_id=self._request.user,
        )

    def _earlier_answer(self, tx: Transaction, labels: Labels) -> Answer | None:
        """Claim the call's key, or return the answer that it already has."""
        if self._request.key is None:
            return None
        key, fingerprint = requests.key_hash(self._request), requests.fingerprint(self._request)
        lifetime = timedelta(days=self._project.config.key_lifetime_days)
        claim = keys.claim(tx, key, fingerprint, labels, lifetime)
        self._key_taken_from = claim.taken_from
        if (taken := claim.held_by_another) is None:
            return None
        if taken.fingerprint != fingerprint:
            raise IdempotencyConflict(
                f"The key was used for a different request, in call {taken.call_id}."
            )
        if answer := recorded_answer(tx, call_requests.lock(tx, taken.call_id)):
            return answer
        # A duplicate under a workflow id of its own: wait by retrying.
        raise Unavailable(f"Call {taken.call_id}, which has this key, is still running.")


def _other_prompt_error(scene: Scene) -> PromptRefused:
    """Return the error for a batch's line that was checked and priced with another prompt."""
    if scene.pin:
        return PromptRefused(f"Scene '{scene.name}' is now pinned to {scene.pin}.")
    return PromptRefused(
        f"The worker has another prompt for '{scene.name}'. Restart it, unless the scene has "
        "just been unpinned."
    )


def _version_used_by(scene: Scene, call: Row) -> Scene | None:
    return next((v for v in scene.versions if v.prompt.content_hash == call.prompt_hash), None)
