"""The simulator's /embeddings: each vendor's limits, and vectors that depend only on the text."""

import hashlib
import math
import struct
from dataclasses import dataclass
from typing import Any

from scenecall.simulator import billing
from scenecall.simulator.script import Reply

Body = dict[str, Any]


@dataclass(frozen=True)
class _Limits:
    texts: int = 2048
    tokens_in_text: int = 8192
    default_dimensions: int = 1536
    dimensions: tuple[int, ...] | range = range(1, 4097)


_TOKENS_IN_REQUEST = 300_000
_LIMITS = {
    "glm": _Limits(64, 3072, 2048, (256, 512, 1024, 2048)),
    "qwen": _Limits(10, 8192, 1024, (64, 128, 256, 512, 768, 1024, 1536, 2048)),
    "doubao": _Limits(10, default_dimensions=2048),
}


def why_rejected(kind: str, body: Body) -> str | None:
    limits, tokens = _LIMITS.get(kind, _Limits()), list(map(billing.count_tokens, _texts(body)))
    rules = {
        "this provider has no embedding model": kind in ("deepseek", "kimi"),
        f"input should have 1 to {limits.texts} texts": not 1 <= len(tokens) <= limits.texts,
        "a text is empty": 0 in tokens,
        f"a text is over {limits.tokens_in_text} tokens": (
            max(tokens, default=0) > limits.tokens_in_text
        ),
        "the request has too many tokens": sum(tokens) > _TOKENS_IN_REQUEST,
        "this model does not have these dimensions": _length(kind, body) not in limits.dimensions,
    }
    return next((why for why, applies in rules.items() if applies), None)


def tokens_of(body: Body) -> int:
    return sum(map(billing.count_tokens, _texts(body)))


def answer(kind: str, body: Body, reply: Reply) -> Body:
    length, tokens = _length(kind, body), tokens_of(body)
    data = [
        {"object": "embedding", "index": index, "embedding": vector_of(text, length)}
        for index, text in enumerate(_texts(body))
    ]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {
        "object": "list",
        "model": reply.served_model or body["model"],
        "data": data,
        "usage": usage if reply.usage is None else reply.usage or None,
    }


def vector_of(text: str, dimensions: int) -> list[float]:
    """Return a vector of about length 1. It says nothing of the text's meaning.

    Its numbers are exact in 32 bits, so a test can compare them with what a caller gets.
    """
    noise = hashlib.shake_128(text.encode(errors="surrogatepass")).digest(dimensions)
    numbers = [byte - 127.5 for byte in noise]
    norm, shape = math.hypot(*numbers), f"{dimensions}f"
    return list(struct.unpack(shape, struct.pack(shape, *(number / norm for number in numbers))))


def _texts(body: Body) -> list[str]:
    return [body["input"]] if isinstance(body["input"], str) else body["input"]


def _length(kind: str, body: Body) -> int:
    return int(body.get("dimensions", _LIMITS.get(kind, _Limits()).default_dimensions))
