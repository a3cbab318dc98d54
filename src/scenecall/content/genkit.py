"""Read earlier turns in Genkit's shape, such as `{role: model, content: [{text: …}]}`."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scenecall.content.messages import Part, content_of, image_part, text_part
from scenecall.errors import InvalidInput
from scenecall.helpers.text import shorten

# Genkit's Python models use the second spelling, unless they are dumped by alias.
_SPELLINGS = {"tool_request": "toolRequest", "tool_response": "toolResponse"}
_NEVER_SENT = ("metadata", "custom")


def is_genkit_message(message: Any) -> bool:
    """Return whether it has Genkit's `metadata`, or a part without OpenAI's `type`."""
    if not isinstance(message, Mapping):
        return False
    parts = content if isinstance(content := message.get("content"), list | tuple) else ()
    return "metadata" in message or any(isinstance(p, Mapping) and "type" not in p for p in parts)


def in_openai_shape(messages: Sequence[Any]) -> list[Any]:
    """Return the messages with Genkit's converted, and all others as they are."""
    converter = _Converter()
    return [
        converted
        for number, message in enumerate(messages)
        for converted in (
            converter.convert(message, number) if is_genkit_message(message) else [message]
        )
    ]


class _Converter:
    def __init__(self) -> None:
        # Genkit may leave out a tool request's `ref`. Its response is then matched by name.
        self._unanswered: defaultdict[str, deque[str]] = defaultdict(deque)

    def convert(self, message: Mapping[str, Any], number: int) -> Iterator[dict[str, Any]]:
        """Yield one message for each tool response, and one for all the other parts."""
        turn = {key: value for key, value in message.items() if key != "metadata"}
        if turn.get("role") == "model":
            turn["role"] = "assistant"
        if not isinstance(turn.get("content"), list | tuple):
            yield turn
            return
        parts: list[Any] = []
        calls, thoughts, has_results = [], [], False
        for index, part in enumerate(turn["content"]):
            place = f"messages.{number}.content.{index}"
            match _without_extras(part):
                case {"type": _}:
                    parts.append(part)
                case {"text": str(text)}:
                    parts.append(text_part(text))
                case {"media": {"url": str(url)} as media}:
                    parts.append(_image(url, media, place))
                case {"reasoning": str(thought)}:
                    thoughts.append(thought)
                case {"toolRequest": {"name": str(name)} as request}:
                    calls.append(self._tool_call(name, request, f"call_{number}_{index}"))
                case {"toolResponse": {"name": str(name)} as response}:
                    has_results = True
                    yield self._tool_result(name, response, place)
                case {"data": data, **others} if not others:
                    parts.append(text_part(_as_text(data)))
                case other if other != {}:
                    raise InvalidInput(
                        f"{place}: a part holds text, media, data, reasoning, a toolRequest or a "
                        "toolResponse, in Genkit's shape, or else has OpenAI's `type`."
                    )
        if has_results and not (parts or calls or thoughts):
            return
        # Genkit joins text with nothing between. Parts in OpenAI's shape are not yet validated.
        is_text = all(p.keys() == {"type", "text"} and isinstance(p["text"], str) for p in parts)
        turn["content"] = content_of(parts) if is_text else parts
        extras = {"tool_calls": calls, "reasoning_content": "".join(thoughts)}
        yield turn | {key: value for key, value in extras.items() if value}

    def _tool_call(self, name: str, request: Mapping[str, Any], spare_id: str) -> dict[str, Any]:
        call_id = _ref(request) or spare_id
        if not _ref(request):
            self._unanswered[name].append(call_id)
        given = request.get("input")
        arguments = json.dumps({} if given is None else given, ensure_ascii=False)
        function = {"name": name, "arguments": arguments}
        return {"id": call_id, "type": "function", "function": function}

    def _tool_result(self, name: str, response: Mapping[str, Any], place: str) -> dict[str, Any]:
        if response.get("content"):
            raise InvalidInput(f"{place}: only a toolResponse's `output` can be sent.")
        if not _ref(response) and not self._unanswered[name]:
            raise InvalidInput(f"{place}: give this toolResponse the `ref` of its toolRequest.")
        call_id = _ref(response) or self._unanswered[name].popleft()
        output = _as_text(response.get("output"))
        return {"role": "tool", "tool_call_id": call_id, "content": output}


def _without_extras(part: Any) -> Any:
    if not isinstance(part, Mapping):
        return part
    kept = ((key, value) for key, value in part.items() if value is not None)
    return {_SPELLINGS.get(key, key): value for key, value in kept if key not in _NEVER_SENT}


def _ref(part: Mapping[str, Any]) -> str:
    return "" if part.get("ref") is None else str(part["ref"])


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _image(url: str, media: Mapping[str, Any], place: str) -> Part:
    kind = str(media.get("contentType") or media.get("content_type") or "image/")
    if not kind.lower().startswith("image/"):
        raise InvalidInput(f"{place}: only images can be sent, not {shorten(kind, 60)}.")
    return image_part(url)
