"""Token counts, as providers variously report them."""

from dataclasses import dataclass
from typing import Any

from scenecall.providers.profile import Profile

_MAX_COUNT = 100_000_000


@dataclass(frozen=True)
class Usage:
    """Cached tokens are part of the input, and reasoning tokens are part of the output."""

    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    reasoning_tokens: int = 0


def read_usage(profile: Profile, reported: Any) -> Usage | None:
    """Return a reply's token counts, or None if they are missing or make no sense."""
    prompt = _count(reported, "prompt_tokens")
    completion = _count(reported, "completion_tokens")
    if not prompt or completion is None:
        return None
    counts = (_count(reported, *field.split(".")) for field in profile.cached_token_fields)
    cached = next(filter(None, counts), 0)
    # Some servers leave reasoning out of `completion_tokens`; the total gives them away.
    output = max(completion, (_count(reported, "total_tokens") or 0) - prompt)
    reasoning = _count(reported, "completion_tokens_details", "reasoning_tokens") or 0
    return Usage(prompt, min(cached, prompt), output, min(reasoning, output))


def value_at(data: Any, *path: str | int) -> Any:
    """Follow a path through JSON of any shape; None where it leads nowhere."""
    for step in path:
        try:
            data = data[step]
        except (LookupError, TypeError):
            return None
    return data


def _count(reported: Any, *path: str) -> int | None:
    value = value_at(reported, *path)
    return int(value) if type(value) in (int, float) and 0 <= value <= _MAX_COUNT else None
