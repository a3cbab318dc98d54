"""What the Temporal UI shows of a call: its labels, its details and its search attributes."""

from collections.abc import Mapping

from temporalio import workflow

from scenecall.contract import search_attributes
from scenecall.contract.search_attributes import OUTCOME, PROVIDER, SCENE
from scenecall.errors import CallCancelled, SceneError
from scenecall.wire import (
    AgentRequest,
    Answer,
    ClosedCall,
    Plan,
    RecordedRefusal,
    RouteRequest,
    StartedCall,
)
from scenecall.workflows.markdown import as_code, cost, paragraphs, summary


def call_label(scene: str, *prompt: str | None, place: str | None = None) -> str:
    """Return a call's summary.

    `prompt` is its id, version and variant, as far as known. `place` is its step or line.
    """
    known = " ".join(filter(None, prompt))
    return _label(place, f"Scene {scene}" + (f", prompt {known}" if known else ""))


def agent_label(request: AgentRequest, place: str | None = None) -> str:
    tools = ", ".join(tool.name for tool in request.tools) or "no tools"
    return _label(place, f"Agent on scene {request.call.scene}, with {tools}")


def _label(place: str | None, text: str) -> str:
    return summary(f"{place}: {text}" if place else text)


def gate_label(route_request: RouteRequest) -> str:
    return summary(f"Check filing, breaker and budget for {route_request.route}")


def attempt_label(route_request: RouteRequest) -> str:
    reason = {
        "first": "first try",
        "re-ask": f"re-ask {route_request.reask} after an invalid answer",
        "failover": "failover",
    }[route_request.reason]
    variant = f", variant {route_request.plan.variant}" if route_request.plan.variant else ""
    return summary(f"{route_request.route}: {reason}{variant}")


def begun(plan: Plan) -> None:
    _describe(plan, f"Trying {', then '.join(map(as_code, plan.routes))}.")
    if plan.searchable and not _has_scene_attribute():
        _index({SCENE.name: plan.scene, **plan.searchable_owners})


def answered(plan: Plan, answer: Answer) -> None:
    route = as_code(f"{answer.provider}/{answer.model}")
    spent = cost(answer.cost_nanos, answer.currency, answer.cost_estimated)
    if answer.call_id != plan.call_id:
        how = f"Its key was answered in call {as_code(answer.call_id)}, by {route}."
        bill = f"That call's cost: {spent}."
    elif answer.shared:
        how = f"Shared the answer that {route} gave to an equal request."
        bill = f"Cost: {spent}."
    else:
        how = (
            f"Part of an answer came from {route}." if answer.truncated else f"Answered by {route}."
        )
        bill = f"Attempts: {answer.attempts}. Cost: {spent}."
    cut = "It was truncated at the output cap." if answer.truncated else None
    _describe(plan, how, cut, bill, call_id=answer.call_id)
    if plan.searchable:
        outcome = "truncated" if answer.truncated else "ok"
        _index({PROVIDER.name: answer.provider, OUTCOME.name: outcome, **plan.searchable_owners})


def failed(plan: Plan, error: SceneError) -> None:
    _describe(plan, _ending(error), "Its cost is in the ledger.")
    if plan.searchable:
        _index({OUTCOME.name: type(error).__name__, **plan.searchable_owners})


def closed(plan: Plan, error: SceneError, call: ClosedCall) -> None:
    spent = cost(call.cost_nanos, call.currency, call.cost_estimated)
    _describe(plan, _ending(error), f"Cost: {spent}.")


def refused(call: StartedCall, error: SceneError, is_recorded: bool) -> None:
    how = "Cancelled before it began." if isinstance(error, CallCancelled) else "Refused."
    command = as_code(f"scenecall calls {call.call_id}")
    details = paragraphs(
        f"Scene {as_code(str(call.request.get('scene')), 100)}.",
        f"{how} Nothing was sent. Cost: 0.",
        _ending(error),
        f"Its record: {command}" if is_recorded else "It is not in the ledger.",
    )
    workflow.set_current_details(details)


def index_refusal(error: SceneError, recorded: RecordedRefusal | None) -> None:
    outcome = {OUTCOME.name: type(error).__name__}
    if recorded is None:
        if _has_scene_attribute():  # So the namespace has this attribute too.
            _index(outcome)
    elif recorded.searchable:
        _index({SCENE.name: recorded.scene, **outcome, **recorded.searchable_owners})


def _has_scene_attribute() -> bool:
    return workflow.info().typed_search_attributes.get(SCENE) is not None


def _index(values: Mapping[str, str]) -> None:
    """Set search attributes. However many there are, Temporal Cloud bills it as one action."""
    pairs = search_attributes.pairs(values)
    workflow.upsert_search_attributes([pair.key.value_set(pair.value) for pair in pairs])


def _ending(error: SceneError) -> str:
    # Error messages quote providers and users.
    message = f" {as_code(str(error))}" if str(error) else ""
    return f"Ended with {type(error).__name__}.{message}"


def _describe(plan: Plan, *state: str | None, call_id: str | None = None) -> None:
    prompt = as_code(f"{plan.prompt_id} {plan.prompt_version}")
    variant = f", variant {as_code(plan.variant)}" if plan.variant else ""
    command = as_code(f"scenecall calls {call_id or plan.call_id}")
    details = paragraphs(
        f"Scene {as_code(plan.scene)}, prompt {prompt}{variant}.",
        *state,
        f"Every attempt, with its messages: {command}",
    )
    workflow.set_current_details(details)
