"""Print for people or for programs.

Text from users and models is never treated as markup or as control codes.
"""

import contextlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from scenecall.errors import ConfigError, SceneError
from scenecall.helpers.text import escape_control_codes, json_text

_NUMBER = re.compile(r"~?[\d,.]+%?|-?")


def say(text: str = "", end: str = "\n") -> None:
    print(escape_control_codes(text), end=end, flush=True)


def note(text: str) -> None:
    """Print a message to standard error, apart from output that may be piped."""
    print(escape_control_codes(text), file=sys.stderr, flush=True)


def print_error(error: SceneError) -> None:
    kind = "Error" if isinstance(error, ConfigError) else type(error).__name__
    note(f"{kind}: {error}")


def say_json(value: Any) -> None:
    say(json_text(value, indent=2))


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Rows are never wrapped or cut, so that ids can be copied and grepped."""
    body = [
        ["-" if v is None else " ".join(escape_control_codes(str(v)).split()) for v in r]
        for r in rows
    ]
    columns = []
    for header, *cells in zip(headers, *body, strict=True):
        width = max(map(cell_len, [header, *cells]))
        numeric = all(_NUMBER.fullmatch(cell) for cell in cells)
        padded = ((cell, " " * (width - cell_len(cell))) for cell in [header, *cells])
        columns.append([gap + cell if numeric else cell + gap for cell, gap in padded])
    for line in zip(*columns, strict=True):
        say("  ".join(line).rstrip())


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}") from None


@contextlib.contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[..., None]]:
    """Show a progress bar if standard error is a terminal. Yield a function that advances it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        task = progress.add_task(label, total=total)
        yield lambda steps=1: progress.advance(task, steps)
