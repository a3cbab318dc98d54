"""The file of a batch or a golden set: JSON Lines, or a table."""

import contextlib
from pathlib import Path

from scenecall.errors import ConfigError
from scenecall.helpers.text import read_text

MAX_BYTES = 256 * 1024 * 1024
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".et")

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SAVE_AS_CSV = 'Save it as CSV (UTF-8): in Excel, File > Save As > "CSV UTF-8".'


def read_row_file(path: Path) -> tuple[str, bool]:
    """Return the file's text, and whether it is a table."""
    if _is_workbook(path):
        raise ConfigError(f"{path}: a workbook cannot be read. {SAVE_AS_CSV}")
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return read_text(path, MAX_BYTES), False
    text = read_text(path, MAX_BYTES, how_to_save=SAVE_AS_CSV)
    # JSON Lines may have any name.
    return text, text.lstrip()[:1] not in ("{", "")


def _is_workbook(path: Path) -> bool:
    with contextlib.suppress(OSError):  # Reading it will say what is wrong.
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return path.exists()
        if path.is_file():  # It may have been renamed, and not converted.
            with path.open("rb") as file:
                return file.read(4) in WORKBOOK_SIGNATURES
    return False
