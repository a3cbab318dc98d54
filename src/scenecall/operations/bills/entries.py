"""Read the rows of one CSV file of a bill. Its headings tell which kind it is."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from decimal import Decimal
from pathlib import Path

from scenecall.errors import ConfigError
from scenecall.helpers.money import MAX_AMOUNT
from scenecall.helpers.text import shorten
from scenecall.operations.bills.bill import Entry, Unit
from scenecall.operations.bills.times import UnreadableTime, read_times
from scenecall.operations.cells import read_decimal
from scenecall.operations.tables import Cell, Columns, KeyPath, read_table, same_name

_DEEPSEEK = (
    *("user_id", "utc_date", "start_time_iso", "end_time_iso", "model", "name", "api_key_name"),
    *("api_key", "type", "price", "amount", "wallet_type", "cost", "currency"),
)
_HEADINGS = {name: name for name in _DEEPSEEK} | {
    **dict.fromkeys(("day", "date", "日期", "账单日期"), "day"),
    **dict.fromkeys(("模型", "模型名称"), "model"),
    **dict.fromkeys(("金额", "费用", "消费金额"), "cost"),
    "币种": "currency",
}
_TOTAL = re.compile(r"(grand |sub)?(total|sum)s?:?|[合总小]计[:：]?", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"[(（](.*)[)）]\s*$")
_CURRENCY = re.compile(r"^(?:[A-Z]{3}|(?:CN|US)?[¥￥$€£])|(?:[A-Z]{3}|[元¥￥$€£])$")
_CODES = {
    **dict.fromkeys(("¥", "CN¥", "元", "RMB", "人民币"), "CNY"),
    **{"$": "USD", "US$": "USD", "美元": "USD", "€": "EUR", "£": "GBP"},
}
_CENT = Decimal("0.01")
_SPREADSHEET_PRECISION = Decimal("1e-8")
"""A spreadsheet saves about nine digits of a number."""
_MAX_COUNT = 10**15


@dataclass(frozen=True)
class Reading:
    """What a file does not say about itself."""

    currency: str
    budget_zone: tzinfo
    zone: tzinfo | None = None
    """For days and times with no offset, in place of the usual one."""
    keys: Sequence[str] = ()
    """The names of the only keys to count."""


@dataclass(frozen=True)
class _Row:
    place: str
    cells: dict[str, Cell]

    def text(self, column: str) -> str:
        return self.cells[column].text.strip() if column in self.cells else ""

    def error(self, column: str, advice: str) -> ConfigError:
        given = f"{self.cells[column].heading} is '{shorten(self.text(column), 60)}'"
        return ConfigError(f"{self.place}: {given}: {advice}.")


def read_entries(path: Path, text: str, reading: Reading) -> list[Entry]:
    columns = Columns(_column_of, ["day", "model", "cost"], required=[("model",)])
    rows = [
        _Row(f"{path}:{number}", {name: cell for (name,), cell in cells.items()})
        for number, cells in read_table(path, text, columns)
    ]
    if not (rows := [row for row in rows if not _is_total(row)]):
        return []
    for row in rows:
        if not row.text("model"):
            raise row.error("model", "give every row its model")
    periods = _periods(path, rows, reading)
    present = rows[0].cells.keys()
    if present >= {"type", "price", "amount"}:
        return [_count(row, *period, reading) for row, period in zip(rows, periods, strict=True)]
    if "cost" not in present and ("amount" not in present or present & {"type", "price"}):
        raise ConfigError(f"{path}: add a column 'cost', or DeepSeek's type, price and amount.")
    return _sums(rows, periods, "cost" if "cost" in present else "amount", reading)


def _column_of(heading: str) -> KeyPath | None:
    name = same_name(_IN_BRACKETS.sub("", heading), list(_HEADINGS))
    return (_HEADINGS[name],) if name else None


def _is_total(row: _Row) -> bool:
    labels = map(row.text, ("user_id", "day", "utc_date", "start_time_iso", "model"))
    return bool(_TOTAL.fullmatch("".join(labels)))


def _periods(path: Path, rows: list[_Row], reading: Reading) -> list[tuple[datetime, datetime]]:
    choices = (["start_time_iso", "end_time_iso"], ["utc_date"], ["day"])
    columns = next((names for names in choices if rows[0].cells.keys() >= set(names)), None)
    if columns is None:
        raise ConfigError(f"{path}: add a column 'day', or both start_time_iso and end_time_iso.")
    zone = reading.zone or (UTC if columns == ["utc_date"] else reading.budget_zone)
    first_seen = {row.text(name): (row, name) for row in reversed(rows) for name in columns}
    try:
        times = read_times(dict.fromkeys(row.text(n) for row in rows for n in columns), zone)
    except UnreadableTime as error:
        row, name = first_seen[error.text]
        raise row.error(name, str(error)) from None
    periods = []
    for row in rows:
        start, end = times[row.text(columns[0])], times[row.text(columns[-1])]
        if len(columns) == 1:
            if start.time() != time():
                raise row.error(columns[0], "give a day, with no time")
            end = start + timedelta(days=1)
        elif end <= start:
            raise row.error(columns[1], "the period must end after it starts")
        periods.append((start, end))
    return periods


def _count(row: _Row, start: datetime, end: datetime, reading: Reading) -> Entry:
    if (name := same_name(row.text("type"), list(Unit))) is None:
        raise row.error("type", f"the known types are {', '.join(Unit)}")
    unit, count = Unit(name), _number(row, "amount", row.text("amount"), whole=True)
    is_free = not row.text("price") and (unit in (Unit.REQUESTS, Unit.FUNCTION_CALLS) or not count)
    price = Decimal(0) if is_free else _money(row, "price", reading)
    for column, value in (("amount", count), ("price", price)):
        if value < 0:
            raise row.error(column, "it cannot be negative")
    count_rounding = _scientific_rounding(row.text("amount"), count)
    price_rounding = _scientific_rounding(row.text("price"), price)
    return Entry(
        start,
        end,
        row.text("model"),
        cost=count * price,
        cost_rounding=count * price_rounding + count_rounding * price,
        unit=unit,
        count=int(count),
        count_rounding=math.floor(count_rounding),
        price=price,
        key=row.text("api_key_name"),
    )


def _sums(
    rows: list[_Row], periods: list[tuple[datetime, datetime]], column: str, reading: Reading
) -> list[Entry]:
    costs = [_money(row, column, reading) for row in rows]
    # A spreadsheet drops trailing zeros, so the longest number shows how the file was rounded.
    step = min(_CENT, *map(_last_place, costs))
    entries = []
    for row, period, cost in zip(rows, periods, costs, strict=True):
        saved = abs(cost) * _SPREADSHEET_PRECISION + _scientific_rounding(row.text(column), cost)
        entries.append(Entry(*period, row.text("model"), cost, step / 2 + saved))
    if "wallet_type" in rows[0].cells and max(costs) <= 0:  # Written as debits from the wallet.
        return [replace(entry, cost=abs(entry.cost)) for entry in entries]
    if min(costs) < 0:
        raise rows[costs.index(min(costs))].error(column, "a refund is not usage. Remove the row")
    return entries


def _money(row: _Row, column: str, reading: Reading) -> Decimal:
    text = row.text(column)
    amount = _number(row, column, _CURRENCY.sub("", text).strip())
    marks = [*_CURRENCY.findall(text), *_IN_BRACKETS.findall(row.cells[column].heading)]
    for mark in filter(None, [row.text("currency"), *marks]):
        name = unicodedata.normalize("NFKC", mark).upper()
        if amount and (code := _CODES.get(name, name)) != reading.currency:
            raise ConfigError(
                f"{row.place}: the bill is in {shorten(code, 20)}, and the ledger in "
                f"{reading.currency}. Amounts are not converted."
            )
    return amount


def _number(row: _Row, column: str, text: str, whole: bool = False) -> Decimal:
    try:
        number = read_decimal(replace(row.cells[column], text=text), whole)
    except ValueError as error:
        raise row.error(column, str(error)) from None
    if abs(number) > (_MAX_COUNT if whole else MAX_AMOUNT):
        raise row.error(column, "it is too large")
    return number


def _last_place(number: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(number.as_tuple().exponent))


def _scientific_rounding(text: str, number: Decimal) -> Decimal:
    """Return what a number may have lost. A spreadsheet saves 0.000000003625 as 3.63E-09."""
    if not number or not re.search(r"\d[eE][-+]?\d", text):
        return Decimal(0)
    return min(_last_place(number), Decimal(1).scaleb(number.adjusted() - 2)) / 2
