"""Read the project's `.env` before a command runs, and say when a setting came from it."""

import re
from collections.abc import Sequence

import typer

_WITHOUT_A_PROJECT = ("demo", "init")


def read_env_file(context: typer.Context) -> None:
    """Read it, and add the names that it has set to `context.obj`."""
    if context.invoked_subcommand not in _WITHOUT_A_PROJECT:
        from scenecall.runtime.env_file import load_env_file

        context.ensure_object(list).extend(load_env_file())


def origin_note(problem: str, from_env_file: Sequence[str]) -> str | None:
    """Return a note if the problem concerns a variable that the user's shell does not show."""
    words = set(re.findall(r"\w+", problem))
    if problem.startswith("The ledger at"):
        words.add("SCENECALL_DATABASE_URL")
    if not (names := [name for name in from_env_file if name in words]):
        return None
    return (
        f"{' and '.join(names)} came from the project's .env. Correct it there or, if that value "
        "is for Compose, set another in the shell. An empty one will do."
    )
