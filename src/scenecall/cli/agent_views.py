"""Show agents and their approvals to a person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from scenecall.cli.output import note, say, say_table
from scenecall.helpers.text import json_text

if TYPE_CHECKING:
    from scenecall.contract.agent_events import AgentEvent, ApprovalRecord
    from scenecall.wire import AgentProgress

_VERDICTS = {True: "approved", False: "refused", None: "withdrawn"}


def show_progress(progress: "AgentProgress", has_ended: bool) -> None:
    if progress.turn == 1:
        say(f"Step {progress.steps} of at most {progress.max_steps}; spent {progress.cost}.")
    else:  # The limit is for each turn.
        say(f"Steps so far: {progress.steps}; spent {progress.cost}.")
    if has_ended:
        say("It has ended.")
        return
    if progress.idle:
        say("Waiting for a message.")
    for tool in progress.running:
        say(f"Running {tool}")
    for approval in progress.approvals:
        say(f"Waiting for approval {approval.id}: {approval.tool} {json_text(approval.arguments)}")


def show_transcript(messages: Sequence[dict[str, Any]]) -> None:
    from scenecall.content.messages import Message, text_of

    for message in messages:
        calls = (call["function"] for call in message.get("tool_calls") or ())
        lines = [text_of(cast(Message, message), "[image]").strip()]
        lines += [f"{call['name']} {call['arguments']}" for call in calls]
        # Indented, so that no text can pass for another message's heading.
        say(f"[{message['role']}]\n  " + "\n".join(filter(None, lines)).replace("\n", "\n  "))


def event_line(event: "AgentEvent") -> str:
    facts = [
        event.tool,
        event.arguments and json_text(event.arguments),
        _VERDICTS[event.approved] if event.kind == "decision" else None,
        event.by and f"by {json_text(event.by)}",
        event.error,
        event.text and json_text(event.text),
        None if event.cost is None else f"cost {event.cost:f}",
    ]
    return " ".join(
        map(str, filter(None, [f"{event.offset:>4} {event.kind:<11}", event.id, *facts]))
    )


def show_waiting(records: Sequence["ApprovalRecord"]) -> None:
    if not records:
        say("No approval is waiting.")
        return
    rows = (
        [f"{r.asked_at:%Y-%m-%d %H:%M}", r.agent_id, r.id, r.tenant, r.user, _use(r)]
        for r in records
    )
    say_table(["asked (UTC)", "agent", "id", "tenant", "user", "tool"], rows)
    note("Decide one with `scenecall agent AGENT --approve ID`, or `--reject ID`.")


def show_decided(records: Sequence["ApprovalRecord"]) -> None:
    rows = (
        [
            *(f"{r.decided_at:%Y-%m-%d %H:%M}", r.agent_id, r.id, _VERDICTS[r.approved]),
            *(r.decided_by, _use(r), _edit_or_reason(r)),
        ]
        for r in records
    )
    say_table(["decided (UTC)", "agent", "id", "decision", "by", "tool", "note"], rows)


def _use(record: "ApprovalRecord") -> str:
    return record.tool + ("" if record.arguments is None else f" {json_text(record.arguments)}")


def _edit_or_reason(record: "ApprovalRecord") -> str | None:
    edited = record.edited_arguments
    return f"ran with {json_text(edited)}" if edited else record.reason or None
