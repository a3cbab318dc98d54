"""The columns of a table that hold a prompt's inputs."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from scenecall.errors import ConfigError
from scenecall.helpers.text import shorten
from scenecall.operations.cells import Shape, read_cell
from scenecall.operations.tables import Cell, KeyPath, same_name
from scenecall.prompts import Prompt
from scenecall.prompts.dotprompt.template import DotpromptTemplate

_TOTALS = ("total", "totals", "grand total", "sum", "合计", "总计")

logger = logging.getLogger(__name__)


class InputColumns:
    def __init__(self, *prompts: Prompt) -> None:
        """Take the inputs of all the prompts. The first gives their types."""
        self.names = list(dict.fromkeys(name for prompt in prompts for name in prompt.inputs))
        self.required = [("input", name) for p in prompts[:1] for name in p.required_inputs]
        template = prompts[0].template if prompts else None
        settings = template.frontmatter if isinstance(template, DotpromptTemplate) else None
        self._found_empty: set[KeyPath] = set()
        self._shape = Shape(settings.input_schema if settings else None)

    def path_of(self, heading: str) -> KeyPath | None:
        """Return the path for `text`, `customer.name` or `input.anything`, or else None."""
        first, dot, rest = heading.partition(".")
        if name := same_name(heading, self.names):
            return ("input", name)
        if name := same_name(first, self.names):
            return ("input", name, *self._shape.at(name).path_of(rest)) if rest.strip() else None
        if dot and rest.strip() and same_name(first, ["input"]):
            return self.path_of(rest) or ("input", *self._shape.path_of(rest))
        return None

    def values(self, place: str, row: Mapping[KeyPath, Cell]) -> dict[str, Any]:
        """Return a row's input. An empty cell leaves an optional input to its default."""
        cells = {path: cell for path, cell in row.items() if path[0] == "input"}
        empty = [path for path in self.required if path in cells and not cells[path].text.strip()]
        has_input = any(cell.text.strip() for cell in cells.values())
        if empty and (not has_input or any(same_name(c.text, _TOTALS) for c in row.values())):
            name = empty[0][-1]
            raise ConfigError(f"{place}: the row has no '{name}'. Fill it in, or remove the row.")
        values: dict[str, Any] = {}
        for path, cell in cells.items():
            shape = self._shape.at(*path[1:])
            is_empty_text = path in empty and shape.types <= {"string"}
            if is_empty_text and path not in self._found_empty:
                self._found_empty.add(path)
                logger.warning(
                    "%s: %s is empty. Such cells are sent as empty text.", place, path[1]
                )
            if cell.text.strip() or is_empty_text:
                parent = values
                for key in path[1:-1]:
                    parent = parent.setdefault(key, {})
                parent[path[-1]] = read_at(place, cell, read_cell, shape)
        return values


def read_at(place: str, cell: Cell, read: Callable[..., Any], *arguments: Any) -> Any:
    """Return `read(cell, *arguments)`. Its ValueError gains the line, the column and the value."""
    try:
        return read(cell, *arguments)
    except ValueError as error:
        raise ConfigError(
            f"{place}: {cell.heading} is '{shorten(cell.text, 60)}': {error}."
        ) from None
