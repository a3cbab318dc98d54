"""Spend as a CSV file, for `scenecall costs --csv` and the dashboard alike."""

import csv
import io
import re

from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import escape_control_codes
from scenecall.operations.ledger_view import Record

_COUNTS = ("calls", "requests", "input_tokens", "cached_input_tokens", "output_tokens")
_AMOUNTS = {"cost": "cost_nanos", "estimated": "estimated_nanos", "miss_cost": "miss_nanos"}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\n]")


def costs_as_csv(report: Record) -> bytes:
    """Return the file. It starts with a byte order mark, which Excel needs to show Chinese."""
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow([*report["by"], *_COUNTS, *_AMOUNTS, "currency", "shared", "saved"])
    for group in report["groups"]:
        row = [
            *(group[name] for name in (*report["by"], *_COUNTS)),
            *(format_nanos(group[name]) for name in _AMOUNTS.values()),
            *(report["currency"], group["shared"], format_nanos(group["saved_nanos"])),
        ]
        writer.writerow(map(_cell, row))
    return table.getvalue().encode("utf-8-sig")


def _cell(value: object) -> str:
    """Return a value as text that a spreadsheet will not run as a formula."""
    text = "" if value is None else escape_control_codes(str(value))
    return "'" + text if _FORMULA.match(text) else text
