"""`scenecall init` and `scenecall demo`"""

import asyncio
import shlex
from pathlib import Path
from typing import Annotated

import typer

from scenecall.cli.output import say
from scenecall.errors import ConfigError

STARTER = Path(__file__).parent.parent / "starter"


def init(directory: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a starter project. Nothing is overwritten."""
    files = {
        directory / source.relative_to(STARTER): source
        for source in sorted(STARTER.rglob("*"))
        if source.is_file() and "__pycache__" not in source.parts
    }
    if taken := [str(target) for target in files if target.exists()]:
        raise ConfigError(f"Nothing was written, because these exist already: {', '.join(taken)}")
    try:
        for target, source in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
            say(f"Wrote {target}")
    except OSError as error:
        raise ConfigError(f"Cannot write {error.filename}: {error.strerror}") from None
    say("\nTry it with no key:")
    if directory != Path():
        say(f"  cd {shlex.quote(str(directory))}")
    say("""  scenecall call summarize --input '{"text": "Hello"}' --simulate""")
    say("For a real call, set DEEPSEEK_API_KEY and leave out --simulate.")


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Stay up afterwards, to browse the calls.")
    ] = False,
) -> None:
    """A guided tour against a simulated provider. Needs no key and no config."""
    from scenecall.cli.demo.tour import run_tour

    asyncio.run(run_tour(keep))
