"""Make an alert's text safe to show in a chat.

Alerts quote names that users chose. The chats have no common way to escape them, and all make links
of what looks like an address. So the characters that could mean something are replaced.
"""

import re
import unicodedata

MAX_BYTES = 1900
"""WeCom takes 2,048, which is the least of the four. The rest is for the prefix and the time."""

_LOOKALIKES = str.maketrans("<>@&[]*~`", "＜＞＠＆［］＊～'")
_OPENING_UNDERSCORES = re.compile(r"\b_+")
_LINK_PUNCTUATION = re.compile(
    r"""
      :(?=//)                           # https://
    | (?<=mailto): | (?<=\btel):
    | (?<=\S)\.(?=[^\W\d_]{2})          # example.com, but not 0.25 or glm-5.3
    | (?<=[a-z0-9])[。．｡](?=[a-z]{2})   # Browsers read these as dots.
    | (?<=www)\.(?=\w)
    | (?<=\d)\.(?=\d+\.\d+\.\d)         # 192.0.2.1
    """,
    re.VERBOSE | re.IGNORECASE,
)


def as_plain_text(text: str) -> str:
    """Return the text as one short line that mentions no one, and has no links or markup."""
    line = " ".join(text[: 10 * MAX_BYTES].split())
    line = "".join(c for c in line if unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    line = _OPENING_UNDERSCORES.sub(lambda found: "＿" * len(found[0]), line.translate(_LOOKALIKES))
    data = _LINK_PUNCTUATION.sub(r"[\g<0>]", line).encode()
    return data[:MAX_BYTES].decode(errors="ignore") + ("…" if len(data) > MAX_BYTES else "")
