"""What is particular to planning an agent's step: its users' messages, and compaction.

A step whose conversation must be summarised first becomes the call that summarises it. The agent
sees that from the answer's prompt id, and asks for the step again.
"""

import contextlib
from dataclasses import dataclass, replace

from scenecall import wire
from scenecall.calls import outcomes
from scenecall.content import compaction, schemas
from scenecall.content.messages import Message, estimate_tokens, text_of
from scenecall.errors import InvalidInput
from scenecall.ledger import agent_events, agents, attempts, call_requests, conversations
from scenecall.ledger.call_requests import Content, Labels
from scenecall.ledger.database import Transaction
from scenecall.project.scenes import Scene
from scenecall.wire import CallRequest, Unfinished


@dataclass(frozen=True)
class Step:
    """A call as it is to be stored and sent."""

    request: CallRequest
    labels: Labels
    content: Content
    is_compacted: bool = False
    summarised_messages: int | None = None


def begins_turn(request: CallRequest) -> bool:
    """Return whether the step brings nothing but users' messages to its agent's conversation."""
    has_question = request.input or request.messages or request.chat
    return bool(request.conversation and request.follow_ups and not has_question)


def under_new_prompt(scene: Scene, request: CallRequest, content: Content) -> Content:
    """Return a turn's content under the version of the prompt that the scene serves by now."""
    instructions = [message for message in content.opening if message["role"] == "developer"]
    opening = _opening_of(scene, request, content.output_schema)
    return replace(content, opening=[*opening, *instructions])


def _opening_of(scene: Scene, request: CallRequest, schema: str | None) -> list[Message]:
    instructions = schemas.INSTRUCTIONS + schema if schema else ""
    values = {scene.chat_variable: request.follow_ups[0]} if scene.chat_variable else {}
    with contextlib.suppress(InvalidInput):  # The first turn's inputs are not kept.
        return scene.prompt.template.render(values, {}, instructions).opening
    system = "\n\n".join(filter(None, [scene.prompt.system, instructions]))
    return [Message(role="system", content=system)] if system else []


def fit(tx: Transaction, scene: Scene, step: Step) -> Step:
    """Add the users' messages to a step, and make it fit the scene's input limit."""
    request, past = step.request, step.content.past
    said = [Message(role="user", content=text) for text in request.follow_ups]
    content = replace(step.content, turn=[*step.content.turn, *said])
    room = _room(scene, content.opening, content.tools)
    if compaction.size(said) > room * compaction.FULL_SHARE:
        return replace(step, content=content)  # No compaction could make room for this.
    if request.summary:
        count, summary = _stored_summary(tx, request.summary, request.tenant)
        past = compaction.divide_after(past, count).with_summary(summary)
    elif past and compaction.is_nearly_full(past, content.turn, room):
        parts = compaction.divide(past, room)
        if compaction.needs_summary(parts, content.turn, room):
            return _summarising(scene, step, parts)
        past = parts.without_old_results()
    past, turn = compaction.make_fit(past, content.turn, room)
    is_compacted = past != content.past
    return replace(step, content=replace(content, past=past, turn=turn), is_compacted=is_compacted)


def record(tx: Transaction, step: Step) -> None:
    key, call_id = str(step.request.agent_key), step.labels.call_id
    past = step.content.past if step.is_compacted else None
    call_requests.mark_as_step(tx, call_id, key, past, step.summarised_messages)
    if step.is_compacted and not agent_events.details_of(tx, key, "compaction", call_id):
        what = "summarised" if step.request.summary else "dropped old tool results"
        agent_events.append(tx, key, "compaction", call_id, text=what)


def unfinished(tx: Transaction, reference: str, tenant: str | None) -> Unfinished:
    """Return what is left to do after a conversation's last answer."""
    call = conversations.last_call(tx, conversations.answered_part(tx, reference, tenant), tenant)
    answer = outcomes.recorded_answer(tx, call)
    left = agents.unanswered_after(tx, call.call_id, tenant)
    results = [dict(message) for message in left if message["role"] == "tool"]
    done = {result["tool_call_id"] for result in results}
    return Unfinished(
        call.call_id,
        [each for each in answer.tool_calls if each.id not in done] if answer else [],
        results,
        [text_of(message) for message in left if message["role"] == "user"],
    )


def _room(scene: Scene, opening: list[Message], tools: str | None) -> int:
    """Return how many tokens the scene's limits leave for the conversation."""
    limit = scene.settings.total_input_limit(estimate_tokens(scene.prompt.system))
    return limit - compaction.size(opening) - estimate_tokens(tools or "")


def _summarising(scene: Scene, step: Step, parts: compaction.Parts) -> Step:
    asks_for_json = schemas.INSTRUCTIONS + (step.content.output_schema or "")
    texts = (text_of(m) for m in step.content.opening if m["role"] == "system")
    without_schema = (text.replace(asks_for_json, "") for text in texts)
    system = [Message(role="system", content=text) for text in without_schema if text.strip()]
    room = _room(scene, system, None)
    length = min(scene.settings.max_output_tokens, max(room // 8, 50))
    asked = step.request
    request = CallRequest(
        asked.scene,
        config={"max_output_tokens": length},
        deadline_seconds=asked.deadline_seconds,
        model=asked.model,
        tenant=asked.tenant,
        flow_budget=asked.flow_budget,
        agent_key=asked.agent_key,
    )
    labels = replace(step.labels, prompt_id=wire.SUMMARY, prompt_hash=wire.SUMMARY)
    return Step(
        request,
        replace(labels, prompt_version="summary", variant=None, track="summary"),
        Content(system, [], [compaction.ask_for_summary(parts, room, length)]),
        summarised_messages=len(parts.task) + len(parts.older),
    )


def _stored_summary(tx: Transaction, call_id: str, tenant: str | None) -> tuple[int, str]:
    """Return how many messages a summary stands for, and its text, or a note if it has none."""
    call = call_requests.read(tx, call_id)
    if call.tenant != tenant or call.summarised_messages is None:
        raise InvalidInput(f"Call {call_id} is not the summary of a conversation.")
    exchange = attempts.exchange(tx, call_id, call.answer_attempt) if call.answer_attempt else None
    return call.summarised_messages, exchange.answer if exchange else compaction.NO_SUMMARY
