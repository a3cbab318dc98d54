"""The cache-prefix validator: find what makes a system section differ from call to call.

Providers bill a repeated prefix at a small fraction of the price. One changed character loses that
discount for all the text after it. There is no error, only a higher bill.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator

from scenecall.content.work_limits import checkpoint
from scenecall.helpers.lookalikes import SPACES
from scenecall.helpers.text import shorten
from scenecall.prompts import opening_hours
from scenecall.prompts.model import Finding

VOLATILE_NAME_PARTS = (
    *("nick", "user", "name", "now", "date", "time"),
    *("id", "rand", "session", "request", "trace", "token"),
)

# One character for one, so that a match's position holds in the original line.
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(
    map(ord, SPACES), 0x20
)

# Chinese characters count as word characters, so these spell out their edges instead of \b.
_YEAR = r"(?:19|2[01])\d\d"
_MONTH = r"(?:1[0-2]|0?[1-9])"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_HOUR = r"(?:2[0-4]|[01]?\d)"
_COMPACT_DATE = r"20[1-9]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_ZH_MONTH = rf"(?:{_MONTH}|十[一二]?|[一二三四五六七八九])"
_ZH_DAY = rf"(?:{_DAY}|[一二三四五六七八九十]{{1,3}})"
_ZH_PERIOD = "(?:上午|下午|早上|晚上|凌晨|中午|傍晚)"

_PATTERNS = {
    "UUID": [r"(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"],
    "long hex string": [r"(?<![0-9a-f])(?:[0-9a-f]{32,}|(?=\d{0,31}[a-f])[0-9a-f]{16,})"],
    "timestamp": [
        rf"(?<!\d){_YEAR}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?",
        rf"(?<!\d){_COMPACT_DATE}[T_-]?\d{{6}}(?!\d)",
        # Unix time from 2014 to 2033, in seconds down to nanoseconds.
        r"(?<!\d)(?<!\d\.)(?!1500000000)1[4-9]\d{8}(?:\d{3}){0,3}(?!\d)",
    ],
    "date": [
        rf"(?<!\d){_YEAR}(?:-{_MONTH}-|/{_MONTH}/|\.{_MONTH}\.){_DAY}(?!\d)",
        rf"(?<![\d-]){_YEAR}-(?:0[1-9]|1[0-2])(?![\d-])",
        rf"(?<![\d/]){_DAY}/{_DAY}/{_YEAR}(?!\d)",
        rf"(?<!\d)(?<!\d\.){_COMPACT_DATE}(?!\d)",
        rf"(?<![a-z\d])(?:{_MONTH_NAME} {_DAY}(?:st|nd|rd|th)?,?|{_DAY} {_MONTH_NAME}) {_YEAR}",
        rf"(?:(?<!\d)(?:{_YEAR}|[23]\d)|[一二][〇零○九][〇零○一二三四五六七八九]{{2}})"
        rf" ?年 ?{_ZH_MONTH} ?月(?: ?{_ZH_DAY} ?[日号])?",
        rf"(?<!\d){_ZH_MONTH} ?月 ?{_ZH_DAY} ?[日号]",
    ],
    "clock time": [
        rf"(?<!\d)(?<!\d[:.]){_HOUR}:[0-5]\d(?::[0-5]\d)?(?!\d|:\d)",
        r"(?<![a-z\d:.])(?:1[0-2]|0?[1-9]) ?[ap]\.?m(?![a-z])",
        rf"(?<!\d){_HOUR} ?[点时] ?(?:[0-5]?\d ?分|半(?!数)|整(?![体理合]))",
        rf"{_ZH_PERIOD} ?(?:{_HOUR}|十[一二]?|[一二两三四五六七八九]) ?[点时](?![:\d])",
    ],
}
_KINDS = list(_PATTERNS)
_VOLATILE = re.compile(
    "|".join(f"({'|'.join(patterns)})" for patterns in _PATTERNS.values()),
    re.IGNORECASE | re.ASCII,
)

# "9:30" is a time, "1:30" a dilution and "16:10" a screen. Only the words around them can tell.
_SAYS_RATIO = re.compile(
    r"\b(?:ratios?|aspect|scale|odds|score|dilut\w+|duration|lasts?|long|length)\b"
    r"|比例|比率|比分|配比|[高宽水]比|比为|比是|画幅|稀释|时长|耗时|用时|片长",
    re.IGNORECASE | re.ASCII,
)
_SAYS_CLOCK = re.compile(
    rf"\b(?:now|time|today|clock|[ap]\.?m|utc|gmt|cst)\b|{_ZH_PERIOD}|现在|当前|时间|今天",
    re.IGNORECASE | re.ASCII,
)
_TIME_BEFORE = re.compile(r"(?:\b(?:at|by|until|before|after|from) |[在到至于] ?)$", re.IGNORECASE)
_USUAL_RATIO = re.compile(r"1:[1-5]\d|16:10|10:16")
_CONTEXT_CHARACTERS = 16

_WINDOW_CHARACTERS, _OVERLAP_CHARACTERS = 500, 64

_MOVE = "Move it to the user message, as an input if it changes."
_SHOWN_CHARACTERS = 80

CONSTANTS_KEY = "scenecall.system_constants"


def _as_texts(given: Any) -> Any:
    items = given if isinstance(given, list) else [given]
    return [str(item) if type(item) is int else item for item in items]


Constants = Annotated[list[str], BeforeValidator(_as_texts)]
"""Text that looks volatile, and that a prompt declares to be fixed."""


def scan(text: str, file: str, first_line: int = 1) -> Iterator[Finding]:
    """Find dates, times and identifiers in the literal text of a system section."""
    for number, line in enumerate(text.split("\n"), first_line):
        for match in _volatile_matches(line.translate(_HALF_WIDTH)):
            kind = _KINDS[(match.lastindex or 1) - 1]
            if kind == "clock time" and (
                _is_ratio_or_duration(match) or opening_hours.includes(match)
            ):
                continue
            shown = shorten(line[slice(*match.span())], _SHOWN_CHARACTERS)
            yield Finding(file, number, kind, shown, _MOVE)


def without_constants(findings: Iterable[Finding], constants: Collection[str]) -> Iterator[Finding]:
    allowed = {shorten(text, _SHOWN_CHARACTERS) for text in constants}
    return (finding for finding in findings if finding.text not in allowed)


def with_way_to_allow(finding: Finding, how: str) -> Finding:
    """Add the setting that allows this text to the fix. `how` has `{}` in the setting's place."""
    setting = f"{CONSTANTS_KEY}: {json.dumps([finding.text], ensure_ascii=False)}"
    return replace(finding, fix=f"{finding.fix} If it never changes, {how.format(setting)}")


