"""Chat messages, and two ways to count their tokens without a tokenizer."""

import math
from collections.abc import Sequence
from typing import TypedDict

# What a chat template may add around each message, and once to the request.
_MESSAGE_FRAMING = 8
_REQUEST_FRAMING = 32


class Message(TypedDict):
    role: str
    content: str


def estimate_tokens(text: str) -> int:
    """A likely count, for a scene's limits.

    DeepSeek's rule of thumb is 0.3 for an English character and 0.6 for a Chinese one. Here
    every character outside ASCII counts as Chinese.
    """
    ascii_characters = len(text.encode("ascii", errors="ignore"))
    return math.ceil((3 * ascii_characters + 6 * (len(text) - ascii_characters)) / 10)


def bound_tokens(messages: Sequence[Message]) -> int:
    """A count that the provider's cannot pass, for the budget: no token is under one byte."""
    return _REQUEST_FRAMING + sum(_MESSAGE_FRAMING + len(m["content"].encode()) for m in messages)
