"""How the simulator behaves as each kind of provider.

It shares nothing with the profiles in `providers/kinds`, which it is there to check.
"""

from typing import Any

from scenecall.simulator import billing
from scenecall.simulator.chunks import UsagePlace
from scenecall.simulator.script import Reply, error_reply, kimi_error

Body = dict[str, Any]
Rules = dict[str, bool]
"""Each reason for refusing a request, and whether it applies."""

_DEFAULT_CAP = 8192
_QWEN_ONLY_THINKS = ("qwen3.7-max-preview", "qwen3.7-max-2026-05-17", "qwen3.8-2.4t-a95b")


class Dialect:
    """An OpenAI-compatible server with no limits of its own."""

    bad_request_code = "invalid_request_error"

    def thinks(self, body: Body) -> bool:
        return False

    def own_rules(self, body: Body) -> Rules:
        return {}

    def share_output(self, body: Body, thoughts: int) -> tuple[int, int]:
        """Return the tokens that it spends on reasoning, and those left for the answer."""
        cap = body.get("max_tokens") or body.get("max_completion_tokens") or _DEFAULT_CAP
        return _one_cap(cap, thoughts)

    def cache_usage(self, model: str, hit: int, miss: int) -> dict[str, Any]:
        return {"prompt_tokens_details": {"cached_tokens": hit}}

    def usage_places(self, body: Body) -> list[UsagePlace]:
        """Return where a stream reports its usage."""
        return ["own chunk"] if body.get("stream_options", {}).get("include_usage") else []

    def rejection(self, body: Body) -> Reply | None:
        """Return the error that the real provider is documented or reported to give, if any."""
        broken = [
            why for why, applies in (_common_rules(body) | self.own_rules(body)).items() if applies
        ]
        return self.bad_request(broken[0]) if broken else None

    def bad_request(self, why: str) -> Reply:
        return error_reply(400, self.bad_request_code, why)


class _ThinksByDefault(Dialect):
    def thinks(self, body: Body) -> bool:
        return not _thinking_is_off(body)


class _DeepSeek(_ThinksByDefault):
    def own_rules(self, body: Body) -> Rules:
        lacks_reasoning = not all(turn.get("reasoning_content") for turn in _assistant_turns(body))
        return {
            "a tool cannot be forced while thinking": self.thinks(body) and _forces_tool(body),
            "reasoning_content must be passed back": (
                "tools" in body and self.thinks(body) and lacks_reasoning
            ),
            "json_schema is not supported": _format(body) == "json_schema",
            "a stop sequence is over 512 bytes": any(
                len(s.encode()) > 512 for s in body.get("stop", ())
            ),
        }

    def cache_usage(self, model: str, hit: int, miss: int) -> dict[str, Any]:
        own = {"prompt_cache_hit_tokens": hit, "prompt_cache_miss_tokens": miss}
        return super().cache_usage(model, hit, miss) | own

    def usage_places(self, body: Body) -> list[UsagePlace]:
        return ["last chunk"]


class _GLM(_ThinksByDefault):
    bad_request_code = "1210"

    def own_rules(self, body: Body) -> Rules:
        numbers = (body.get("temperature", 0), body.get("top_p", 0))
        return {
            "tool_choice can only be auto": body.get("tool_choice", "auto") != "auto",
            "json_schema is not supported": _format(body) == "json_schema",
            "temperature is over 1": body.get("temperature", 0) > 1,
            "top_p is under 0.01": body.get("top_p", 1) < 0.01,
            "a number has over two decimals": any(float(f"{n:.2f}") != n for n in numbers),
            "there are over 4 stop sequences": len(body.get("stop", ())) > 4,
            "a tool has no description": _a_tool_lacks(body, "description"),
            "a tool has no parameters": _a_tool_lacks(body, "parameters"),
            "this model cannot stop thinking": (
                body["model"].startswith("glm-5.3") and _thinking_is_off(body)
            ),
        }

    def usage_places(self, body: Body) -> list[UsagePlace]:
        return ["last chunk"]


class _Qwen(Dialect):
    bad_request_code = "invalid_parameter_error"

    def thinks(self, body: Body) -> bool:
        return bool(body.get("enable_thinking", not self._is_older(body)))

    def own_rules(self, body: Body) -> Rules:
        return {
            "temperature must be under 2": body.get("temperature", 0) >= 2,
            "a tool cannot be forced while thinking": self.thinks(body) and _forces_tool(body),
            "a tool has no description": _a_tool_lacks(body, "description"),
            "tool_choice cannot be required": (
                body["model"].startswith("qwen") and body.get("tool_choice") == "required"
            ),
            "JSON mode is not supported while thinking": (
                self.thinks(body) and _format(body) == "json_object"
            ),
            "enable_thinking is restricted to true": (
                body["model"] in _QWEN_ONLY_THINKS and not self.thinks(body)
            ),
            "thinking_budget must be positive": body.get("thinking_budget", 1) < 1,
            "reasoning_effort and thinking_budget cannot both be set": (
                not self._is_older(body) and {"reasoning_effort", "thinking_budget"} <= body.keys()
            ),
        }

    def share_output(self, body: Body, thoughts: int) -> tuple[int, int]:
        thoughts = min(thoughts, body.get("thinking_budget", thoughts))
        if "max_completion_tokens" in body and not self._is_older(body):
            return _one_cap(body["max_completion_tokens"] + 10, thoughts)  # It may be 10 out.
        return thoughts, body.get("max_tokens", _DEFAULT_CAP)

    def _is_older(self, body: Body) -> bool:
        return bool(body["model"].startswith(("qwen-", "qwen3-")))


