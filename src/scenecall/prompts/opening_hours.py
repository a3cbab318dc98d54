"""Tell opening hours, which are the same on every call, from the time of day now."""

import re

_PERIOD = "(?:次日|翌日|第二天|隔天)?(?:上午|下午|早上|早晨|晚上|晚间|夜间|凌晨|中午|傍晚|早|晚)?"
# Hours are round. A clock that was read by a program seldom is.
_MINUTES = r"(?:[0-5][05]|59)"
_NUMBER = r"(?:2[0-4]|[01]?\d|二?十[一二三四五六七八九]?|[零一二两三四五六七八九])"
_TIME = (
    rf"(?:{_PERIOD} ?{_NUMBER}"
    rf"(?::{_MINUTES}(?::00|:59)?| ?[点时](?: ?(?:{_MINUTES} ?分?|半|整|钟))?)?"
    r"(?: ?[ap]\.?m\.?)?|noon|midnight|午夜)"
)
_TO = r"(?:[-‐‑–—−~〜]{1,2}|至|到|to|until|till|through|and)"
_RANGE = re.compile(rf"(?<!\d)(?<!\d[:.])({_TIME}) ?{_TO} ?({_TIME})(?!\d|:\d)", re.IGNORECASE)
_ONE_TIME = re.compile(_TIME, re.IGNORECASE)
_WITH_UTC_OFFSET = re.compile(r"\d:\d\d:\d\d-\d\d:\d\d(?!:)")

_SAYS_SCHEDULE = re.compile(
    r"\b(?:open(?:s|ing)?|clos(?:e|es|ed|ing)|daily|weekdays|weekends|every day)\b"
    r"|营业|开门|关门|开馆|闭馆|闭店|打烊|上班|下班|每天|每日|每周|每晚|工作日",
    re.IGNORECASE | re.ASCII,
)
_SAYS_NOW = re.compile(
    r"(?:\b(?:now|currently|current time|timestamp|the time is|it is|it's)(?: is)?"
    r"|(?:现在|当前|此刻|目前)的?(?:北京)?(?:时间|时刻|时段)?[是为]?|时间戳)[: ]*$",
    re.IGNORECASE | re.ASCII,
)
_SENTENCE_END = re.compile(r"[。!?;]|\. ")
_RANGE_CHARACTERS, _NEAR_CHARACTERS = 48, 20


def includes(time: re.Match[str]) -> bool:
    """Return whether this clock time is one end of a range, or is said to be on a schedule."""
    line, (start, end) = time.string, time.span()
    around = line[max(0, start - _RANGE_CHARACTERS) : end + _RANGE_CHARACTERS]
    at = min(start, _RANGE_CHARACTERS)
    for hours in _RANGE.finditer(around):
        # A bare number makes no range with a time that has minutes, as in "step 1 - 14:30".
        is_bare = ":" in time[0] and any(side.strip().isdecimal() for side in hours.groups())
        if hours.start() <= at < hours.end() and not (is_bare and "m" not in hours[0].lower()):
            says_now = _SAYS_NOW.search(around[: hours.start()])
            return not says_now and not _WITH_UTC_OFFSET.search(hours[0])
    if not _ONE_TIME.fullmatch(time[0]) or _SAYS_NOW.search(around[:at]):
        return False
    # The words must be in the time's own sentence.
    before = _SENTENCE_END.split(line[max(0, start - _NEAR_CHARACTERS) : start])[-1]
    after = _SENTENCE_END.split(line[end : end + _NEAR_CHARACTERS])[0]
    return bool(_SAYS_SCHEDULE.search(f"{before} {after}"))
