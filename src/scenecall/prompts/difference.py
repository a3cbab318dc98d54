"""How two prompts differ."""

import difflib

from scenecall.prompts.model import Prompt


def difference(before: Prompt, after: Prompt) -> list[str]:
    """Return the lines of a unified diff that includes partials. It is empty if they are equal."""
    texts = (_lines(before), _lines(after))
    return list(difflib.unified_diff(*texts, before.file, after.file, lineterm=""))


def _lines(prompt: Prompt) -> list[str]:
    partials = (f"(partial {name})\n{text}" for name, text in prompt.partials.items())
    return "\n".join([prompt.source.text, *partials]).splitlines()