class _Kimi(Dialect):
    def thinks(self, body: Body) -> bool:
        return _is_k3(body["model"]) or not _thinking_is_off(body)

    def own_rules(self, body: Body) -> Rules:
        thinks, choice, stop = self.thinks(body), body.get("tool_choice"), body.get("stop", ())
        is_k3 = _is_k3(body["model"])
        tool_turns = [m for m in body["messages"] if "tool_calls" in m]
        return {
            "temperature and top_p are fixed": bool({"temperature", "top_p"} & body.keys()),
            "thinking is enabled but reasoning_content is missing": (
                thinks and not all(turn.get("reasoning_content") for turn in tool_turns)
            ),
            "this model cannot stop thinking": is_k3 and _thinking_is_off(body),
            "a named tool is incompatible with thinking": thinks and isinstance(choice, dict),
            "tool_choice cannot be required": choice == "required" and not is_k3,
            "a tool has no parameters": _a_tool_lacks(body, "parameters"),
            "there are over 5 stop sequences": len(stop) > 5,
            "a stop sequence is over 32 bytes": any(len(s.encode()) > 32 for s in stop),
        }

    def cache_usage(self, model: str, hit: int, miss: int) -> dict[str, Any]:
        if _is_k3(model):
            return {"prompt_tokens_details": {"cached_tokens": hit, "cache_write_tokens": miss}}
        return {"cached_tokens": hit}

    def usage_places(self, body: Body) -> list[UsagePlace]:
        return ["last choice", *super().usage_places(body)]

    def bad_request(self, why: str) -> Reply:
        return kimi_error(400, self.bad_request_code, why)


class _Doubao(_ThinksByDefault):
    bad_request_code = "InvalidParameter"

    def own_rules(self, body: Body) -> Rules:
        return {
            "max_tokens and max_completion_tokens cannot both be set": (
                {"max_tokens", "max_completion_tokens"} <= body.keys()
            ),
            "there are over 4 stop sequences": len(body.get("stop", ())) > 4,
            "this model does not support stop": (
                "stop" in body and body["model"].startswith("doubao-seed")
            ),
        }

    def share_output(self, body: Body, thoughts: int) -> tuple[int, int]:
        if "max_completion_tokens" in body:
            return _one_cap(body["max_completion_tokens"], thoughts)
        return thoughts, body.get("max_tokens", 4096)


def dialect_of(kind: str) -> Dialect:
    """Return a kind's dialect. One that has none here is simulated as an OpenAI server."""
    return _DIALECTS.get(kind, Dialect())


def _common_rules(body: Body) -> Rules:
    asked = [call["id"] for turn in _assistant_turns(body) for call in turn.get("tool_calls", ())]
    answered = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    return {
        "each tool call needs one result": sorted(asked) != sorted(answered),
        "stream_options needs stream": "stream_options" in body and not body.get("stream"),
        "the prompt must contain the word json": (
            _format(body) == "json_object" and "json" not in billing.prompt_text(body).lower()
        ),
        "the model was retired": body["model"] in ("deepseek-chat", "deepseek-reasoner"),
    }


def _one_cap(cap: int, thoughts: int) -> tuple[int, int]:
    return min(thoughts, cap), max(0, cap - thoughts)


def _is_k3(model: str) -> bool:
    return model.startswith("kimi-k3")


def _thinking_is_off(body: Body) -> bool:
    return bool(body.get("thinking", {}).get("type") == "disabled")


def _forces_tool(body: Body) -> bool:
    return body.get("tool_choice", "auto") not in ("auto", "none")


def _a_tool_lacks(body: Body, part: str) -> bool:
    return not all(tool["function"].get(part) for tool in body.get("tools", ()))


def _format(body: Body) -> Any:
    return body.get("response_format", {}).get("type")


def _assistant_turns(body: Body) -> list[dict[str, Any]]:
    return [message for message in body["messages"] if message["role"] == "assistant"]


_DIALECTS = {
    "deepseek": _DeepSeek(),
    "doubao": _Doubao(),
    "glm": _GLM(),
    "kimi": _Kimi(),
    "qwen": _Qwen(),
}
