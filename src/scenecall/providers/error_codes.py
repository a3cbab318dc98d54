"""What vendors' error codes and messages mean.

Every kind reads all of them, because a gateway passes on what the vendor behind it said.
"""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from scenecall.providers.faults import Fault

T = TypeVar("T")

_OPENAI = {
    "content_filter": Fault.MODERATION,
    "content_policy_violation": Fault.MODERATION,
    "context_length_exceeded": Fault.TOO_LONG,
    "insufficient_quota": Fault.QUOTA,
    "credit_balance_exhausted": Fault.NO_BALANCE,
    "organization_spend_limit_exceeded": Fault.QUOTA,
    "organization_usage_limit_exceeded": Fault.QUOTA,
    "project_spend_limit_exceeded": Fault.QUOTA,
    "invalid_api_key": Fault.BAD_KEY,
    "model_not_found": Fault.NO_MODEL,
    "rate_limit_exceeded": Fault.RATE_LIMITED,
}
# Arrears, quotas and rate limits all come as HTTP 429.
_GLM = {
    **{str(code): Fault.QUOTA for code in (1304, *range(1308, 1322))},
    **dict.fromkeys(("1302", "1303", "1305", "1312"), Fault.RATE_LIMITED),
    **dict.fromkeys(("1110", "1111", "1112", "1121"), Fault.LOCKED),
    "1113": Fault.NO_BALANCE,
    "1261": Fault.TOO_LONG,
    "1301": Fault.MODERATION,
    "1311": Fault.NO_MODEL,
}
_QWEN = {
    "data_inspection_failed": Fault.MODERATION,
    "ip_infringement_suspect": Fault.MODERATION,
    "custom_role_blocked": Fault.MODERATION,
    "faq_rule_blocked": Fault.MODERATION,
    "Arrearage": Fault.NO_BALANCE,
    "PostpaidBillOverdue": Fault.NO_BALANCE,
    "PrepaidBillOverdue": Fault.NO_BALANCE,
    "AccessDenied": Fault.NO_MODEL,
    "AllocationQuota.FreeTierOnly": Fault.NO_MODEL,
    "CommodityNotPurchased": Fault.NO_MODEL,
    "model_not_supported": Fault.NO_MODEL,
    "Throttling": Fault.RATE_LIMITED,
    "limit_requests": Fault.RATE_LIMITED,
}
_KIMI = {
    "exceeded_current_quota_error": Fault.NO_BALANCE,
    "invalid_authentication_error": Fault.BAD_KEY,
    "incorrect_api_key_error": Fault.BAD_KEY,
    "engine_overloaded_error": Fault.RATE_LIMITED,
    "rate_limit_reached_error": Fault.RATE_LIMITED,
}
_DOUBAO = {
    **{
        f"{side}{medium}{check}": Fault.MODERATION
        for side in ("Input", "Output")
        for medium in ("Text", "Image")
        for check in ("SensitiveContentDetected", "RiskDetection")
    },
    "SensitiveContentDetected": Fault.MODERATION,
    "OutofContextError": Fault.TOO_LONG,
    "AccountOverdueError": Fault.NO_BALANCE,
    "OperationDenied.ServiceOverdue": Fault.NO_BALANCE,
    "InvalidSubscription": Fault.QUOTA,
    "InvalidAccountStatus": Fault.LOCKED,
    "InvalidEndpoint": Fault.NO_MODEL,
    "InvalidEndpointOrModel": Fault.NO_MODEL,
    "ModelNotOpen": Fault.NO_MODEL,
    "OperationDenied.ServiceNotOpen": Fault.NO_MODEL,
    "SetLimitExceeded": Fault.NO_MODEL,
}
_GATEWAYS = {
    "sensitive_words_detected": Fault.MODERATION,
    "prompt_blocked": Fault.MODERATION,
    "insufficient_user_quota": Fault.NO_BALANCE,
    "invalid_request": Fault.BAD_REQUEST,
    "convert_request_failed": Fault.BAD_REQUEST,
}
CODES: Mapping[str, Fault] = _OPENAI | _GLM | _QWEN | _KIMI | _DOUBAO | _GATEWAYS

STATUSES_OF_CODES: Mapping[str, int] = {
    "BadRequest": 400,
    "BadRequestError": 400,
    "InvalidParameter": 400,
    "invalid_request_error": 400,
    "AuthenticationError": 401,
    "rate_limit_error": 429,
    "TooManyRequests": 429,
}
"""Codes that say no more than a status would. They stand in for it inside a reply of 200."""

PHRASES: Mapping[str, Fault] = {
    "content exists risk": Fault.MODERATION,
    "considered high risk": Fault.MODERATION,
    "data_inspection_failed": Fault.MODERATION,
    "datainspectionfailed": Fault.MODERATION,
    "may contain inappropriate content": Fault.MODERATION,
    "may contain sensitive information": Fault.MODERATION,
    "sensitive_words_detected": Fault.MODERATION,
    "maximum context length": Fault.TOO_LONG,
    "exceeded model token limit": Fault.TOO_LONG,
    "input token length too long": Fault.TOO_LONG,
    "range of input length": Fault.TOO_LONG,
}
"""In lower case. A message can quote the request, so none of these may open a breaker."""

QUOTA_PHRASES: Mapping[str, Fault] = {
    "free allocated quota": Fault.NO_MODEL,
    "free tier of the model": Fault.NO_MODEL,
    "allocated quota exceeded": Fault.RATE_LIMITED,
    "error-code#token-limit": Fault.RATE_LIMITED,
}
"""Qwen gives OpenAI's code for an empty account to lesser faults. Only its words tell."""

TOO_DEAR_FOR_BALANCE = "预扣费额度失败"
"""A gateway's words when there is a balance, but less than this one request might cost."""

NO_SUCH_MODEL = re.compile(
    r"(the )?model( \S{1,250})? (does not exist|not found)|not found the model", re.IGNORECASE
)
"""It must start the message, since later words may quote the request."""

# What follows the dot in these is the name of a field in the request.
_NAMES_A_FIELD = ("invalidparameter.", "missingparameter.", "notfound.")


def look_up(table: Mapping[str, T], codes: Sequence[str]) -> T | None:
    """Return the meaning of the first code, or dotted part of one, that is in the table.

    Letter case and underscores do not matter: vendors spell one code in several ways.
    """
    meanings = {_plain(name): meaning for name, meaning in table.items()}
    names = (name for code in map(_plain, codes) for name in (code, *_parts(code)))
    return next((meanings[name] for name in names if name in meanings), None)


def find_phrase(table: Mapping[str, Fault], message: str) -> Fault | None:
    lower = message.lower()
    return next((fault for phrase, fault in table.items() if phrase in lower), None)


def _parts(code: str) -> list[str]:
    parts = code.split(".")
    return parts[:1] if code.startswith(_NAMES_A_FIELD) else parts


def _plain(code: str) -> str:
    return re.sub(r"[\s_-]", "", code).lower()
