"""Characters that look like ASCII syntax, or like nothing, and how to name them in a message.

A Chinese keyboard types the full-width forms. Web pages and word processors bring the rest.
They are reported and never corrected, because the same characters are right in prose.
"""

import json
import unicodedata

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
SPACES = "\u00a0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
BLANKS = INVISIBLE + SPACES
QUOTES = "“”‘’「」＂＇"
DASHES = "‐‑–—−"

_MEANT = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
    **dict(zip("“”‘’「」【】、。﹛﹜", '""\'\'""[],.{}', strict=True)),
    **dict.fromkeys(DASHES, "-"),
    **dict.fromkeys(SPACES, " "),
    **dict.fromkeys(INVISIBLE, ""),
}
_TABLE = str.maketrans(_MEANT)
_MAX_NAMED = 4


def as_meant(text: str) -> str:
    """Return the text with ASCII for each lookalike, and with its accents joined to letters."""
    return unicodedata.normalize("NFC", text.translate(_TABLE))


def found_in(text: str) -> str:
    """Return the lookalikes in the text, each once."""
    accents_apart = not unicodedata.is_normalized("NFC", text)
    return "".join(
        c
        for c in dict.fromkeys(text)
        if c in _MEANT or (accents_apart and unicodedata.combining(c))
    )


def describe(text: str) -> str:
    """Return a sentence for each of the text's first few lookalikes, with its fix."""
    return " ".join(map(_describe_one, found_in(text)[:_MAX_NAMED]))


def _describe_one(character: str) -> str:
    code, name = f"U+{ord(character):04X}", unicodedata.name(character)
    if character in INVISIBLE:
        return f"Delete the invisible {code} ({name})."
    if character in SPACES:
        return f"Replace {code} ({name}) with an ordinary space."
    if character not in _MEANT:
        return f"Retype the letter before {code} ({name}), so that the two are one character."
    return f"Replace '{character}' ({code} {name}) with the ASCII {_MEANT[character]!r}."


def behind_json_error(error: BaseException) -> str:
    """Return words to append to a JSON error that a lookalike caused, or else nothing."""
    if not isinstance(error, json.JSONDecodeError):
        return ""
    advice = describe(error.doc[error.pos : error.pos + 1])
    return advice and f". {advice}"
