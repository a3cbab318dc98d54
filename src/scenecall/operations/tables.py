"""CSV as spreadsheets save it: find the header and the separator, and yield the rows' cells."""

import contextlib
import csv
import difflib
import io
import itertools
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes
from scenecall.helpers.text import shorten

LINES_ABOVE_HEADER = 20

_ONE_COLUMN = "\x00"
"""As a separator. Spreadsheets need not quote commas when there is one column."""

logger = logging.getLogger(__name__)

KeyPath = tuple[str, ...]
"""Where a column's cells go in the JSON object that a row stands for."""


@dataclass(frozen=True)
class Columns:
    """The columns that a table may have."""

    path_of: Callable[[str], KeyPath | None]
    """Takes a heading. None for a column that is not used."""
    names: Sequence[str]
    """The headings that matter, so that a misspelt one is refused."""
    required: Sequence[KeyPath]
    also: Sequence[str] = ()
    """Other headings that messages should offer."""


@dataclass(frozen=True)
class Cell:
    text: str
    heading: str
    comma_may_be_decimal: bool = False
    """Spreadsheets separate cells otherwise than by commas where people write 1,5."""


def same_name(heading: str, names: Sequence[str]) -> str | None:
    """Return the name that a heading means, whatever its letter case, spacing and width."""
    if heading.strip() in names:
        return heading.strip()
    return next((name for name in names if _plain(name) == _plain(heading)), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def read_table(
    path: Path, text: str, columns: Columns
) -> Iterator[tuple[int, dict[KeyPath, Cell]]]:
    """Yield the line on which each row starts, and its cells. Skip blank rows."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text)
    top = list(itertools.islice(lines, LINES_ABOVE_HEADER + 1))
    above, separator = _find_header(path, top, columns)
    padded = f"{separator} " in top[above]  # As people type it: a, b, "c".
    rest = itertools.chain(top[above:], lines)
    rows = _rows(path, rest, above, separator, padded)
    number, headings = next(rows)
    used = _used_columns(f"{path}:{number}", headings, columns)
    width = 1 + max(index for index, heading in enumerate(headings) if heading.strip())
    for number, row in rows:
        if not "".join(row).strip() or (width > 1 and row == headings):
            continue
        if extra := next(filter(str.strip, row[width:]), None):
            raise ConfigError(
                f"{path}:{number}: '{shorten(extra, 60)}' is past the last heading. Put a cell "
                f"that holds {separator!r} in double quotes, or give the column a heading."
            )
        row += [""] * (width - len(row))
        yield (
            number,
            {key: Cell(row[n], headings[n].strip(), separator != ",") for key, n in used.items()},
        )


def _find_header(path: Path, top: list[str], columns: Columns) -> tuple[int, str]:
    """Return how many lines are above the header, and its separator.

    The header is the first line with the most known headings. A title may stand above it.
    """
    most, found = 0, None
    for (index, line), separator in itertools.product(enumerate(top), ",;\t|"):
        with contextlib.suppress(csv.Error):
            # With the lines below it, since a heading may be wrapped.
            cells = next(csv.reader(top[index:], delimiter=separator, skipinitialspace=True))
            if (known := len(set(map(columns.path_of, cells)) - {None})) > most:
                is_split = len(cells) > 1 and separator in line
                most, found = known, (index, separator if is_split else _ONE_COLUMN)
    if found is None:
        first = shorten(next(filter(str.strip, top), "").strip(), 80)
        names = ", ".join(dict.fromkeys([*columns.names, *columns.also]))
        problem = f"{path}: its first row, '{first}', should name columns from: {names}."
        advice = lookalikes.describe("".join(mark for mark in "，；｜" if mark in first))
        raise ConfigError(f"{problem} {advice}".rstrip())
    if any(re.search(r"\w", line) and not line.startswith("sep=") for line in top[: found[0]]):
        logger.warning("%s:%d is the header. What is above it is left out.", path, found[0] + 1)
    return found


def _rows(
    path: Path, lines: Iterator[str], above: int, separator: str, padded: bool
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote that is never closed would swallow every later row.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    number = above + 1
    try:
        for row in reader:
            yield number, row
            number = above + reader.line_num + 1
    except csv.Error:
        raise ConfigError(
            f"{path}:{number}: a cell starts with a double quote, and does not end with one. "
            'Quote the whole cell, and write each " inside it as "".'
        ) from None


def _used_columns(place: str, headings: list[str], columns: Columns) -> dict[KeyPath, int]:
    used: dict[KeyPath, int] = {}
    unused = []
    for index, heading in enumerate(headings):
        if (key := columns.path_of(heading)) is None:
            unused += [heading.strip()] if heading.strip() else []
        elif rival := next((k for k in used if k[: len(key)] == key[: len(k)]), None):
            raise ConfigError(
                f"{place}: the columns '{headings[used[rival]]}' and '{heading}' give the same "
                "value. Remove one."
            )
        else:
            used[key] = index
    absent = {_plain(name): name for name in columns.names if columns.path_of(name) not in used}
    for heading in unused:
        if close := difflib.get_close_matches(_plain(heading.rpartition(".")[2]), absent, 1, 0.85):
            raise ConfigError(
                f"{place}: the column '{heading}' would not be used. "
                f"Did you mean '{absent[close[0]]}'? If not, rename or remove it."
            )
    for key in columns.required:
        if not any(found[: len(key)] == key for found in used):
            given = shorten(", ".join(filter(None, map(str.strip, headings))), 300)
            raise ConfigError(f"{place}: add a column '{key[-1]}'. The header has: {given}.")
    if unused:
        logger.warning("%s: these columns are not used: %s.", place, ", ".join(unused))
    return used
