"""The ways that a request fails, and what to do about each."""

import re
from enum import StrEnum

from scenecall.providers.routes import Kind


class Fault(StrEnum):
    """Stored in `ob_ai_call.error_class`."""

    UNREACHABLE = "unreachable"
    CONNECTION_LOST = "connection_lost"
    TIMEOUT = "timeout"
    SERVER_ERROR = "server_error"
    MALFORMED = "malformed_reply"
    EMPTY = "empty_reply"
    CUT = "cut_by_provider"
    RATE_LIMITED = "rate_limited"
    BAD_KEY = "bad_key"
    NO_BALANCE = "no_balance"
    QUOTA = "quota_used_up"
    BAD_REQUEST = "bad_request"
    TOO_LONG = "context_too_long"
    MODERATION = "moderation"
    OVERSIZED = "answer_too_large"


TRANSIENT = frozenset(
    {
        Fault.UNREACHABLE,
        Fault.CONNECTION_LOST,
        Fault.TIMEOUT,
        Fault.SERVER_ERROR,
        Fault.MALFORMED,
        Fault.EMPTY,
        Fault.CUT,
        Fault.RATE_LIMITED,
    }
)
"""Retried on the same route, and counted by the breaker."""

ACCOUNT = frozenset({Fault.BAD_KEY, Fault.NO_BALANCE, Fault.QUOTA})
"""Every other call would fail the same way, so the breaker opens at once."""

IN_WORDS = {
    Fault.UNREACHABLE: "could not connect",
    Fault.CONNECTION_LOST: "the connection broke before the reply was whole",
    Fault.TIMEOUT: "no reply in time",
    Fault.SERVER_ERROR: "the provider failed",
    Fault.MALFORMED: "the reply was not a chat completion",
    Fault.EMPTY: "the answer was empty",
    Fault.CUT: "the provider cut the answer short",
    Fault.RATE_LIMITED: "rate limited or overloaded",
    Fault.BAD_KEY: "the API key was rejected",
    Fault.NO_BALANCE: "billing: the account has no balance",
    Fault.QUOTA: "billing: the account's quota is used up",
    Fault.BAD_REQUEST: "the provider rejected the request",
    Fault.TOO_LONG: "the input is too long for the model",
    Fault.MODERATION: "the provider's moderation refused the content",
    Fault.OVERSIZED: "the answer is too large",
}

FINISH_REASONS = {
    "content_filter": Fault.MODERATION,
    "sensitive": Fault.MODERATION,
    "insufficient_system_resource": Fault.CUT,
    "aborted": Fault.CUT,
    "network_error": Fault.CUT,
    "error": Fault.CUT,
    "model_context_window_exceeded": Fault.TOO_LONG,
}

# GLM sends arrears, quotas and rate limits alike as HTTP 429.
_GLM_CODES = {
    **{str(code): Fault.QUOTA for code in range(1308, 1322)},
    "1113": Fault.NO_BALANCE,
    "1261": Fault.TOO_LONG,
    "1301": Fault.MODERATION,
    "1312": Fault.RATE_LIMITED,
}
_OPENAI_CODES = {
    "insufficient_quota": Fault.QUOTA,
    "context_length_exceeded": Fault.TOO_LONG,
    "content_filter": Fault.MODERATION,
    "content_policy_violation": Fault.MODERATION,
}
_STATUSES = {
    401: Fault.BAD_KEY,
    402: Fault.NO_BALANCE,
    408: Fault.SERVER_ERROR,
    429: Fault.RATE_LIMITED,
}
# DeepSeek uses one code for unrelated failures, so only the message tells them apart.
_MESSAGES = {
    re.compile("content exists risk", re.IGNORECASE): Fault.MODERATION,
    re.compile("maximum context length", re.IGNORECASE): Fault.TOO_LONG,
}


def classify(kind: Kind, status: int, codes: list[str], message: str) -> Fault:
    """Name the fault behind an error reply. `codes` are the error object's code and type."""
    known_codes = _OPENAI_CODES | _GLM_CODES if kind == "glm" else _OPENAI_CODES
    for code in codes:
        if code in known_codes:
            return known_codes[code]
    if status in _STATUSES:
        return _STATUSES[status]
    for pattern, fault in _MESSAGES.items():
        if status < 500 and pattern.search(message):
            return fault
    return Fault.BAD_REQUEST if 300 <= status < 500 else Fault.SERVER_ERROR
