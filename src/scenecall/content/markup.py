"""A model's own markup, which some servers leave in the answer: reasoning, and tool calls."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scenecall.content.messages import Message, text_of

THINK, END_THINK = "<think>", "</think>"

_REASONING_TAGS = {
    THINK: END_THINK,
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",
    "[think]": "[/think]",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_BAR = "\N{FULLWIDTH VERTICAL LINE}"
_TOOL_MARKERS = (
    *(f"{start}{bar}DSML" for start in ("<", "</") for bar in (_BAR, _BAR * 2, "|", "||", "‖")),
    *(f"<{_BAR}tool▁call", "<|tool▁call", "<|tool_call", "<|FunctionCallBegin|>"),
    *("<tool_call>", "<seed:tool_call>", "<minimax:tool_call>", "[TOOL_CALLS]"),
    *("<function=", "<function_calls>", "<invoke name="),
)
_LONGEST_MARKER = max(map(len, (*_TOOL_MARKERS, *_REASONING_TAGS.values())))
_QUOTES = ("``", '""', "''", "“”", "「」")
_AROUND_A_MENTION = (*_QUOTES, "**", "()", "（）")
_LINE_LOOKED_BACK = 2000
_BLANKS = re.compile(r"(?u:[\s\ufeff\u200b])*+")
_WORD_FOR_TAG = r"(?:(?<![a-z])(?:tags?|xml)(?![a-z])|标签)"


@dataclass(frozen=True)
class Separated:
    answer: str
    reasoning: str = ""
    has_tool_markup: bool = False
    """The answer has been cut where the markup began."""


class Markup:
    """What counts as markup in the reply to one request.

    A tag that the request itself uses is ordinary text: the prompt may ask for it, or about it.
    """

    def __init__(self, messages: Sequence[Message], has_tools: bool) -> None:
        self._messages, self._has_tools = messages, has_tools
        # A model may repeat one block up to its cap, and the request may be long.
        self._is_asked_for = functools.cache(self._request_asks_for)

    def separate(self, content: str) -> Separated:
        """Part a reply's content into its answer and its reasoning."""
        thoughts, start = [], 0
        while opening := self.opening_tag(content, start):
            closing = _closing_pattern(opening[1]).search(content, opening.end())
            if closing is None and self._is_in_request(opening[1]):
                break
            thoughts.append(content[opening.end() : closing.start() if closing else None])
            start = closing.end() if closing else len(content)
        if not thoughts and (end := self._lone_end_of_reasoning(content)) is not None:
            thoughts, start = [content[:end]], end + len(END_THINK)
        answer = content[start:].lstrip() if thoughts else content
        reasoning = "\n".join(thought.strip() for thought in thoughts)
        markers = (at for at in _positions(answer, self.tool_markers) if not _is_quoted(answer, at))
        if (cut := next(markers, None)) is not None:
            return Separated(answer[:cut], reasoning, has_tool_markup=True)
        return Separated(answer, reasoning)

    def opening_tag(self, content: str, start: int = 0) -> re.Match[str] | None:
        """Return the tag that opens reasoning at `start`, or after white space there."""
        found = _OPENING.match(content, start)
        # A thinking model uses <think> whatever it is asked about.
        if found and (found[1].lower() == THINK or not self._is_asked_for(found[1].lower())):
            return found
        return None

    @functools.cached_property
    def tool_markers(self) -> tuple[str, ...]:
        if not self._has_tools:
            return ()
        return tuple(marker for marker in _TOOL_MARKERS if not self._is_in_request(marker))

    def _lone_end_of_reasoning(self, content: str) -> int | None:
        """Find a closing tag whose opening tag the server's chat template put in the prompt."""
        at = content.find(END_THINK)
        before, after = content[:at], content[at + len(END_THINK) :]
        if at < 0 or THINK in before or self._is_in_request("think>"):
            return None
        in_a_sentence = before.endswith(" ") and after.startswith((" ", ",", "."))
        in_json = before.lstrip().startswith(("{", "[", '"')) and _is_in_open_string(before)
        in_code = before.count("```") % 2 == 1
        is_mentioned = _is_mentioned(content, at, at + len(END_THINK))
        return None if in_a_sentence or in_json or in_code or is_mentioned else at

    def _request_asks_for(self, tag: str) -> bool:
        """Return whether the request has the tag, shows it in an example, or names it in words."""
        name = re.escape(tag[1:-1])
        in_words = f"{name}.{{0,30}}{_WORD_FOR_TAG}|{_WORD_FOR_TAG}.{{0,30}}{name}"
        examples = (text_of(m).lower() for m in self._messages if "provider" not in m)
        return (
            self._is_in_request(tag)
            or any(tag in example for example in examples)
            or (tag[1:-1] in self._request_text and bool(re.search(in_words, self._request_text)))
        )

    def _is_in_request(self, tag: str) -> bool:
        return tag.lower() in self._request_text

    @functools.cached_property
    def _request_text(self) -> str:
        # Earlier answers are left out, since one of them may hold markup.
        return "\n".join(text_of(m) for m in self._messages if m["role"] != "assistant").lower()


