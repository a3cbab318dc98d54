"""The pieces that all three pages are made of."""

import re
from collections.abc import Iterable, Sequence


class MissingDescription(Exception):
    """Something that users can see has no docstring or help text."""


def description(text: str | None, subject: str) -> str:
    """Return a docstring as Markdown. Each mention of a page, as docs/x.md, becomes a link."""
    if not text or not text.strip():
        raise MissingDescription(f"{subject} has no description. Give it a docstring or help text.")
    return re.sub(r"\bdocs/([\w-]+\.md(?:#[\w-]+)?)", r"[\1](../\1)", text.strip())


def generated_from(source: str) -> str:
    return f"`make reference` generates this page from {source}. To change it, edit the code."


def code(text: object) -> str:
    return f"`{text}`"


def python_block(text: str) -> str:
    return f"```python\n{text}\n```"


def link(text: str, heading: str) -> str:
    """Return a link to a heading on the same page."""
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{text}](#{anchor})"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table without its empty columns. With no rows, return nothing."""
    body = list(rows)
    if not body:
        return ""
    used = [index for index in range(len(headings)) if any(row[index] for row in body)]
    lines = [headings, ["---"] * len(headings), *body]
    return "\n".join(f"| {' | '.join(_cell(line[index]) for index in used)} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"
