"""Find Handlebars tags that lookalike characters have turned into text, or into other names."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from scenecall.helpers import lookalikes
from scenecall.helpers.text import shorten
from scenecall.prompts.dotprompt.analysis import Analysis
from scenecall.prompts.dotprompt.helpers import BUILT_IN
from scenecall.prompts.dotprompt.syntax import Position
from scenecall.prompts.mistyped import ANY_INPUT, CLOSING, OPENING, SINGLE_BRACES, LostInputs
from scenecall.prompts.model import Review

Texts = Sequence[tuple[str, Position]]
"""A template and its partials, each with where it starts."""

_GAP = f"[{lookalikes.INVISIBLE}]*+"
_TAG = re.compile(
    # Comments, raw blocks and escapes are passed over.
    r"\{\{~?!--.*?(?:--~?\}\}|\Z)|\{\{~?!.*?(?:\}\}|\Z)|\{\{\{\{.*?(?:\{\{\{\{/|\Z)"
    r"|\\\{\{[^{}]*+"
    f"|(?P<opening>[{OPENING}]{_GAP}[{OPENING}])(?P<body>[^{OPENING}{CLOSING}]{{1,500}}+)"
    f"(?P<closing>[{CLOSING}]{_GAP}[{CLOSING}])"
    f"|(?P<single>{SINGLE_BRACES.pattern})",
    re.DOTALL,
)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'|\[[^\]]*\]""")
_COULD_BE_A_TAG = re.compile(r"~?(?:!.*|[#/>^&]?[\w\s@.=/()|~*$-]+)", re.DOTALL)
_NAME = re.compile(r"(?<![\w@])[^\W\d][\w-]*+(?!\s*=)")
# A field may well be called 金额（元）.
_FINE_IN_A_NAME = re.compile(r"\s|(?<=[^\x00-\x7f])[（）、，：？！／－]|(?<=\w)）")
_NOT_INPUTS = {*BUILT_IN, "else", "as"}


@dataclass(frozen=True)
class Tag:
    message: str
    names: list[str]
    is_double: bool
    """Single braces are no tag in this format, however they are typed."""
    is_ascii: bool = False


def find(texts: Texts) -> Iterator[Tag]:
    """Yield each tag with double braces that holds a lookalike."""
    return (tag for tag in _tags(texts) if tag.is_double)


def review(texts: Texts, analysis: Analysis, inputs: Collection[str], found: Review) -> LostInputs:
    """Add the mistyped tags to `found`, and return the inputs that they would leave out."""
    lost = LostInputs(at_any_depth=analysis.steps_into_input)
    for tag in _tags(texts):
        unread = [name for name in tag.names if name not in analysis.names]
        is_sure = tag.is_double or any(name in inputs for name in unread)
        if tag.is_ascii and not is_sure and analysis.inputs:
            continue  # Ordinary text, such as an example of a format.
        if is_sure or (unread and (not analysis.inputs or unread[0].isascii())):
            found.add(tag.message, is_sure or not (analysis.inputs or tag.is_ascii))
        if tag.is_double and not analysis.inputs:
            unread.append(ANY_INPUT)
        if ANY_INPUT not in analysis.always_printed:  # As in {{json this}}, which sends it all.
            for name in unread:
                lost.messages.setdefault(name, tag.message)
    return lost


def _tags(texts: Texts) -> Iterator[Tag]:
    for text, start in texts:
        line, counted_to = start.line, 0
        for match in _TAG.finditer(text):
            line += text.count("\n", counted_to, match.start())
            counted_to, place = match.start(), f"{start.file}:{line}"
            if tag := _double(match, place) if match["body"] else _single(match, place):
                yield tag


def _double(match: re.Match[str], place: str) -> Tag | None:
    braces, body = match["opening"] + match["closing"], match["body"]
    meant = lookalikes.as_meant(body).strip()
    unquoted = _QUOTED.sub(" ", meant)
    if not braces.isascii() and not _COULD_BE_A_TAG.fullmatch(unquoted):
        return None
    advice = lookalikes.describe(braces + _FINE_IN_A_NAME.sub("", _QUOTED.sub("", body)))
    if not advice:
        return None
    names = [] if meant.startswith(("!", ">")) else _NAME.findall(unquoted)
    shown = "{{" + shorten(" ".join(meant.split()), 60) + "}}"
    message = f"{place}: this is not the tag {shown}. {advice}"
    return Tag(message, [name for name in names if name not in _NOT_INPUTS], is_double=True)


def _single(match: re.Match[str], place: str) -> Tag | None:
    text = match["single"] or ""
    name = lookalikes.as_meant(text[1:-1]).strip()
    if not name.isidentifier():
        return None
    advice = lookalikes.describe(text)
    message = f"{place}: this is text. A .prompt file reads an input as {{{{{name}}}}}. {advice}"
    return Tag(message.rstrip(), [name], is_double=False, is_ascii=not advice)
