"""How the simulator behaves as each kind of provider.

It shares nothing with the profiles in `providers/kinds`, which it is there to check.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scenecall.simulator import billing
from scenecall.simulator.script import Reply, error_reply

Body = dict[str, Any]
Rules = dict[str, bool]
"""Each reason for refusing a request, and whether it applies."""


@dataclass(frozen=True)
class Dialect:
    own_rules: Callable[[Body], Rules] = lambda _: {}
    can_think: bool = False
    streams_usage_apart: bool = False
    reports_cache_misses: bool = False
    bad_request_code: str = "invalid_request_error"

    def thinks(self, body: Body) -> bool:
        return self.can_think and not _thinking_is_off(body)

    def rejection(self, body: Body) -> Reply | None:
        """Return the error that the real provider is documented or reported to give, if any."""
        rules = _common_rules(body, self.thinks(body)) | self.own_rules(body)
        broken = [why for why, applies in rules.items() if applies]
        return error_reply(400, self.bad_request_code, broken[0]) if broken else None


def dialect_of(kind: str) -> Dialect:
    """Return a kind's dialect. One that has none here is simulated as an OpenAI server."""
    return _DIALECTS.get(kind, _DIALECTS["openai"])


def _common_rules(body: Body, thinks: bool) -> Rules:
    asked = [call["id"] for turn in _assistant_turns(body) for call in turn.get("tool_calls", ())]
    answered = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    forces_tool = body.get("tool_choice", "auto") not in ("auto", "none")
    return {
        "each tool call needs one result": sorted(asked) != sorted(answered),
        "a tool cannot be forced while thinking": thinks and forces_tool,
        "stream_options needs stream": "stream_options" in body and not body.get("stream"),
        "the prompt must contain the word json": (
            _format(body) == "json_object" and "json" not in billing.prompt_text(body).lower()
        ),
        "the model was retired": body["model"] in ("deepseek-chat", "deepseek-reasoner"),
    }


def _deepseek_rules(body: Body) -> Rules:
    lacks_reasoning = not all(turn.get("reasoning_content") for turn in _assistant_turns(body))
    return {
        "reasoning_content must be passed back": (
            "tools" in body and not _thinking_is_off(body) and lacks_reasoning
        ),
        "json_schema is not supported": _format(body) == "json_schema",
    }


def _glm_rules(body: Body) -> Rules:
    return {
        "tool_choice can only be auto": body.get("tool_choice", "auto") != "auto",
        "json_schema is not supported": _format(body) == "json_schema",
        "temperature is over 1": body.get("temperature", 0) > 1,
        "this model cannot stop thinking": (
            body["model"].startswith("glm-5.3") and _thinking_is_off(body)
        ),
    }


def _thinking_is_off(body: Body) -> bool:
    return bool(body.get("thinking", {}).get("type") == "disabled")


def _format(body: Body) -> Any:
    return body.get("response_format", {}).get("type")


def _assistant_turns(body: Body) -> list[dict[str, Any]]:
    return [message for message in body["messages"] if message["role"] == "assistant"]


_DIALECTS = {
    "deepseek": Dialect(_deepseek_rules, can_think=True, reports_cache_misses=True),
    "glm": Dialect(_glm_rules, can_think=True, bad_request_code="1210"),
    "openai": Dialect(streams_usage_apart=True),
}
