"""The ways that a request fails, and what to do about each."""

from enum import StrEnum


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
    LOCKED = "account_locked"
    NO_MODEL = "model_unavailable"
    BAD_REQUEST = "bad_request"
    TOO_LONG = "context_too_long"
    MODERATION = "moderation"
    OVERSIZED = "answer_too_large"
    GARBLED = "garbled_answer"
    CHECK_RAISED = "check_raised"


RETRIED = frozenset(
    {
        Fault.UNREACHABLE,
        Fault.CONNECTION_LOST,
        Fault.TIMEOUT,
        Fault.SERVER_ERROR,
        Fault.MALFORMED,
        Fault.EMPTY,
        Fault.CUT,
        Fault.GARBLED,
    }
)
"""Each uses one of the route's tries. A 429 is retried too, but it is no fault and uses none."""

ACCOUNT = frozenset({Fault.BAD_KEY, Fault.NO_BALANCE, Fault.QUOTA, Fault.LOCKED, Fault.NO_MODEL})
"""Every call with this key would fail the same way, so a breaker opens at once.

For NO_MODEL it is the model's breaker, since the account's other models still work.
"""

IN_WORDS = {
    Fault.UNREACHABLE: "could not connect",
    Fault.CONNECTION_LOST: "the connection broke before the reply was whole",
    Fault.TIMEOUT: "no reply in time",
    Fault.SERVER_ERROR: "the provider failed",
    Fault.MALFORMED: "the reply was not a chat completion, or a list of vectors",
    Fault.EMPTY: "the answer was empty",
    Fault.CUT: "the provider cut the answer short",
    Fault.RATE_LIMITED: "rate limited or overloaded",
    Fault.BAD_KEY: "the API key was rejected",
    Fault.NO_BALANCE: "billing: the account has no balance",
    Fault.QUOTA: "billing: the account's quota is used up",
    Fault.LOCKED: "the account is locked",
    Fault.NO_MODEL: "the model does not exist, or the account may not use it",
    Fault.BAD_REQUEST: "the provider rejected the request",
    Fault.TOO_LONG: "the input is too long for the model",
    Fault.MODERATION: "the provider's moderation refused the content",
    Fault.OVERSIZED: "the answer is too large",
    Fault.GARBLED: "the model's answer was garbled",
    Fault.CHECK_RAISED: "the code that checks the answer raised an exception",
}
