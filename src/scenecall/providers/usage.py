"""Token counts, as providers variously report them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scenecall.providers.profile import Profile

_MAX_COUNT = 100_000_000
_ANTHROPIC_CACHE_FIELDS = ("cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass(frozen=True)
class Usage:
    """Tokens read from the cache or written to it are part of the input.

    Reasoning tokens are part of the output.
    """

    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0


def read_usage(profile: Profile, reported: Any) -> Usage | None:
    """Return a reply's token counts, or None if they are missing or make no sense."""
    prompt = _count(reported, "prompt_tokens")
    completion = _count(reported, "completion_tokens")
    if not prompt or completion is None:
        return None
    cached = _first_count(reported, profile.cached_token_fields)
    written = _first_count(reported, profile.cache_write_fields)
    # Under Anthropic's names, some gateways count the cache beside the prompt, not inside it.
    beside = sum(_count(reported, field) or 0 for field in _ANTHROPIC_CACHE_FIELDS)
    if beside > prompt or _count(reported, "total_tokens") == prompt + beside + completion:
        prompt += beside
    cached = min(cached, prompt)
    # Some servers leave reasoning out of `completion_tokens`; the total gives them away.
    output = max(completion, (_count(reported, "total_tokens") or 0) - prompt)
    reasoning = _count(reported, "completion_tokens_details", "reasoning_tokens") or 0
    return Usage(prompt, cached, output, min(reasoning, output), min(written, prompt - cached))


def read_input_usage(reported: Any) -> Usage | None:
    """Return the token counts of a request that has no output. Some servers give only a total."""
    tokens = _count(reported, "prompt_tokens") or _count(reported, "total_tokens")
    return Usage(tokens, 0, 0) if tokens else None


def value_at(data: Any, *path: str | int) -> Any:
    """Follow a path through JSON of any shape; None where it leads nowhere."""
    for step in path:
        try:
            data = data[step]
        except (LookupError, TypeError):
            return None
    return data


def _first_count(reported: Any, fields: Sequence[str]) -> int:
    return next(filter(None, (_count(reported, *field.split(".")) for field in fields)), 0)


def _count(reported: Any, *path: str) -> int | None:
    value = value_at(reported, *path)
    return int(value) if type(value) in (int, float) and 0 <= value <= _MAX_COUNT else None
