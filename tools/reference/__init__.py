"""Generates docs/reference/ from the code. `make reference` runs it."""

from pathlib import Path

from tools.reference import commands, python_api, settings

FOLDER = Path(__file__).parents[2] / "docs" / "reference"

PAGES = {
    "commands.md": commands.page,
    "settings.md": settings.page,
    "python.md": python_api.page,
}
