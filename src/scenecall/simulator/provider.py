"""A provider on loopback that speaks each kind's dialect, and keeps a bill."""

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
from scenecall.simulator import bill_export, billing, embeddings
from scenecall.simulator.accounts import Accounts
from scenecall.simulator.answers import stand_in_answer, stand_in_tool_calls
from scenecall.simulator.chunks import chunks_of
from scenecall.simulator.dialects import Dialect, dialect_of
from scenecall.simulator.http import Received, Server
from scenecall.simulator.script import Behaviour, Reply


@dataclass
class _Script:
    queued: deque[Behaviour] = field(default_factory=deque)
    otherwise: Behaviour = field(default_factory=Reply)


class Simulator:
    """A simulated provider. Use it as a context manager, and set `base_url` to `url(kind)`."""

    def __init__(self, prices: Mapping[str, billing.Prices] | None = None) -> None:
        """Create a simulator. `prices` adds models: cache hit, miss and output, per million."""
        self.requests: list[Received] = []
        """Every request that has arrived, as a `Received`, oldest first."""
        self._prices = billing.LIST_PRICES | dict(prices or {})
        self._scripts: defaultdict[str, _Script] = defaultdict(_Script)
        self._cache = billing.PrefixCache()
        self._lock = threading.Lock()
        self.accounts = Accounts()
        self._server = Server(self._respond, self.accounts.reply_to)

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def url(self, kind: str = "deepseek") -> str:
        """Return the `base_url` for a provider of this kind."""
        return f"http://127.0.0.1:{self._server.server_port}/{kind}"

    def script(self, *replies: Behaviour, kind: str = "deepseek") -> None:
        """Queue replies for the next requests."""
        self._scripts[kind].queued.extend(replies)

    def always(self, reply: Behaviour, kind: str = "deepseek") -> None:
        """Reply like this whenever nothing is queued."""
        self._scripts[kind].otherwise = reply

    @property
    def bill(self) -> Decimal:
        """The total in CNY. A request is billed on arrival, even if its sender leaves."""
        return sum((request.cost for request in self.requests), Decimal(0))

    def export_bill(self, kind: str = "deepseek") -> bytes:
        """Return one kind's bill as DeepSeek's ZIP. Its last period ends now, so it is finished."""
        return bill_export.export([r for r in self.requests if r.kind == kind], datetime.now(UTC))

    def stand_in_for(self, project: Project) -> Project:
        """Return the project with all of its providers pointed here. No real key is read."""
        providers = {
            name: settings.without_key(self.url(settings.kind))
            for name, settings in project.config.providers.items()
        }
        return replace(project, config=project.config.model_copy(update={"providers": providers}))

    def _respond(self, request: Received) -> Reply:
        dialect = dialect_of(request.kind)
        with self._lock:
            self.requests.append(request)
            if rejection := _rejection(dialect, request):
                return rejection
            script = self._scripts[request.kind]
            behaviour = script.queued.popleft() if script.queued else script.otherwise
        reply = behaviour if isinstance(behaviour, Reply) else behaviour(request.body)
        if reply.body is not None or reply.status != 200:
            return reply
        if request.endpoint == "embeddings":
            self._charge(request, 0, embeddings.tokens_of(request.body), 0)
            return replace(reply, body=embeddings.answer(request.kind, request.body, reply))
        completion = self._complete(dialect, request, reply)
        if request.body.get("stream"):
            return replace(reply, body=chunks_of(completion, dialect.usage_places(request.body)))
        return replace(reply, body=completion)

    def _charge(self, request: Received, hit: int, miss: int, output: int) -> None:
        model, now = request.body["model"], datetime.now(UTC)
        request.charges = billing.charges(self._prices, model, hit, miss, output, now)
        request.cost = billing.charge(self._prices, model, hit, miss, output, now)

    def _complete(self, dialect: Dialect, request: Received, reply: Reply) -> dict[str, Any]:
        body, model = request.body, request.body["model"]
        unscripted = reply.text is None and not reply.tool_calls
        wanted = stand_in_tool_calls(body) if unscripted else reply.tool_calls
        text = stand_in_answer(body["messages"]) if unscripted and not wanted else reply.text or ""
        tool_calls = [_tool_call(name, arguments) for name, arguments in wanted]
        thoughts = reply.reasoning_tokens if dialect.thinks(body) else 0
        reasoning, answer_cap = dialect.share_output(body, thoughts)
        finish = "tool_calls" if wanted and reply.finish_reason == "stop" else reply.finish_reason
        if billing.count_tokens(text) > answer_cap:
            room = answer_cap * billing.BYTES_PER_TOKEN
            text = text.encode(errors="replace")[:room].decode(errors="ignore")
            finish = "length"
        output = reasoning + billing.count_tokens(
            text + "".join(str(c["function"]) for c in tool_calls)
        )

        prompt = billing.prompt_text(body)
        with self._lock:
            hit = self._cache.hit_tokens(model, prompt)
        miss = billing.count_tokens(prompt) - hit
        self._charge(request, hit, miss, output)

        message: dict[str, Any] = {"role": "assistant", "content": text}
        if tool_calls:
            message |= {"content": text or None, "tool_calls": tool_calls}
        if reasoning:
            message["reasoning_content"] = "[simulated reasoning]"
        usage = _usage(hit + miss, output, reasoning) | dialect.cache_usage(model, hit, miss)
        return {
            "id": request.id,
            "object": "chat.completion",
            "model": reply.served_model or model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage if reply.usage is None else reply.usage or None,
        }


def _rejection(dialect: Dialect, request: Received) -> Reply | None:
    if request.endpoint != "embeddings":
        return dialect.rejection(request.body)
    why = embeddings.why_rejected(request.kind, request.body)
    return dialect.bad_request(why) if why else None


def _tool_call(name: str, arguments: Any) -> dict[str, Any]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": name, "arguments": text}
    return {"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": function}


def _usage(prompt: int, output: int, reasoning: int) -> dict[str, Any]:
    usage: dict[str, Any] = {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "total_tokens": prompt + output,
    }
    if reasoning:
        usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return usage
