"""Make text safe for the Temporal UI, which renders summaries and details as Markdown."""

import json
import re

from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import escape_control_codes, shorten, storable

_SUMMARY_BYTES = 120
"""Temporal allows 400. Fernet makes these 325, which leaves room for a key's id."""


def summary(text: str) -> str:
    """Return the text shortened and with no markup, which a model's name could hold."""
    text = re.sub(r"[^\w ./:,+-]", "?", text)
    text = shorten(text, _SUMMARY_BYTES)
    # The default converter spends six or twelve bytes on a character outside ASCII.
    while len(json.dumps(text)) > _SUMMARY_BYTES:
        text = shorten(text, len(text) - 1)
    return text


def as_code(text: str, limit: int = 2000) -> str:
    """Return the text as a code span, so that nothing in it is markup or a link."""
    words = shorten(text, limit).replace("`", "'").split()
    return "`" + (escape_control_codes(storable(" ".join(words))) or " ") + "`"


def paragraphs(*lines: str | None) -> str:
    return "\n\n".join(filter(None, lines))


def cost(nanos: int, currency: str, estimated: bool) -> str:
    amount = format_nanos(nanos, currency)
    if estimated:
        return f"at most {amount} (an estimate: a request with no bill counts at its worst case)"
    return amount
