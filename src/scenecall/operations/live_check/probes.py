"""The requests that a route is tried with, and the most that each can cost. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from scenecall.calls import composing, embedding_content
from scenecall.content.sampling import Sampling
from scenecall.contract.options import CallOptions, build_request
from scenecall.project.scene_config import SceneConfig
from scenecall.project.scenes import Scene, embedding_scene
from scenecall.prompts.model import Source
from scenecall.prompts.plain import compile_plain
from scenecall.providers.routes import Route
from scenecall.providers.usage import Usage
from scenecall.wire import Answer, CallRequest

SCENE = "scenecall.doctor"
ANSWER_TOKENS = 128
SMALL_CAP_TOKENS = 16
TIMEOUT_SECONDS = 60
DEADLINE_SECONDS = 90

_BYTES_PER_TOKEN = 6
"""Generous. A hold counts the bytes of an answer that is sent back."""
_TOOL_RESULT_BYTES = 400
_PRICE_STEP_SECONDS = 600


@dataclass(frozen=True)
class Probe:
    name: str
    question: str
    system: str = "You are being tested. Do as you are asked, briefly."
    options: CallOptions = field(default_factory=CallOptions)
    answer_tokens: int = ANSWER_TOKENS
    """What the budget holds for its answer."""
    sent_cap: int | None = None
    """A cap to send in place of the usual one, with no room for reasoning."""
    thinking: bool = False
    texts: tuple[str, ...] = ()
    dimensions: int | None = None

    def scene(self, route: Route) -> Scene:
        """Return a scene that sends this once: no retry, no re-ask and no other route."""
        if self.texts:
            once = {"attempts_per_route": 1, "max_attempts": 1, "patience_seconds": 0}
            given = {"kind": "embedding", "routes": [route.name], "dimensions": self.dimensions}
            settings = SceneConfig.model_validate(
                given | once | {"deadline_seconds": DEADLINE_SECONDS}
            )
            return replace(embedding_scene(SCENE, settings, [route]), track="evaluation")
        text = f"[system]\n{self.system}\n[user]\n{self.question}"
        prompt = compile_plain(Source(f"{SCENE}.{self.name}", None, SCENE, text))
        settings = SceneConfig(
            prompt=prompt.id,
            thinking=self.thinking,
            max_input_tokens=100_000,
            max_output_tokens=self.answer_tokens,
            attempts_per_route=1,
            max_attempts=1,
            reasks=0,
            patience_seconds=0,
            attempt_timeout_seconds=TIMEOUT_SECONDS,
            deadline_seconds=DEADLINE_SECONDS,
        )
        sampling = Sampling(max_output_tokens=self.answer_tokens)
        return Scene(SCENE, settings, prompt, [route.name], sampling, None, None, [], "evaluation")

    def request(self, after: Answer | None = None) -> CallRequest:
        """Return the call's request. `after` is an answer whose tool calls it gives results for."""
        if self.texts:
            return CallRequest(SCENE, texts=list(self.texts))
        if after is None:
            return build_request(SCENE, None, None, self.options)
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": "Sunny, 21 degrees."}
            for call in after.tool_calls
        ]
        options: CallOptions = {"conversation": after.call_id, "messages": results}
        return build_request(SCENE, None, None, options)

    def most_tokens(self, route: Route) -> Usage:
        if self.texts:
            content = embedding_content.content_of(self.scene(route).settings, self.request())
            return Usage(content.token_bound, 0, 0)
        output = route.output_cap(self.answer_tokens, self.thinking)
        sent = composing.new_turn(self.scene(route), self.request(), [], "off").token_bound
        if self is TOOL_RESULT:  # It also carries the model's own turn.
            sent += output * _BYTES_PER_TOKEN + _TOOL_RESULT_BYTES
        return Usage(sent, 0, output)


def _object(name: str) -> dict[str, Any]:
    properties = {name: {"type": "string"}}
    return {
        "type": "object",
        "properties": properties,
        "required": [name],
        "additionalProperties": False,
    }


_WEATHER = {
    "name": "get_weather",
    "description": "A city's weather now.",
    "parameters": _object("city"),
}
# Some providers cache nothing under 1,024 tokens.
_LONG_PREFIX = " ".join(f"Shelf {n} holds {n * 7} boxes of tea." for n in range(1, 151))

PLAIN = Probe("plain", "Reply with the word OK.")
ONE_TEXT = Probe("plain", "", texts=("tea",))
CACHE_FILL = Probe("cache_fill", PLAIN.question, _LONG_PREFIX)
CACHE = replace(CACHE_FILL, name="cache")
STREAMED = replace(PLAIN, name="streamed", options={"stream": True})
STRUCTURED = Probe(
    "structured", "What is the capital of France?", options={"output_schema": _object("capital")}
)
TOOLS = Probe(
    "tools",
    "What is the weather in Paris now? Use the tool.",
    options={"tools": [{"type": "function", "function": _WEATHER}]},
)
TOOL_RESULT = replace(TOOLS, name="tool_result")
# It is held for at the whole answer's length, so the bound stays true if the cap is ignored.
CAP = Probe(
    "cap",
    "Count from 1 to 100, with commas between the numbers. Write every number.",
    answer_tokens=512,
    sent_cap=SMALL_CAP_TOKENS,
)


def probes_for(route: Route, scenes_think: bool) -> list[Probe]:
    """Return a route's probes, in order. The cache gets the time between the two that test it."""
    one_for_each_key = [PLAIN] * max(1, len(route.settings.key_pool))
    cap = replace(CAP, thinking=scenes_think)  # Reasoning is what most often escapes a cap.
    return [*one_for_each_key, CACHE_FILL, STREAMED, STRUCTURED, TOOLS, TOOL_RESULT, cap, CACHE]


def embedding_probes(route: Route, dimensions: Iterable[int | None]) -> list[Probe]:
    """Return a probe for each key, and then a full batch at each length that scenes ask for."""
    texts = tuple(f"Shelf {n}" for n in range(route.batch_size))
    one_for_each_key = [ONE_TEXT] * max(1, len(route.settings.key_pool))
    return [*one_for_each_key, *(Probe("batch", "", texts=texts, dimensions=d) for d in dimensions)]


def most_nanos(route: Route, probe: Probe, start: datetime, seconds: int) -> int:
    """Return the most that a probe can cost, at any price that holds within `seconds`."""
    most, step = probe.most_tokens(route), _PRICE_STEP_SECONDS
    moments = (start + timedelta(seconds=offset) for offset in range(0, seconds, step))
    return max(
        route.price.worst_case(most.input_tokens, most.output_tokens, moment, step)
        for moment in moments
    )