class AnswerStream:
    """Passes on the part of a streamed content that is sure to be the start of its answer.

    What it holds back is not lost: the call's result has the whole answer.
    """

    def __init__(self, markup: Markup, on_text: Callable[[str], None]) -> None:
        self._markup, self._on_text = markup, on_text
        self._held = ""
        self._closing: re.Pattern[str] | None = None
        self._has_reasoned = self._has_begun = self._has_stopped = False

    def add(self, text: str) -> None:
        if self._has_stopped:
            return
        self._held += text
        # White space settles nothing, and a model may write nothing else up to its cap.
        if self._has_begun or (not _BLANKS.fullmatch(text) and self._reaches_answer()):
            self._pass_on()

    def _reaches_answer(self) -> bool:
        """Drop the reasoning that is held, and return whether what is left is the answer."""
        while True:
            if self._closing is not None:
                if (end := self._closing.search(self._held)) is None:
                    self._held = self._held[-_LONGEST_MARKER:]
                    return False
                self._held, self._closing, self._has_reasoned = self._held[end.end() :], None, True
            if (opening := self._markup.opening_tag(self._held)) is None:
                break
            self._held, self._closing = self._held[opening.end() :], _closing_pattern(opening[1])
        if self._has_reasoned:
            self._held = self._held.lstrip()
        begun = _BLANKS.sub("", self._held, count=1).lower()
        return not any(tag.startswith(begun) for tag in _REASONING_TAGS)

    def _pass_on(self) -> None:
        text, markers = self._held, self._markup.tool_markers
        if not self._has_reasoned:
            markers = (*markers, END_THINK)
        stops = _positions(text, markers)
        self._has_stopped = bool(stops)
        if end := (stops[0] if stops else _start_of_unfinished(text, markers)):
            self._held, self._has_begun = text[end:], True
            self._on_text(text[:end])


def reasoning_spans(answer: str) -> list[tuple[int, int]]:
    """Return, in order, the reasoning that an answer still holds. JSON in there is a draft.

    The prompt may have asked for it, or it may not stand at the start.
    """
    spans, start = [], 0
    for tag in _ANY_REASONING_TAG.finditer(answer):
        if not _is_mentioned(answer, *tag.span()):
            if tag[0].lower() not in _REASONING_TAGS:
                spans.append((start, tag.start()))
            start = tag.end()
    if not spans and _OPENING.match(answer):  # It never closes.
        return [(0, len(answer))]
    return spans


@functools.lru_cache(maxsize=64)
def _any_of(markers: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, markers)))


_ANY_CASE = re.IGNORECASE | re.ASCII
_OPENING = re.compile(f"{_BLANKS.pattern}({_any_of(tuple(_REASONING_TAGS)).pattern})", _ANY_CASE)
_ANY_REASONING_TAG = re.compile(
    _any_of((*_REASONING_TAGS, *_REASONING_TAGS.values())).pattern, _ANY_CASE
)


def _closing_pattern(opening: str) -> re.Pattern[str]:
    return re.compile(re.escape(_REASONING_TAGS[opening.lower()]), re.IGNORECASE)


def _positions(text: str, markers: tuple[str, ...]) -> list[int]:
    return [match.start() for match in _any_of(markers).finditer(text)] if markers else []


def _is_quoted(text: str, at: int) -> bool:
    """Return whether a quote opens just before `at`."""
    mark = text[at - 1 : at]
    if mark in ("`", '"'):  # These close a quote too.
        line = text[max(0, at - _LINE_LOOKED_BACK) : at].rpartition("\n")[2]
        return line.count(mark) % 2 == 1
    return any(mark == pair[0] for pair in _QUOTES)


def _is_mentioned(text: str, start: int, end: int) -> bool:
    """Return whether a tag stands alone in quotes, brackets or bold type."""
    around = text[start - 1 : start] + text[end : end + 1]
    return around in _AROUND_A_MENTION and not text.startswith("```", end)


def _is_in_open_string(json_so_far: str) -> bool:
    return re.sub(r"\\.", "", json_so_far).count('"') % 2 == 1


def _start_of_unfinished(text: str, markers: Sequence[str]) -> int:
    """Return where the text's end may be the start of a marker, or else its length."""
    for at in range(max(0, len(text) - _LONGEST_MARKER), len(text)):
        if text[at] in "<[" and any(marker.startswith(text[at:]) for marker in markers):
            return at
    return len(text)
