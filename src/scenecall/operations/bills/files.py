"""Open a bill as it was downloaded: one CSV file, or a ZIP of them."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from scenecall.errors import ConfigError
from scenecall.operations.bills.bill import Bill, Entry
from scenecall.operations.bills.entries import Reading, read_entries
from scenecall.operations.row_files import SAVE_AS_CSV, WORKBOOK_SIGNATURES

MAX_BYTES = 16 * 1024 * 1024
"""For a file, and for each file in a ZIP."""
MAX_DAYS = 400

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def read_bill_file(path: Path, reading: Reading) -> Bill:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        saved_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    return read_bill(path, data, reading, saved_at)


def read_bill(path: Path, data: bytes, reading: Reading, saved_at: datetime | None = None) -> Bill:
    """Return the bill in `data`, or raise ConfigError. `path` only names it."""
    _require_size(path, data)
    files = _unzipped(path, data) if data.startswith(_ZIP_SIGNATURES) else [(path, data)]
    tables = [read_entries(name, _text(name, content), reading) for name, content in files]
    kinds = [table[0].unit is None for table in tables if table]
    if len(set(kinds)) < len(kinds):
        raise ConfigError(f"{path}: two of its files are of one kind. Give one export at a time.")
    entries = [entry for table in tables for entry in table]
    if not entries:
        raise ConfigError(f"{path}: the bill has no rows.")
    first, last = min(entry.start for entry in entries), max(entry.end for entry in entries)
    if (last - first).days > MAX_DAYS:
        raise ConfigError(
            f"{path}: it runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, "
            f"which is over the limit of {MAX_DAYS} days."
        )
    if saved_at and saved_at < max(entry.start for entry in entries):
        saved_at = None  # It cannot be true. Unzipping may give a file any date.
    return Bill(path.name, _of_keys(path, entries, reading) if reading.keys else entries, saved_at)


def _unzipped(path: Path, data: bytes) -> Iterator[tuple[Path, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                raise ConfigError(f"{path}: a workbook cannot be read. {SAVE_AS_CSV}")
            names = [name for name in archive.namelist() if _is_table(Path(name))]
            if not 1 <= len(names) <= 2:
                raise ConfigError(
                    f"{path}: it holds {len(names)} CSV files. An export has one or two."
                )
            for name in names:
                with archive.open(name) as file:
                    yield path / name.lstrip("/"), file.read(MAX_BYTES + 1)
    except _BROKEN_ZIP as error:
        raise ConfigError(f"{path}: the ZIP cannot be read ({error}). Download it again.") from None


def _is_table(member: Path) -> bool:
    return member.suffix.lower() == ".csv" and not member.name.startswith("._")  # Added by macOS.


def _text(path: Path, data: bytes) -> str:
    _require_size(path, data)
    if data.startswith(WORKBOOK_SIGNATURES):
        raise ConfigError(f"{path}: a workbook cannot be read. {SAVE_AS_CSV}")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: the file is not UTF-8. {SAVE_AS_CSV}") from None
    if "\x00" in text:
        raise ConfigError(f"{path}: the file holds NUL characters. {SAVE_AS_CSV}")
    return text


def _require_size(path: Path, data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise ConfigError(
            f"{path}: it is over the limit of {MAX_BYTES:,} bytes. Export fewer days."
        )


def _of_keys(path: Path, entries: list[Entry], reading: Reading) -> list[Entry]:
    """Keep the rows of the chosen keys. Sums of money name no key, so they go too."""
    names = sorted({entry.key for entry in entries if entry.key})
    if not names:
        raise ConfigError(f"{path}: it names no keys. DeepSeek's ZIP and its amount file do.")
    for key in reading.keys:
        if key not in names:
            raise ConfigError(f"{path}: it has no key '{key}'. Its keys are: {', '.join(names)}.")
    return [entry for entry in entries if entry.key in reading.keys]
