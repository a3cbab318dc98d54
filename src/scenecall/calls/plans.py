"""Fix the settings that a call runs under."""

from dataclasses import replace

from scenecall import wire
from scenecall.calls import composing, routing
from scenecall.calls.agent_steps import Step
from scenecall.calls.context import WorkerContext
from scenecall.content.messages import image_urls
from scenecall.contract import requests, versions
from scenecall.errors import (
    InvalidInput,
)
from scenecall.ledger.call_requests import Content
from scenecall.project.scenes import Scene
from scenecall.wire import CallRequest, Plan, StartedCall


def build_plan(context: WorkerContext, call: StartedCall, scene: Scene, step: Step) -> Plan:
    request, labels, content = step.request, step.labels, step.content
    settings = scene.settings
    sampling, images = routing.sampling_for(scene, request), len(image_urls(content.messages))
    deadline = deadline_seconds(request, scene)
    chosen = routing.routing_for(context, scene, request, content)
    plan = Plan(
        call_id=labels.call_id,
        ledger_id=context.ledger_id,
        scene=scene.name,
        prompt_id=labels.prompt_id,
        prompt_version=labels.prompt_version,
        prompt_hash=labels.prompt_hash,
        variant=labels.variant,
        routes=chosen.routes,
        routes_left_out=chosen.left_out,
        tool_filler_tokens=chosen.tool_filler_tokens,
        critical=settings.critical,
        thinking=settings.thinking,
        temperature=sampling.temperature,
        top_p=sampling.top_p,
        stop=sampling.stop,
        input_token_bound=content.token_bound,
        images=images,
        max_output_tokens=sampling.max_output_tokens or settings.max_output_tokens,
        attempts_per_route=settings.attempts_per_route,
        reasks=settings.reasks,
        max_attempts=settings.max_attempts,
        attempt_timeout_seconds=settings.attempt_timeout_seconds,
        deadline_seconds=deadline,
        started_at=call.started_at,
        # No person waits on a workflow's call, and its failure may undo hours of work.
        patience_seconds=deadline if call.parent_flow else settings.patience_seconds,
        attempts_per_route_is_set="attempts_per_route" in settings.model_fields_set,
        max_attempts_is_set="max_attempts" in settings.model_fields_set,
        output_model=composing.output_model(scene, request, content.output_schema),
        searchable=context.searchable,
        searchable_owners=context.searchable_owners(labels.root_flow, labels.tenant),
        **versions.options_for_plan(request),
    )
    # An embedding has no answer to correct, so it is never asked again.
    return replace(plan, output_model=wire.EMBEDDING, reasks=0) if request.texts else plan


def with_messages(plan: Plan, content: Content) -> Plan:
    """Put the messages in the plan, for a ledger that may not store them."""
    if requests.payload_size(content.messages) > wire.MAX_PAYLOAD_BYTES:
        raise InvalidInput(f"The messages are over the limit of {wire.MAX_PAYLOAD_BYTES:,} bytes.")
    return replace(plan, messages=[dict(message) for message in content.messages], stream=False)


def deadline_seconds(request: CallRequest, scene: Scene) -> float:
    return min(
        scene.settings.deadline_seconds, request.deadline_seconds or wire.MAX_DEADLINE_SECONDS
    )
