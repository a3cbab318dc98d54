"""A bill's dates and times, as the provider wrote them or as a spreadsheet saved them."""

import contextlib
import re
import unicodedata
from collections.abc import Collection
from datetime import datetime, timedelta, tzinfo

_CLOCKS = {0: [""], 1: [" %H:%M", " %I:%M %p"], 2: [" %H:%M:%S", " %I:%M:%S %p"]}
"""By their number of colons."""
_CLEAR_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_UNCLEAR_DATES = ("%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%y %m %d")
_SPREADSHEET_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_YEARS = range(2000, 2200)


class UnreadableTime(ValueError):
    def __init__(self, text: str, advice: str) -> None:
        super().__init__(advice)
        self.text = text


def read_times(texts: Collection[str], zone: tzinfo) -> dict[str, datetime]:
    """Return the moment that each text means. One with no offset is in `zone`.

    A file's times are read together, since 12/27/2026 shows what 12/01/2026 means.
    """
    found: dict[str, datetime | None] = {}
    for text in texts:
        found[text] = _clear_time(text)
        if not (found[text] or _parse(text, *_UNCLEAR_DATES)):
            raise UnreadableTime(text, "write a date with the year first, as in 2026-01-31")
    unclear = [text for text, moment in found.items() if moment is None]
    readings = {tuple(_parse(text, form) for text in unclear) for form in _UNCLEAR_DATES}
    whole = [reading for reading in readings if all(reading)]
    if len(whole) != 1:
        advice = "the day or the month may be first. Format the dates as in 2026-01-31"
        raise UnreadableTime(unclear[0], advice)
    found.update(zip(unclear, whole[0], strict=True))
    return {text: at.replace(tzinfo=at.tzinfo or zone) for text, at in found.items() if at}


def _clear_time(written: str) -> datetime | None:
    text = unicodedata.normalize("NFKC", written).strip()
    if re.fullmatch(r"\d{5}(\.\d+)?", text):  # A date in a cell that is formatted as a number.
        return _plausible(_SPREADSHEET_DAY_ZERO + timedelta(seconds=round(float(text) * 86_400)))
    with contextlib.suppress(ValueError):
        return _plausible(datetime.fromisoformat(text))
    return _parse(text, *_CLEAR_DATES)


def _parse(written: str, *date_forms: str) -> datetime | None:
    text = re.sub(r"[-/.,\s年月日]+", " ", unicodedata.normalize("NFKC", written)).strip()
    clocks = _CLOCKS.get(text.count(":"), [])
    for form in (day + clock for day in date_forms for clock in clocks):
        with contextlib.suppress(ValueError):
            return _plausible(datetime.strptime(text, form))  # noqa: DTZ007 - zoned by the caller
    return None


def _plausible(moment: datetime) -> datetime | None:
    return moment if moment.year in _YEARS else None
