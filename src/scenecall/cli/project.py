"""The `scenecall init` and `demo` commands."""

import asyncio
import shlex
from pathlib import Path
from typing import Annotated

import typer

from scenecall.cli.output import say
from scenecall.operations.starter import IGNORE_FILES, write_starter


def init(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The directory to write it in.")
    ] = Path(),
) -> None:
    """Write a starter project. Nothing is overwritten."""
    for path in (written := write_starter(directory)):
        say(f"Wrote {path}")
    for path in (directory / name for name in IGNORE_FILES):
        if path not in written:
            say(f"Kept your {path}. See that it lists .env, which will hold your keys.")
    say("\nTry it with no key:")
    if directory != Path():
        say(f"  cd {shlex.quote(str(directory))}")
    say("""  scenecall call summarize --input '{"text": "Hello"}' --simulate""")
    say("  scenecall chat --simulate")
    say("For a real call, set DEEPSEEK_API_KEY, in the shell or in .env, and leave out --simulate.")


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the dashboard and the Temporal UI up afterwards.")
    ] = False,
) -> None:
    """A guided tour against a simulated provider. Needs no key and no config."""
    from scenecall.cli.demo.tour import run_tour

    asyncio.run(run_tour(keep))
