"""Everything in which one kind of provider differs from another."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from scenecall.providers.faults import Fault


class Profile:
    """The defaults describe an OpenAI-compatible server. A kind overrides what differs."""

    # Where it is.
    base_url: ClassVar[str]
    api_key_variable: ClassVar[str | None] = None
    name_in_traces: ClassVar[str | None] = None
    """Set it if OpenTelemetry's conventions use another name than the kind's."""
    needs_filing: ClassVar[bool] = False
    """If true, no model is called until the config lists it in `filed_models`."""

    # What it accepts in a request.
    highest_temperature: ClassVar[float] = 2.0
    takes_json_schema: ClassVar[bool] = True
    takes_tool_choice: ClassVar[bool] = True
    needs_reasoning_back: ClassVar[bool] = False
    """If true, a request that thinks with tools needs reasoning on every assistant turn."""
    stream_fields: ClassVar[Mapping[str, Any]] = {"stream_options": {"include_usage": True}}

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        """Return the request fields that turn reasoning on or off."""
        return {}

    def can_force_tool(self, thinks: bool) -> bool:
        """Return whether `tool_choice` may require a tool."""
        return self.takes_tool_choice

    # How to read its replies. These apply to every kind, since gateways pass on what the vendor
    # behind them said.
    cached_token_fields: ClassVar[Sequence[str]] = (
        "prompt_cache_hit_tokens",
        "prompt_tokens_details.cached_tokens",
    )
    error_codes: ClassVar[Mapping[str, Fault]] = {
        "insufficient_quota": Fault.QUOTA,
        "context_length_exceeded": Fault.TOO_LONG,
        "content_filter": Fault.MODERATION,
        "content_policy_violation": Fault.MODERATION,
    }
    error_statuses: ClassVar[Mapping[int, Fault]] = {
        401: Fault.BAD_KEY,
        402: Fault.NO_BALANCE,
        408: Fault.SERVER_ERROR,
        429: Fault.RATE_LIMITED,
    }
    error_phrases: ClassVar[Mapping[str, Fault]] = {
        "content exists risk": Fault.MODERATION,
        "maximum context length": Fault.TOO_LONG,
    }
    """In lower case. Some providers use one code for unrelated failures."""
    failing_finish_reasons: ClassVar[Mapping[str, Fault]] = {
        "content_filter": Fault.MODERATION,
        "sensitive": Fault.MODERATION,
        "insufficient_system_resource": Fault.CUT,
        "aborted": Fault.CUT,
        "network_error": Fault.CUT,
        "error": Fault.CUT,
        "model_context_window_exceeded": Fault.TOO_LONG,
    }

    def classify(self, status: int, codes: Sequence[str], message: str) -> Fault:
        """Name the fault behind an error reply. `codes` are the error object's code and type."""
        for code in codes:
            if code in self.error_codes:
                return self.error_codes[code]
        if status in self.error_statuses:
            return self.error_statuses[status]
        for phrase, fault in self.error_phrases.items():
            if status < 500 and phrase in message.lower():
                return fault
        return Fault.BAD_REQUEST if 300 <= status < 500 else Fault.SERVER_ERROR
