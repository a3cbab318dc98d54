"""A provider on loopback that speaks DeepSeek's, GLM's or OpenAI's dialect, and keeps a bill."""

import json
import secrets
import threading
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Self

from scenecall.project import Project
from scenecall.testing import billing
from scenecall.testing.answers import stand_in_answer, stand_in_tool_calls
from scenecall.testing.chunks import chunks_of
from scenecall.testing.http import Received, Server
from scenecall.testing.script import Behaviour, Reply, error_reply


@dataclass
class _Script:
    queued: deque[Behaviour] = field(default_factory=deque)
    otherwise: Behaviour = field(default_factory=Reply)


class Simulator:
    """Use as a context manager, and point a provider's `base_url` at `url(kind)`."""

    def __init__(self, prices: Mapping[str, billing.Prices] | None = None) -> None:
        """`prices` adds models to the bill: cache hit, cache miss and output, per million."""
        self.requests: list[Received] = []
        self._prices = billing.LIST_PRICES | dict(prices or {})
        self._scripts: defaultdict[str, _Script] = defaultdict(_Script)
        self._cache = billing.PrefixCache()
        self._lock = threading.Lock()
        self._server = Server(self._respond)

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def url(self, kind: str = "deepseek") -> str:
        return f"http://127.0.0.1:{self._server.server_port}/{kind}"

    def script(self, *replies: Behaviour, kind: str = "deepseek") -> None:
        """Queue replies for the next requests."""
        self._scripts[kind].queued.extend(replies)

    def always(self, reply: Behaviour, kind: str = "deepseek") -> None:
        """Reply like this whenever nothing is queued."""
        self._scripts[kind].otherwise = reply

    @property
    def bill(self) -> Decimal:
        """In CNY. A request is billed on arrival, whether or not its sender waits."""
        return sum((request.cost for request in self.requests), Decimal(0))

    def stand_in_for(self, project: Project) -> Project:
        """The project with all of its providers pointed here. No real key is read."""
        providers = {
            name: settings.without_key(self.url(settings.kind))
            for name, settings in project.config.providers.items()
        }
        return replace(project, config=project.config.model_copy(update={"providers": providers}))

    def _respond(self, request: Received) -> Reply:
        with self._lock:
            self.requests.append(request)
            if rejection := _rejection(request.kind, request.body):
                return rejection
            script = self._scripts[request.kind]
            behaviour = script.queued.popleft() if script.queued else script.otherwise
        reply = behaviour if isinstance(behaviour, Reply) else behaviour(request.body)
        if reply.body is not None or reply.status != 200:
            return reply
        completion = self._complete(request, reply)
        if request.body.get("stream"):
            return replace(reply, body=chunks_of(completion, usage_apart=request.kind == "openai"))
        return replace(reply, body=completion)

    def _complete(self, request: Received, reply: Reply) -> dict[str, Any]:
        body, model = request.body, request.body["model"]
        unscripted = reply.text is None and not reply.tool_calls
        wanted = stand_in_tool_calls(body) if unscripted else reply.tool_calls
        text = stand_in_answer(body["messages"]) if unscripted and not wanted else reply.text or ""
        tool_calls = [_tool_call(name, arguments) for name, arguments in wanted]
        cap = body.get("max_tokens") or body.get("max_completion_tokens") or 8192
        reasoning = min(reply.reasoning_tokens, cap) if _thinks(request.kind, body) else 0
        finish = "tool_calls" if wanted and reply.finish_reason == "stop" else reply.finish_reason
        if reasoning + billing.count_tokens(text) > cap:
            room = (cap - reasoning) * billing.BYTES_PER_TOKEN
            text = text.encode(errors="replace")[:room].decode(errors="ignore")
            finish = "length"
        output = reasoning + billing.count_tokens(
            text + "".join(str(c["function"]) for c in tool_calls)
        )

        prompt = billing.prompt_text(body)
        with self._lock:
            hit = self._cache.hit_tokens(model, prompt)
        miss = billing.count_tokens(prompt) - hit
        request.cost = billing.charge(self._prices, model, hit, miss, output, datetime.now(UTC))

        message: dict[str, Any] = {"role": "assistant", "content": text}
        if tool_calls:
            message |= {"content": text or None, "tool_calls": tool_calls}
        if reasoning:
            message["reasoning_content"] = "[simulated reasoning]"
        usage = _usage(request.kind, hit, miss, output, reasoning)
        return {
            "id": request.id,
            "object": "chat.completion",
            "model": reply.served_model or model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage if reply.usage is None else reply.usage or None,
        }


def _tool_call(name: str, arguments: Any) -> dict[str, Any]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": name, "arguments": text}
    return {"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": function}


def _thinks(kind: str, body: dict[str, Any]) -> bool:
    return kind != "openai" and body.get("thinking", {}).get("type") != "disabled"


def _usage(kind: str, hit: int, miss: int, output: int, reasoning: int) -> dict[str, Any]:
    usage: dict[str, Any] = {
        "prompt_tokens": hit + miss,
        "completion_tokens": output,
        "total_tokens": hit + miss + output,
        "prompt_tokens_details": {"cached_tokens": hit},
    }
    if reasoning:
        usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    if kind == "deepseek":
        usage |= {"prompt_cache_hit_tokens": hit, "prompt_cache_miss_tokens": miss}
    return usage


def _rejection(kind: str, body: dict[str, Any]) -> Reply | None:
    """The requests that the real provider is documented or reported to refuse."""
    model, wanted = body["model"], body.get("response_format", {}).get("type")
    says_json = wanted == "json_object" and "json" in billing.prompt_text(body).lower()
    choice, thinks = body.get("tool_choice", "auto"), _thinks(kind, body)
    turns = [message for message in body["messages"] if message["role"] == "assistant"]
    asked = [call["id"] for turn in turns for call in turn.get("tool_calls", ())]
    answered = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    rules = {
        "each tool call needs one result": sorted(asked) != sorted(answered),
        "tool_choice can only be auto": kind == "glm" and choice != "auto",
        "a tool cannot be forced while thinking": thinks and choice not in ("auto", "none"),
        "reasoning_content must be passed back": (
            kind == "deepseek"
            and thinks
            and "tools" in body
            and not all(turn.get("reasoning_content") for turn in turns)
        ),
        "stream_options needs stream": "stream_options" in body and not body.get("stream"),
        "the prompt must contain the word json": wanted == "json_object" and not says_json,
        "json_schema is not supported": wanted == "json_schema" and kind != "openai",
        "the model was retired": model in ("deepseek-chat", "deepseek-reasoner"),
        "temperature is over 1": kind == "glm" and body.get("temperature", 0) > 1,
        "this model cannot stop thinking": (
            kind == "glm" and model.startswith("glm-5.3") and not _thinks(kind, body)
        ),
    }
    code = "1210" if kind == "glm" else "invalid_request_error"
    return next((error_reply(400, code, why) for why, broken in rules.items() if broken), None)
