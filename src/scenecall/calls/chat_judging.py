"""Check a chat's reply against what its request asked for. No I/O."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from scenecall.calls.paid_request import Judgement
from scenecall.content import outputs, tools
from scenecall.content.markup import Markup
from scenecall.contract.requests import payload_size
from scenecall.errors import InvalidOutput
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.call_requests import Content
from scenecall.ledger.tables import Outcome
from scenecall.providers.chat import endings
from scenecall.providers.faults import Fault
from scenecall.providers.replies import Reply
from scenecall.wire import MAX_PAYLOAD_BYTES

_JSON_AGAIN = "Reply again with only the corrected json."


def judge_answer(
    reply: Reply, content: Content, model: type[BaseModel] | None, tool_choice: str | None = None
) -> Judgement:
    reply = _without_markup(reply, content)
    tool_calls = list(reply.tool_calls) if content.tools else []
    fields = reply.provider_fields if tool_calls else None
    # The size also bounds the time that checking may take.
    if content.tools and tool_calls and payload_size(tool_calls) <= MAX_PAYLOAD_BYTES:
        checked = zip(tool_calls, tools.problems_with(tool_calls, content.tools), strict=True)
        tool_calls = [call | {"problem": problem} for call, problem in checked]
    is_cut = reply.finish_reason == endings.LENGTH
    if not (reply.fault or reply.text.strip() or tool_calls or is_cut):
        reply = replace(reply, fault=Fault.EMPTY)
    if payload_size([reply.text, tool_calls, *([fields] if fields else [])]) > MAX_PAYLOAD_BYTES:
        reply = replace(reply, fault=Fault.OVERSIZED, detail=f"over {MAX_PAYLOAD_BYTES:,} bytes")
    exchange = Exchange(reply.text, reply.reasoning, tool_calls, provider_fields=fields)
    if reply.fault is not None:
        return Judgement(reply, exchange)

    schema, disobeyed = content.output_schema, _against_tool_choice(tool_calls, tool_choice)
    if is_cut:
        if schema is None and reply.text.strip() and not tool_calls and not disobeyed:
            return Judgement(reply, exchange, Outcome.TRUNCATED)
        problem = "the answer was cut at the output cap; raise max_output_tokens"
        return Judgement(reply, exchange, Outcome.TRUNCATED, problem)
    if disobeyed:
        return invalid(reply, exchange, *disobeyed)
    if schema is None or tool_calls:
        return Judgement(reply, exchange)
    try:
        start, end, is_bare = outputs.find_output(reply.text, schema, model)
    except InvalidOutput as why:
        return invalid(reply, exchange, str(why))
    found = replace(exchange, output_start=start, output_end=end, output_is_bare=is_bare)
    return Judgement(reply, found)


def invalid(reply: Reply, exchange: Exchange, why: str, advice: str = _JSON_AGAIN) -> Judgement:
    """Return the judgement that leads to a re-ask."""
    exchange = replace(exchange, correction=f"That answer was rejected: {why}\n{advice}")
    return Judgement(reply, exchange, Outcome.INVALID_OUTPUT, f"the answer was invalid: {why}")


def _without_markup(reply: Reply, content: Content) -> Reply:
    """Move reasoning out of the answer, and notice a tool call that the server did not parse."""
    parts = Markup(content.messages, bool(content.tools)).separate(reply.text)
    lost_a_call = parts.has_tool_markup or reply.finish_reason in endings.FOR_TOOLS
    if content.tools and lost_a_call and not (reply.tool_calls or reply.fault):
        if reply.finish_reason != endings.LENGTH:
            return replace(reply, fault=Fault.GARBLED, detail="a tool call was not parsed")
        return replace(reply, text="")  # What comes before a tool call is no answer.
    fields = reply.provider_fields
    if fields and parts.reasoning and not reply.reasoning:
        fields = fields | {"reasoning_in": "content"}
    reasoning = "\n".join(filter(None, [reply.reasoning, parts.reasoning]))
    return replace(reply, text=parts.answer, reasoning=reasoning, provider_fields=fields)


def _against_tool_choice(calls: list[dict[str, Any]], choice: str | None) -> tuple[str, str] | None:
    """Return what is wrong and what to do instead, since some servers ignore `tool_choice`."""
    called = {call["name"] for call in calls}
    if choice == "none" and called:
        return "it calls a tool, and none may be called", "Reply again without calling a tool."
    if choice == "required" and not called:
        return "it calls no tool, and one is required", "Reply again with a tool call."
    if choice not in (None, "auto", "none", "required") and called != {choice}:
        return f"it must call the tool {choice}, and no other", f"Reply again by calling {choice}."
    return None
