"""What a model's `extra_body` does to its bill."""

from collections.abc import Mapping
from typing import Any

COSTLY_FIELDS = {
    **dict.fromkeys(
        ("max_output_tokens", "max_new_tokens", "n_predict", "num_predict"),
        "may replace the output cap",
    ),
    **dict.fromkeys(("enable_search", "web_search_options"), "adds input and fees of its own"),
    **dict.fromkeys(("service_tier", "prompt_cache_options"), "may change the price"),
    "safety_check": "may bill the input of a refused request",
}
"""Released configs may have these, so they get a warning and not a refusal."""


def turns_thinking_on(body: Mapping[str, Any]) -> bool:
    if "enable_thinking" in body:
        return bool(body["enable_thinking"])
    if isinstance(switch := body.get("thinking"), dict):
        return switch.get("type") != "disabled"
    return body.get("reasoning_effort") not in (None, "none", "minimal")


def thinking_budget(body: Mapping[str, Any]) -> int:
    """Return the tokens that the body allows for reasoning, or 0 if it does not say."""
    budget = body.get("thinking_budget")
    if isinstance(budget, str) and budget.isdecimal():  # A server may read it as a number.
        return int(budget)
    return max(0, int(budget)) if isinstance(budget, int | float) else 0
