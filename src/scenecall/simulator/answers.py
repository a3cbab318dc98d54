"""The simulator's default answers. They say that they do not come from a model."""

import contextlib
import json
from typing import Any

from scenecall.content.samples import sample_of
from scenecall.content.schemas import INSTRUCTIONS
from scenecall.helpers.text import shorten


def stand_in_answer(messages: list[dict[str, Any]]) -> str:
    for message in messages:
        _, found, rest = str(message["content"]).partition(INSTRUCTIONS)
        if found:
            schema, _ = json.JSONDecoder().raw_decode(rest)
            return json.dumps(_instance(schema), ensure_ascii=False)
    asked = shorten(" ".join(str(messages[-1]["content"]).split()), 80)
    return f"[simulated] A model would answer here. It was asked: {asked}"


def stand_in_tool_calls(body: dict[str, Any]) -> list[tuple[str, Any]]:
    """Return a call of the forced tool, or else of the first, once for each user message.

    A message such as `refund {"amount": 5}` gets just that call, so that any tool can be tried.
    """
    choice = body.get("tool_choice", "auto")
    if choice == "none" or (choice == "auto" and body["messages"][-1]["role"] == "tool"):
        return []
    functions = [tool["function"] for tool in body.get("tools", ())]
    if isinstance(choice, dict):
        functions = [f for f in functions if f["name"] == choice["function"]["name"]]
    name, _, arguments = str(body["messages"][-1]["content"]).strip().partition(" ")
    if any(function["name"] == name for function in functions):
        with contextlib.suppress(ValueError):
            if isinstance(given := json.loads(arguments), dict):
                return [(name, given)]
    schemas = {function["name"]: function.get("parameters", {}) for function in functions[:1]}
    return [(name, _instance(schema)) for name, schema in schemas.items()]


def _instance(schema: Any) -> Any:
    return sample_of(schema, lambda name: "[simulated]")
