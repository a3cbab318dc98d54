"""What the simulator can be told to do with a request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Reply:
    """How the simulator replies to one request. With no arguments, it is a normal answer."""

    text: str | None = None
    """The answer. Default: a labelled stand-in, or JSON that fits the schema in the prompt."""
    tool_calls: Sequence[tuple[str, Any]] = ()
    """Pairs of a tool's name and its arguments. Text is sent as it is, and the rest as JSON."""
    finish_reason: str = "stop"
    """Why the answer ended, as the provider reports it."""
    reasoning_tokens: int = 20
    """The tokens to spend on reasoning, if the request has thinking on."""
    delay: float = 0
    """The seconds to wait before the reply."""
    chunk_delay: float = 0
    """The seconds to wait between the chunks of a streamed answer."""
    keep_alive: bytes = b""
    """If set, the reply is 200 at once, and this is sent again and again during the delay."""
    status: int = 200
    """The HTTP status."""
    body: Any = None
    """Sent in place of a completion, and not billed: bytes as they are, anything else as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """More HTTP headers to send."""
    usage: Mapping[str, Any] | None = None
    """Reported in place of the true usage. `{}` reports none."""
    served_model: str | None = None
    """The model that the reply names. Default: the one that was asked for."""
    hang_up: bool = False
    """Close the connection halfway through the body."""


Behaviour = Reply | Callable[[dict[str, Any]], Reply]
"""A reply, or a function from the request's body to one."""


def error_reply(status: int, code: str, message: str) -> Reply:
    return Reply(status=status, body={"error": {"code": code, "message": message}})


def kimi_error(status: int, kind: str, message: str) -> Reply:
    return Reply(status=status, body={"error": {"type": kind, "message": message}})


_INVALID = "invalid_request_error"  # DeepSeek's one code for unrelated failures.

_FAILURES: dict[str, dict[str, Reply]] = {
    "deepseek": {
        "server_error": error_reply(500, _INVALID, "Internal server error"),
        "overloaded": error_reply(503, _INVALID, "Server overloaded"),
        "rate_limit": error_reply(429, _INVALID, "Rate limit reached"),
        "bad_key": error_reply(401, _INVALID, "Authentication Fails"),
        "no_balance": error_reply(402, _INVALID, "Insufficient Balance"),
        "bad_request": error_reply(400, _INVALID, "Invalid request"),
        "too_long": error_reply(400, _INVALID, "Over this model's maximum context length"),
        "moderation": error_reply(400, _INVALID, "Content Exists Risk"),
    },
    "glm": {
        "server_error": error_reply(500, "1234", "网络错误"),
        "overloaded": error_reply(429, "1305", "模型访问量过大"),
        "rate_limit": error_reply(429, "1302", "已达到速率限制"),
        "bad_key": error_reply(401, "1000", "身份验证失败"),
        "no_balance": error_reply(429, "1113", "账户已欠费"),
        "quota": error_reply(429, "1308", "已达到使用上限"),
        "no_model": error_reply(429, "1311", "当前套餐未开放该模型"),
        "bad_request": error_reply(400, "1210", "参数有误"),
        "too_long": error_reply(400, "1261", "输入超长"),
        "moderation": error_reply(400, "1301", "内容可能不安全或敏感"),
    },
    "openai": {
        "server_error": error_reply(500, "server_error", "The server had an error"),
        "overloaded": error_reply(503, "server_error", "Overloaded"),
        "rate_limit": error_reply(429, "rate_limit_exceeded", "Rate limit reached"),
        "bad_key": error_reply(401, "invalid_api_key", "Incorrect API key"),
        "quota": error_reply(429, "insufficient_quota", "Quota exceeded"),
        "bad_request": error_reply(400, _INVALID, "Invalid request"),
        "too_long": error_reply(400, "context_length_exceeded", "Too many tokens"),
        "moderation": error_reply(400, "content_policy_violation", "Refused"),
        "no_model": error_reply(404, "model_not_found", "The model does not exist"),
    },
    "qwen": {
        "server_error": error_reply(500, "internal_error", "An internal error has occurred"),
        "overloaded": error_reply(503, "ModelServingError", "Too many requests"),
        "rate_limit": error_reply(429, "insufficient_quota", "You exceeded your current quota"),
        "bad_key": error_reply(401, "invalid_api_key", "Incorrect API key provided"),
        "no_balance": error_reply(400, "Arrearage", "Access denied: the account is overdue"),
        "quota": error_reply(403, "AllocationQuota.FreeTierOnly", "The free tier is exhausted"),
        "no_model": error_reply(404, "model_not_found", "The model does not exist"),
        "bad_request": error_reply(400, "invalid_parameter_error", "Invalid parameter"),
        "too_long": error_reply(400, "invalid_parameter_error", "Range of input length should be"),
        "moderation": error_reply(400, "data_inspection_failed", "Refused"),
    },
    "kimi": {
        "server_error": kimi_error(500, "server_error", "Internal error"),
        "overloaded": kimi_error(429, "engine_overloaded_error", "The engine is overloaded"),
        "rate_limit": kimi_error(429, "rate_limit_reached_error", "Reached organization max RPM"),
        "bad_key": kimi_error(401, "invalid_authentication_error", "Invalid Authentication"),
        "no_balance": kimi_error(429, "exceeded_current_quota_error", "Your account is suspended"),
        "quota": kimi_error(429, "exceeded_current_quota_error", "You exceeded your token quota"),
        "no_model": kimi_error(404, "resource_not_found_error", "Not found the model"),
        "bad_request": kimi_error(400, _INVALID, "Invalid request"),
        "too_long": kimi_error(400, _INVALID, "Your request exceeded model token limit"),
        "moderation": kimi_error(400, "content_filter", "The request was rejected"),
    },
    "doubao": {
        "server_error": error_reply(500, "InternalServiceError", "An internal error"),
        "overloaded": error_reply(429, "ServerOverloaded", "The server is overloaded"),
        "rate_limit": error_reply(429, "RateLimitExceeded.EndpointRPMExceeded", "Over the RPM"),
        "bad_key": error_reply(401, "AuthenticationError", "The API key is invalid"),
        "no_balance": error_reply(403, "AccountOverdueError", "The balance is overdue"),
        "quota": error_reply(429, "SetLimitExceeded", "The model has reached its set limit"),
        "no_model": error_reply(404, "ModelNotOpen", "The model is not activated"),
        "bad_request": error_reply(400, "InvalidParameter", "A parameter is not valid"),
        "too_long": error_reply(400, "OutofContextError", "Too many tokens"),
        "moderation": error_reply(400, "SensitiveContentDetected.Violence", "Refused"),
    },
}


def failure(name: str, kind: str = "deepseek") -> Reply:
    """Return an error reply in that provider's words, as in `failure("no_balance", "glm")`."""
    if name not in _FAILURES[kind]:
        raise ValueError(f"{kind} has these failures: {', '.join(_FAILURES[kind])}")
    return _FAILURES[kind][name]
