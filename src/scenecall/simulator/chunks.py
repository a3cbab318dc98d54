"""A completion as the chunks in which a provider would stream it."""

import json
from collections.abc import Collection, Iterator
from typing import Any, Literal

PIECE_CHARACTERS = 8

UsagePlace = Literal["last chunk", "last choice", "own chunk"]


def chunks_of(completion: dict[str, Any], usage_places: Collection[UsagePlace]) -> Iterator[bytes]:
    (choice,) = completion["choices"]
    message, usage = choice["message"], completion["usage"]

    def chunk(choices: list[Any], **more: Any) -> bytes:
        data = {"id": completion["id"], "model": completion["model"], "choices": choices, **more}
        return f"data: {json.dumps(data)}\n\n".encode()

    for delta in _deltas(message):
        yield chunk([{"index": 0, "delta": delta, "finish_reason": None}])
    finish = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    if "last choice" in usage_places:
        finish["usage"] = usage
    yield chunk([finish], usage=usage) if "last chunk" in usage_places else chunk([finish])
    if "own chunk" in usage_places:
        yield chunk([], usage=usage)
    yield b"data: [DONE]\n\n"


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key in ("reasoning_content", "content"):
        yield from ({key: piece} for piece in _pieces(message.get(key) or ""))
    for index, call in enumerate(message.get("tool_calls", ())):
        opening = {"name": call["function"]["name"], "arguments": ""}
        yield {"tool_calls": [{"index": index, **call, "function": opening}]}
        for piece in _pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text: str) -> Iterator[str]:
    return (text[at : at + PIECE_CHARACTERS] for at in range(0, len(text), PIECE_CHARACTERS))