def _volatile_matches(line: str) -> Iterator[re.Match[str]]:
    """Search a window at a time, because `re` blocks every other thread while it searches."""
    position = 0
    while position < len(line):
        checkpoint()
        end = position + _WINDOW_CHARACTERS
        found = _VOLATILE.search(line, position, end + _OVERLAP_CHARACTERS)
        if found is None or found.start() >= end:
            position = end
        elif whole := _VOLATILE.match(line, found.start()):  # The window may have cut it short.
            position = whole.end()
            yield whole
        else:
            position = found.start() + 1


def is_volatile_name(name: str) -> bool:
    return any(part in name.lower() for part in VOLATILE_NAME_PARTS)


def placeholder(name: str, text: str, file: str, line: int) -> Finding:
    if is_volatile_name(name):
        fix = "Its value changes with the user or the call: move it to the user message."
        return Finding(file, line, "volatile placeholder", text, fix)
    fix = "Move it to the user message, or write its value out in a prompt version of its own."
    return Finding(file, line, "placeholder", text, fix)


def _is_ratio_or_duration(match: re.Match[str]) -> bool:
    start = max(0, match.start() - _CONTEXT_CHARACTERS)
    context = match.string[start : match.end() + _CONTEXT_CHARACTERS]
    if ":" not in match[0] or _SAYS_CLOCK.search(context):
        return False
    if _USUAL_RATIO.fullmatch(match[0]):
        return True
    introduced_as_time = _TIME_BEFORE.search(match.string[start : match.start()])
    return bool(_SAYS_RATIO.search(context)) and not introduced_as_time
