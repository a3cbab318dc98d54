"""Everything in which one kind of provider differs from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from scenecall.providers import error_codes as shared
from scenecall.providers.faults import Fault

CapField = Literal["max_tokens", "max_completion_tokens"]


@dataclass(frozen=True)
class OutputCap:
    """What a request may spend on output."""

    answer_tokens: int
    reasoning_tokens: int | None
    """None if the model is not to think."""
    field: CapField | None
    """Set if the config chose it."""
    extra_body: Mapping[str, Any]


def host_matches(host: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(host, pattern) for pattern in patterns)


class Profile:
    """The defaults describe an OpenAI-compatible server. A kind overrides what differs."""

    # Where it is.
    base_url: ClassVar[str]
    other_priced_hosts: ClassVar[Sequence[str]] = ()
    """Where else the built-in prices hold. `*` is a wildcard."""
    api_key_variable: ClassVar[str | None] = None
    name_in_traces: ClassVar[str | None] = None
    """Set it if OpenTelemetry's conventions use another name than the kind's."""
    needs_filing: ClassVar[bool] = False
    """If true, no model is called until the config lists it in `filed_models`."""
    balance_path: ClassVar[str | None] = None
    """Set it if a GET there tells the account's balance, in DeepSeek's shape."""

    def at_host(self, host: str) -> "Profile":
        """Return the profile for this kind at one address."""
        return self

    def for_model(self, model: str) -> "Profile":
        """Return the profile for one model, where a vendor's models differ."""
        return self

    def charges_list_prices_at(self, host: str) -> bool:
        return host_matches(host, [urlsplit(self.base_url).netloc, *self.other_priced_hosts])

    # What bounds its bill.
    cap_field: ClassVar[CapField] = "max_tokens"
    max_tokens_bounds_reasoning: ClassVar[bool | None] = True
    """None if that depends on the server."""
    cap_overrun_tokens: ClassVar[int] = 0
    """How far past the cap the output may go."""
    cache_write_markup: ClassVar[Decimal | None] = None
    """If it bills writes to its cache unasked: their price, as a multiple of the input's."""
    reads_thinking_from_extra_body: ClassVar[bool] = False
    """If true, a model whose `extra_body` turns thinking on is one that always thinks."""

    def cannot_stop_thinking(self, model: str) -> bool:
        """Return whether a model's name shows that it always thinks. A config may say otherwise."""
        return False

    def cap_fields(self, cap: OutputCap) -> dict[str, int]:
        """Return the request fields that bound the output, reasoning included."""
        return {cap.field or self.cap_field: cap.answer_tokens + (cap.reasoning_tokens or 0)}

    def fields_against_cap(self, cap: OutputCap) -> Sequence[str]:
        """Return the fields of `extra_body` that cannot be sent together with the cap."""
        return ()

    # What it accepts in a request.
    takes_sampling: ClassVar[bool] = True
    """If false, `temperature` and `top_p` are fixed, and may not be sent."""
    highest_temperature: ClassVar[float] = 2.0
    lowest_top_p: ClassVar[float] = 0.0
    sampling_decimals: ClassVar[int | None] = None
    most_stop_sequences: ClassVar[int | None] = None
    longest_stop_bytes: ClassVar[int | None] = None
    needs_whole_tools: ClassVar[bool] = False
    """If true, a tool must have both a description and parameters."""
    takes_json_mode_while_thinking: ClassVar[bool] = True
    takes_json_schema: ClassVar[bool] = True
    takes_tool_choice: ClassVar[bool] = True
    needs_reasoning_back: ClassVar[bool] = False
    """If true, a request that thinks with tools needs reasoning on every assistant turn."""
    embedding_batch_size: ClassVar[int] = 32
    """The most texts in one request, for a model that is not built in."""
    stream_fields: ClassVar[Mapping[str, Any]] = {"stream_options": {"include_usage": True}}

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        """Return the request fields that turn reasoning on or off."""
        return {}

    def can_force_tool(self, thinks: bool) -> bool:
        """Return whether `tool_choice` may require a tool."""
        return self.takes_tool_choice

    def can_name_tool(self, thinks: bool) -> bool:
        """Return whether `tool_choice` may say which tool."""
        return self.can_force_tool(thinks)

    # How to read its replies. These apply to every kind, since gateways pass on what the vendor
    # behind them said.
    cached_token_fields: ClassVar[Sequence[str]] = (
        "prompt_cache_hit_tokens",
        "prompt_tokens_details.cached_tokens",
        "cached_tokens",
        "cache_read_input_tokens",
    )
    cache_write_fields: ClassVar[Sequence[str]] = (
        "prompt_tokens_details.cache_write_tokens",
        "prompt_tokens_details.cache_creation_input_tokens",
        "prompt_tokens_details.cache_creation_tokens",
        "prompt_tokens_details.cached_creation_tokens",
        "cache_write_tokens",
        "cache_creation_input_tokens",
    )
    error_codes: ClassVar[Mapping[str, Fault]] = shared.CODES
    statuses_of_codes: ClassVar[Mapping[str, int]] = shared.STATUSES_OF_CODES
    error_statuses: ClassVar[Mapping[int, Fault]] = {
        401: Fault.BAD_KEY,
        402: Fault.NO_BALANCE,
        408: Fault.SERVER_ERROR,
        429: Fault.RATE_LIMITED,
    }
    error_phrases: ClassVar[Mapping[str, Fault]] = shared.PHRASES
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
        """Name the fault behind an error reply. `codes` are the error object's code and type.

        A code outranks the status, which a gateway may have changed.
        """
        if status < 300:
            status = shared.look_up(self.statuses_of_codes, codes) or status
        fault = shared.look_up(self.error_codes, codes)
        if fault in (Fault.QUOTA, Fault.RATE_LIMITED):
            return shared.find_phrase(shared.QUOTA_PHRASES, message) or fault
        if fault is Fault.NO_BALANCE and shared.TOO_DEAR_FOR_BALANCE in message:
            return Fault.BAD_REQUEST  # Smaller requests still pass.
        if fault is Fault.NO_MODEL and status >= 500:
            return Fault.SERVER_ERROR  # A gateway whose upstreams are down for a moment.
        if fault is not None and fault is not Fault.BAD_REQUEST:
            return fault
        # A bare 403 or 404 may be about this one request, so it must not open a breaker.
        if status == 404 and shared.NO_SUCH_MODEL.match(message):
            return Fault.NO_MODEL
        return (
            self.error_statuses.get(status)
            or shared.find_phrase(self.error_phrases, message)
            or fault
            or (Fault.BAD_REQUEST if 300 <= status < 500 else Fault.SERVER_ERROR)
        )
