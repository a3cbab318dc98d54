"""The text shown in the Temporal UI, which renders summaries and details as Markdown."""

import json
import re

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from scenecall.errors import SceneError
from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import shorten
from scenecall.wire import AgentRequest, Answer, Plan, RouteRequest

SCENE = SearchAttributeKey.for_keyword("SceneName")
PROVIDER = SearchAttributeKey.for_keyword("SceneProvider")
OUTCOME = SearchAttributeKey.for_keyword("SceneOutcome")
SEARCH_ATTRIBUTES = (SCENE, PROVIDER, OUTCOME)

_SUMMARY_BYTES = 120
"""Temporal allows 400. Fernet makes these 325, which leaves room for a key's id."""


def call_label(scene: str, *prompt: str | None) -> str:
    """Return a call's summary. `prompt` is its id, version and variant, as far as known."""
    known = " ".join(filter(None, prompt))
    return _summary(f"Scene {scene}" + (f", prompt {known}" if known else ""))


def agent_label(request: AgentRequest) -> str:
    tools = ", ".join(tool.name for tool in request.tools) or "no tools"
    return _summary(f"Agent on scene {request.call.scene}, with {tools}")


def gate_label(route_request: RouteRequest) -> str:
    return _summary(f"Check filing, breaker and budget for {route_request.route}")


def attempt_label(route_request: RouteRequest) -> str:
    reason = {
        "first": "first try",
        "re-ask": f"re-ask {route_request.reask} after an invalid answer",
        "failover": "failover",
    }[route_request.reason]
    variant = f", variant {route_request.plan.variant}" if route_request.plan.variant else ""
    return _summary(f"{route_request.route}: {reason}{variant}")


def begun(plan: Plan) -> None:
    _describe(plan, f"Trying {', then '.join(plan.routes)}.")
    if plan.searchable and workflow.info().typed_search_attributes.get(SCENE) is None:
        workflow.upsert_search_attributes([SCENE.value_set(plan.scene)])


def answered(plan: Plan, answer: Answer) -> None:
    cost = format_nanos(answer.cost_nanos, answer.currency)
    origin = f"Its key was answered in call {answer.call_id}" if plan.earlier_answer else "Answered"
    if answer.shared and answer.call_id == plan.call_id:
        origin = "Shared with an equal request, which was answered"
    route = f"{answer.provider}/{answer.model}"
    _describe(plan, f"{origin} by {route}. Attempts: {answer.attempts}. Cost: {cost}.")
    if plan.searchable:
        outcome = OUTCOME.value_set("truncated" if answer.truncated else "ok")
        workflow.upsert_search_attributes([PROVIDER.value_set(answer.provider), outcome])


def failed(plan: Plan, error: SceneError) -> None:
    _describe(plan, f"Ended with {type(error).__name__}. {error}")
    if plan.searchable:
        workflow.upsert_search_attributes([OUTCOME.value_set(type(error).__name__)])


def _describe(plan: Plan, state: str) -> None:
    variant = f", variant {plan.variant}" if plan.variant else ""
    lines = [
        f"Scene {plan.scene}, prompt {plan.prompt_id} {plan.prompt_version}{variant}.",
        shorten(state, 2000),
        f"Every attempt, with its messages: scenecall calls {plan.call_id}",
    ]
    workflow.set_current_details("\n\n".join(map(_as_code, lines)))


def _as_code(text: str) -> str:
    """Return the text as a code span, so that nothing in it is markup or a link.

    Error messages quote providers and users.
    """
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def _summary(text: str) -> str:
    """Return the text shortened and with no markup, which a model's name could hold."""
    text = re.sub(r"[^\w ./:,+-]", "?", text)
    text = shorten(text, _SUMMARY_BYTES)
    # The default converter spends six or twelve bytes on a character outside ASCII.
    while len(json.dumps(text)) > _SUMMARY_BYTES:
        text = shorten(text, len(text) - 1)
    return text
