"""A project's `.env`. Commands read it, and a program that wants it asks for it."""

import io
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from dotenv.variables import parse_variables

from scenecall.errors import ConfigError
from scenecall.helpers.text import read_text
from scenecall.project.config_file import config_path

DISABLING_VARIABLE = "PYTHON_DOTENV_DISABLED"
"""With `1`, no `.env` file is read."""

_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)

logger = logging.getLogger(__name__)


def load_env_file(config: str | Path | None = None) -> list[str]:
    """Add the variables in the `.env` beside the config to the environment. Return their names.

    A variable that the environment already has keeps its value.
    """
    path = config_path(config).parent / ".env"
    disabled = os.environ.get(DISABLING_VARIABLE, "").lower() in ("1", "true", "t", "yes", "y")
    if disabled or not os.access(path, os.F_OK) or path.is_dir():  # Virtualenvs take this name too.
        return []
    if not os.access(path, os.R_OK):  # It may be kept for the user who runs Compose.
        logger.warning("%s is left out: this user may not read it.", path)
        return []
    try:
        text = read_text(path)
    except ConfigError as error:  # Not fatal, since the file may be for another program.
        logger.warning("The .env is left out. %s", error)
        return []
    values: dict[str, str] = {}
    for name, value, is_literal in _assignments(path, text):
        known = values | dict(os.environ)
        values[name] = value if is_literal else _expanded(value, known)
    # Compose files pass an unset variable on as an empty one, so here the two mean the same.
    added = {name: value for name, value in values.items() if value and not _is_set(name)}
    for name, value in added.items():  # As a shell would pass it on, whatever the locale.
        os.environ[name] = os.fsdecode(value.encode(errors="surrogateescape"))
    return list(added)


def _assignments(path: Path, text: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each name and value, and whether the value is in single quotes.

    Compose does not expand `${…}` in those, but python-dotenv's own loader would.
    """
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key is not None and not _NAME.fullmatch(line.key)):
            # Not fatal, since the line may be for another program. Not quoted: it may hold a key.
            fix = "Write NAME=value, with a half-width = and any quotes closed."
            logger.warning("%s:%d is left out. %s", path, _line_number(line), fix)
        elif line.key is not None and line.value is not None:
            written = line.original.string.partition("=")[2].lstrip()
            yield line.key, line.value, written.startswith("'")


def _line_number(line: Binding) -> int:
    text = line.original.string  # It begins with any blank lines before it.
    return line.original.line + text[: len(text) - len(text.lstrip())].count("\n")


def _expanded(value: str, known: dict[str, str]) -> str:
    return "".join(part.resolve(known) for part in parse_variables(value))


def _is_set(name: str) -> bool:
    if name.lower().endswith("_proxy"):  # Otherwise the file's lower case would win.
        return name.lower() in map(str.lower, os.environ)
    return name in os.environ
