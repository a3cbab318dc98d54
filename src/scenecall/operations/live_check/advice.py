"""The setting to change, for each way in which a route differs from its config."""

import re

from scenecall.operations.checks import State
from scenecall.operations.live_check.sending import Observation, cap_field
from scenecall.providers.faults import Fault

NO_TOOLS = "Keep agents and calls with tools off this route, or turn tools on in its server."

_REFUSALS = (Fault.BAD_REQUEST, Fault.SERVER_ERROR)
"""Some servers answer 500 to a field that they do not know."""


def of_provider(seen: Observation, key: str) -> str:
    """Return a provider's setting by its full name, or its model's if that overrides it."""
    if key in seen.route.options.model_fields_set:
        return of_model(seen, key)
    return f"providers.{seen.route.provider}.{key}"


def of_model(seen: Observation, key: str) -> str:
    return f"providers.{seen.route.provider}.models.{seen.route.model}.{key}"


def other_cap_field(seen: Observation) -> str:
    other = "max_completion_tokens" if cap_field(seen.body) == "max_tokens" else "max_tokens"
    return f"Set {of_provider(seen, 'max_tokens_field')} to {other}, and run this again."


def other_json_mode(seen: Observation) -> str:
    setting = of_provider(seen, "response_format")
    if seen.body["response_format"]["type"] == "json_schema":
        return f"Set {setting} to json_object, or else to none."
    return f"Set {setting} to none, or to json_schema if the server takes that."


def for_thinking(seen: Observation) -> str:
    return (
        f"Set {of_model(seen, 'always_thinks')} to true, "
        "or give the model's extra_body the server's own switch."
    )


def for_refusal(seen: Observation) -> tuple[State, str]:
    """Return how grave a failed request is, and what to do."""
    fault = seen.row.error_class
    if fault in (Fault.NO_BALANCE, Fault.QUOTA):
        return "failed", "Top the account up, or raise its quota."
    if fault == Fault.BAD_KEY:
        return "failed", _for_key(seen)
    if fault == Fault.RATE_LIMITED:
        return "warning", "Not shown. Run this again when the account is less busy."
    if fault == Fault.UNREACHABLE:
        return (
            "failed",
            f"Check {of_provider(seen, 'base_url')}, which is {seen.route.settings.url}.",
        )
    if seen.probe.name == "plain":
        return "failed", _for_plain(seen)
    # The plain request passed, so what this one adds is the likely cause.
    match seen.probe.name:
        case "structured" if fault in _REFUSALS and "response_format" in seen.body:
            return "failed", f"JSON mode is refused. {other_json_mode(seen)}"
        case "tools" if fault in (*_REFUSALS, Fault.EMPTY):
            return "warning", f"Tools are unsupported. {NO_TOOLS}"
        case "tool_result" if fault in _REFUSALS:
            return "failed", f"It calls tools, but refuses their results. {_for_tool_result(seen)}"
        case "streamed" if fault != Fault.TIMEOUT:
            return "failed", "Streaming does not work. Call this route without `stream`."
        case "cache_fill" | "cache" if fault in (Fault.TOO_LONG, Fault.BAD_REQUEST):
            return "warning", "Not shown: the test needs a context of about 2,500 tokens."
        case "cache_fill" | "cache" if fault == Fault.TIMEOUT:
            return "warning", "Not shown: it is slow over long input. Mind attempt_timeout_seconds."
        case "cap" if fault in (Fault.BAD_REQUEST, Fault.EMPTY):
            return "warning", "Not shown: it gives no answer under so small a cap."
    return "failed", "Run this again, to see whether the failure lasts."


def _for_key(seen: Observation) -> str:
    variable = seen.row.api_key_name or next(iter(seen.route.settings.api_keys()), None)
    if variable is None:
        return f"No key was sent. Name its variable in {of_provider(seen, 'api_key_env')}."
    return f"Check the key in {variable}, and that it is for {seen.route.settings.url}."


def _for_plain(seen: Observation) -> str:
    row, route = seen.row, seen.route
    words, base_url = row.error_message.casefold(), of_provider(seen, "base_url")
    if row.error_class in _REFUSALS:
        if re.search("max_(completion_)?tokens", words):
            return f"The output cap's field is refused. {other_cap_field(seen)}"
        if re.search("think|reasoning|思考", words):
            if route.always_thinks:
                return f"If it cannot think, set {of_model(seen, 'always_thinks')} to false."
            return f"If it cannot stop thinking, set {of_model(seen, 'always_thinks')} to true."
        if named := [key for key in route.options.extra_body if key.casefold() in words]:
            return f"Check {named[0]} in {of_model(seen, 'extra_body')}."
        if re.search("model|模型", words):
            return f"Check the model's name '{route.model}', and that this key may use it."
    if row.http_status == 403:
        return _for_key(seen)
    if row.http_status in (404, 405) or row.error_class == Fault.MALFORMED:
        return f"Check {base_url}, which often ends in /v1, and the model's name '{route.model}'."
    if row.error_class == Fault.BAD_REQUEST:
        settings = ", ".join(of_provider(seen, key) for key in ("kind", "max_tokens_field"))
        return f"Check the model's name '{route.model}', {settings} and the model's always_thinks."
    return f"Run this again. If it lasts, check {base_url} and the provider's status."


def _for_tool_result(seen: Observation) -> str:
    if "reasoning" in seen.row.error_message.casefold() and not seen.route.always_thinks:
        return f"Set {of_model(seen, 'always_thinks')} to true."
    return f"Check {of_provider(seen, 'kind')}. {NO_TOOLS}"
