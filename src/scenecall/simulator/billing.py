"""The simulator's tokenizer, prefix cache and bill.

They share no code or data with the ledger's pricing, because they are used to check it.
"""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

import holidays

BYTES_PER_TOKEN = 4
CACHE_BLOCK_TOKENS = 64
_IMAGE_TOKENS = {"deepseek-flash": 1024, "deepseek-v4-flash": 1024, "glm-5.3-flash": 8000}
"""The most that each is reported to bill. Any other model bills 384."""

# CNY per million tokens: cache hit, cache miss, output.
LIST_PRICES = {
    "deepseek-flash": ("0.04", "2", "8"),
    "deepseek-v4-flash": ("0.04", "2", "8"),
    "deepseek-v4-pro": ("0.30", "9", "27"),
    "glm-5.3-flash": ("0.23", "0.8", "2.8"),
    "glm-5.3": ("2", "8", "28"),
    "glm-5.2": ("2", "8", "28"),
    "glm-5.1": ("1.3", "6", "24"),
    "qwen-flash": ("0.03", "0.15", "1.5"),
    "qwen-plus": ("0.16", "0.8", "2"),  # Its dearer output while thinking is not simulated.
    "qwen-max": ("0.48", "2.4", "9.6"),
    "qwen3.7-plus": ("0.4", "2", "8"),
    "qwen4-max": ("0.5", "10", "30"),
    "qwen3.8-flash": ("0.1", "0.8", "2.7"),
    "qwen3.8-max": ("1.5", "12", "36"),
    "kimi-k2.6": ("1.10", "6.50", "27"),
    "kimi-k3": ("2", "20", "100"),
    "kimi-k3.1-pro": ("1.30", "13", "68"),
    "kimi-k3.1-pro-highspeed": ("1.30", "26", "136"),
    "doubao-seed-2-1-turbo-260628": ("0.6", "3", "15"),
    "doubao-seed-2-1-lite-260915": ("0.16", "0.8", "2.7"),
    "doubao-seed-2-1-pro-260915": ("1.2", "6", "30"),
    "embedding-3": ("0.5", "0.5", "0"),
    "text-embedding-v4": ("0.5", "0.5", "0"),
}
# The prices for an input of over so many tokens, longest first.
_LONG_INPUT_PRICES = {
    "glm-5.1": {31_999: ("2", "8", "28")},
    "qwen-flash": {256_000: ("0.24", "1.2", "12"), 128_000: ("0.12", "0.6", "6")},
    "qwen-plus": {256_000: ("0.96", "4.8", "48"), 128_000: ("0.48", "2.4", "20")},
    "qwen3.7-plus": {256_000: ("1.2", "6", "24")},
}

_TOKEN_TYPES = ("input_cache_hit_tokens", "input_cache_miss_tokens", "output_tokens")

Prices = tuple[str, str, str]


def count_tokens(text: str) -> int:
    return -(-len(text.encode(errors="surrogatepass")) // BYTES_PER_TOKEN)


def prompt_text(body: dict[str, Any]) -> str:
    image = "x" * _IMAGE_TOKENS.get(body["model"], 384) * BYTES_PER_TOKEN
    return str(body.get("tools", "")) + "".join(_message_text(m, image) for m in body["messages"])


def _message_text(message: dict[str, Any], image: str) -> str:
    parts = message["content"]
    text = parts if isinstance(parts, str) else "".join(p.get("text", image) for p in parts)
    extras = f"{message.get('reasoning_content', '')}{message.get('tool_calls', '')}"
    return f"<{message['role']}>{text}{extras}"


class PrefixCache:
    """Caches whole blocks from the start of a prompt. The first difference ends the hit."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def hit_tokens(self, model: str, prompt: str) -> int:
        data, size = prompt.encode(errors="surrogatepass"), CACHE_BLOCK_TOKENS * BYTES_PER_TOKEN
        running, hits = hashlib.sha256(model.encode()), 0
        for end in range(size, len(data) + 1, size):
            running.update(data[end - size : end])
            hits += running.digest() in self._seen
            self._seen.add(running.digest())
        return hits * CACHE_BLOCK_TOKENS


@dataclass(frozen=True)
class Charge:
    type: str
    """As DeepSeek's export names it."""
    tokens: int
    price: Decimal
    """For one token."""


def charges(
    prices: dict[str, Prices], model: str, hit: int, miss: int, output: int, at: datetime
) -> list[Charge]:
    """Return what a request is charged for. A model with no price here is free."""
    passed = (p for over, p in _LONG_INPUT_PRICES.get(model, {}).items() if hit + miss > over)
    rates = next(passed, prices.get(model, ("0", "0", "0")))
    share = 2 if model.startswith("deepseek-") and not _is_peak(at) else 1
    return [
        Charge(kind, tokens, Decimal(rate) / (share * 1_000_000))
        for kind, tokens, rate in zip(_TOKEN_TYPES, (hit, miss, output), rates, strict=True)
    ]


def charge(
    prices: dict[str, Prices], model: str, hit: int, miss: int, output: int, at: datetime
) -> Decimal:
    """Return the cost of a request."""
    items = charges(prices, model, hit, miss, output, at)
    return Decimal(sum(item.tokens * item.price for item in items)).normalize()


def _is_peak(at: datetime) -> bool:
    beijing = at.astimezone(UTC) + timedelta(hours=8)
    if beijing.isoweekday() > 5 or not (9 <= beijing.hour < 12 or 14 <= beijing.hour < 18):
        return False
    return beijing.date() not in holidays.country_holidays("CN")
