"""The README and docs/, as tests read them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return next(path for path in PAGES if path.stem == name).read_text("utf-8")


def blocks(name, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    return [code for kind, code in found if kind == language]


def rows(name, heading):
    """The cells of each row of the tables under a heading."""
    section = page(name).partition(f"# {heading}\n")[2].partition("\n#")[0]
    lines = re.findall(r"^\| (.*) \|$(?!\n\| ---)", section, re.MULTILINE)
    return [line.split(" | ") for line in lines if not line.startswith("---")]


def names(text):
    return re.findall(r"`([^`]+)`", text)


def first_column(name, heading):
    return {word for row in rows(name, heading) for word in names(row[0])}
