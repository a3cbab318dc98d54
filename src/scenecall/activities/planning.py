"""Begin a call: resolve its scene, render its messages, claim its key, and freeze its plan."""

import time
from dataclasses import replace
from datetime import timedelta

from temporalio import activity

from scenecall import requests, schemas, wire
from scenecall.activities.context import WorkerContext
from scenecall.activities.standing import recorded_answer
from scenecall.errors import IdempotencyConflict, InvalidInput, Unavailable
from scenecall.failures import as_failures, to_failure
from scenecall.ledger import calls, keys
from scenecall.ledger.database import Transaction
from scenecall.messages import Message, bound_tokens, estimate_tokens
from scenecall.project import Scene
from scenecall.wire import Answer, Call, CallRequest, Plan


class Planning:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    @activity.defn(name=wire.PLAN)
    async def plan(self, call: Call) -> Plan:
        with as_failures():
            request = requests.checked(call.request)
            scene = self._context.project.scene(request.scene)
            if refusal := self._context.project.refusal(scene):
                raise refusal
            schema, model = _output_schema(scene, request)
            content = calls.Content(_render(scene, request, schema), schema)
            plan = self._freeze(call, scene, content, model)
            labels = self._labels(call, request, plan)
            try:
                answer = await self._context.database.write(
                    self._begin, request, labels, content, plan
                )
            except Unavailable as error:
                # The workflow cannot bound these retries: only the plan will tell it the deadline.
                in_time = time.time() < call.started_at + plan.deadline_seconds
                raise to_failure(error, retry=in_time) from None
            return replace(plan, earlier_answer=answer)

    def _freeze(self, call: Call, scene: Scene, content: calls.Content, model: str | None) -> Plan:
        settings = scene.settings
        return Plan(
            call_id=call.call_id,
            ledger_id=self._context.ledger_id,
            scene=scene.name,
            prompt_id=scene.prompt.id,
            prompt_version=scene.prompt.version,
            prompt_hash=scene.prompt.content_hash,
            routes=settings.routes,
            critical=settings.critical,
            thinking=settings.thinking,
            temperature=settings.temperature,
            input_token_bound=bound_tokens(content.messages),
            max_output_tokens=settings.max_output_tokens,
            attempts_per_route=settings.attempts_per_route,
            reasks=settings.reasks,
            max_attempts=settings.max_attempts,
            attempt_timeout_seconds=settings.attempt_timeout_seconds,
            deadline_seconds=min(
                settings.deadline_seconds,
                call.request.deadline_seconds or settings.deadline_seconds,
            ),
            output_model=model,
            searchable=self._context.searchable,
        )

    def _labels(self, call: Call, request: CallRequest, plan: Plan) -> calls.Labels:
        info = activity.info()
        return calls.Labels(
            call_id=plan.call_id,
            scene=plan.scene,
            critical=plan.critical,
            prompt_id=plan.prompt_id,
            prompt_version=plan.prompt_version,
            prompt_hash=plan.prompt_hash,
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


def _output_schema(scene: Scene, request: CallRequest) -> tuple[str | None, str | None]:
    """The schema's text, and the registered model behind it if there is one."""
    schema = request.output_schema
    if schema is None:
        return scene.output_schema, scene.output_model
    if model := request.output_model and schemas.registered_name(request.output_model, schema):
        return schema, model
    try:
        schemas.compile_schema(schema)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The output schema is not a valid JSON Schema: {error}.") from None
    return schema, None


def _render(scene: Scene, request: CallRequest, schema: str | None) -> list[Message]:
    history = [Message(role=m["role"], content=m["content"]) for m in request.messages]
    instructions = schemas.INSTRUCTIONS + schema if schema else ""
    messages = scene.prompt.render(request.input, history, instructions)
    total = estimate_tokens("".join(message["content"] for message in messages))
    tokens, limit = total - estimate_tokens(scene.prompt.system), scene.settings.max_input_tokens
    if tokens > limit:
        raise InvalidInput(
            f"The input is about {tokens:,} tokens, "
            f"and scene '{scene.name}' has max_input_tokens {limit:,}."
        )
    return messages
