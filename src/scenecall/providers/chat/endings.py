"""What a finish reason says about an answer. Servers have many words for a few endings."""

from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.providers.replies import as_label

LENGTH = "length"
FOR_TOOLS = frozenset({"tool_calls", "tool_call", "tool_use", "function_call"})

_WHOLE = FOR_TOOLS | {
    *("stop", "stopped", "stop_sequence", "stop_token", "stop_word", "end_turn", "end"),
    *("eos", "eos_token", "end_of_sequence", "normal", "done", "success"),
    *("complete", "completed", "finish", "finished"),
}
_AT_THE_CAP = {LENGTH, "max_tokens", "max_output_tokens", "max_length", "model_length"}
_FAULTS = {
    **dict.fromkeys(("safety", "recitation", "prohibited_content", "spii"), Fault.MODERATION),
    **dict.fromkeys(("blocklist", "refusal", "content_filtered"), Fault.MODERATION),
    "guardrail_intervened": Fault.MODERATION,
    **dict.fromkeys(("malformed_function_call", "repetition"), Fault.GARBLED),
}


def finish_reason(reported: object) -> str | None:
    """Return a finish reason in lower case, with one word for the output cap."""
    if isinstance(reported, dict):  # Such as {"type": "abort"}.
        reported = reported.get("type")
    reason = (as_label(reported) or "").strip().lower()
    if reason in ("", "null", "none"):  # Some streams write out the null.
        return None
    return LENGTH if reason in _AT_THE_CAP else reason


def is_whole(reason: str | None) -> bool:
    """Return whether the model ended its answer itself. A whole reply may give no reason."""
    return reason is None or reason in _WHOLE


def fault_of(profile: Profile, reason: str | None) -> Fault | None:
    """Return the fault behind a finish reason. One that is not known may hide half an answer."""
    if reason is None or reason == LENGTH or is_whole(reason):
        return None
    return profile.failing_finish_reasons.get(reason) or _FAULTS.get(reason, Fault.CUT)
