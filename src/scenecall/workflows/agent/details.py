"""An agent's Current Details in the Temporal UI. Setting them makes no command."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from temporalio import workflow

from scenecall.errors import SceneError
from scenecall.wire import AgentRequest, Approval
from scenecall.workflows.agent.approvals import Use
from scenecall.workflows.markdown import as_code, cost, paragraphs

MAX_USES_SHOWN = 10
MAX_ARGUMENT_CHARACTERS = 500


@dataclass(frozen=True)
class Activity:
    """What an agent is doing."""

    request: AgentRequest
    awaiting_approval: Sequence[Approval]
    running: Sequence[Use]


async def keep_current(look: Callable[[], Activity]) -> None:
    """Describe the agent again each time that it changes."""
    while True:
        await _show_until_changed(look)


async def _show_until_changed(look: Callable[[], Activity]) -> None:
    shown = look()
    _describe(shown.request, *_doing(shown))
    await workflow.wait_condition(lambda: look() != shown)


def ended(request: AgentRequest, error: SceneError | None) -> None:
    if error is None:
        _describe(request, "Ended with an answer.")
    else:
        why = as_code(str(error)) if str(error) else ""
        _describe(request, f"Ended with {type(error).__name__}. {why}".strip())


def _doing(activity: Activity) -> list[str]:
    request = activity.request
    uses = [
        *(
            _use("Waiting for a person to approve", each.id, each.tool, each.arguments)
            for each in activity.awaiting_approval
        ),
        *(_use("Running", use.id, use.tool.name, use.arguments) for use in activity.running),
    ]
    if uses:
        more = [f"And {len(uses) - MAX_USES_SHOWN} more."] if len(uses) > MAX_USES_SHOWN else []
        return [f"Step {request.steps} asked for tools.", *uses[:MAX_USES_SHOWN], *more]
    if request.waits:
        return ["Idle: waiting for a message." if request.keep_open else "Ending."]
    return [f"Step {request.steps + 1}: waiting for the model."]


def _use(doing: str, use_id: str, tool: str, arguments: object) -> str:
    given = json.dumps(arguments, ensure_ascii=False, default=str)
    return f"{doing} use {use_id}: {as_code(tool)} with {as_code(given, MAX_ARGUMENT_CHARACTERS)}"


def _describe(request: AgentRequest, *state: str) -> None:
    spent = cost(request.cost_nanos, request.currency, request.cost_estimated)
    details = paragraphs(
        f"Agent on scene {as_code(request.call.scene, 100)}.",
        *state,
        f"Steps so far: {request.steps}. Cost so far: {spent}.",
    )
    workflow.set_current_details(details)
