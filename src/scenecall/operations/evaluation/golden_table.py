"""A golden set as a table: a column for each input, and one for each check."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scenecall.content.answers import parse_json
from scenecall.errors import ConfigError
from scenecall.operations.cells import Shape, lines_of, read_cell, read_json
from scenecall.operations.input_columns import InputColumns, read_at
from scenecall.operations.tables import Cell, Columns, KeyPath, read_table, same_name
from scenecall.project.scenes import Scene

_CHECKS = ("contains", "not_contains", "regex", "schema", "python")
_LABELS = ("name", "id", "messages")
_EXPECT = ("expect", "expected")
_WHOLE: KeyPath = ("expect", "")
"""The column `expect` itself."""


def read_cases(
    path: Path, text: str, versions: Sequence[Scene]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each row's line number, and the row as the JSON object that it stands for."""
    inputs = InputColumns(*(scene.prompt for scene in versions))
    output = Shape(json.loads(versions[0].output_schema or "{}") if versions else None)

    def path_of(heading: str) -> KeyPath | None:
        label = same_name(heading, _LABELS)
        return inputs.path_of(heading) or ((label,) if label else _check_path(heading, output))

    names = [*inputs.names, *_CHECKS, *output.fields]
    columns = Columns(path_of, names, inputs.required, also=["name", "id"])
    for number, row in read_table(path, text, columns):
        place = f"{path}:{number}"
        given = {key: cell for key, cell in row.items() if cell.text.strip()}
        case = {"input": inputs.values(place, row), "expect": _checks(place, given, output)}
        labels = {
            "id": given.get(("id",)) or given.get(("input", "id")),
            "name": given.get(("name",)),
        }
        line: dict[str, Any] = {key: cell.text.strip() for key, cell in labels.items() if cell}
        if cell := given.get(("messages",)):
            line["messages"] = read_at(place, cell, _json)
        yield number, line | case


def _check_path(heading: str, output: Shape) -> KeyPath | None:
    first, _, rest = heading.partition(".")
    if same_name(heading, _EXPECT):
        return _WHOLE
    if check := same_name(heading, _CHECKS):
        return ("expect", check)
    if same_name(first, _EXPECT):
        return _check_path(rest, output)
    if same_name(first, ["fields"]) and rest.strip():
        return ("expect", "fields", *output.path_of(rest))
    if same_name(first, output.fields):
        return ("expect", "fields", *output.path_of(heading))
    return None


def _checks(place: str, row: dict[KeyPath, Cell], output: Shape) -> dict[str, Any]:
    checks: dict[str, Any] = {}
    for (part, *path), cell in row.items():
        match part, path:
            case "expect", ["fields", *field]:
                value = read_at(place, cell, _expected_value, output.at(*field))
                checks.setdefault("fields", {})[".".join(field)] = value
            case "expect", ["schema"]:
                checks["schema"] = read_at(place, cell, _json)
            case "expect", ["python"]:
                checks["python"] = cell.text.strip()
            case "expect", [name] if name:
                checks[name] = _texts(cell)
    if cell_of_all := row.get(_WHOLE):
        is_json = cell_of_all.text.lstrip().startswith("{")
        more = read_at(place, cell_of_all, _json) if is_json else {"contains": _texts(cell_of_all)}
        if both := checks.keys() & more.keys():
            raise ConfigError(f"{place}: two columns give '{min(both)}'. Keep one.")
        checks |= more
    if not checks:
        raise ConfigError(
            f"{place}: the row has no check. Fill a column such as contains, not_contains, regex "
            "or fields.NAME."
        )
    return checks


def _json(cell: Cell) -> Any:
    return read_json(cell.text)


def _texts(cell: Cell) -> list[str]:
    """Return one text for each line of the cell, or those of a JSON list."""
    with contextlib.suppress(ValueError):
        listed = parse_json(cell.text)
        if isinstance(listed, list) and listed and all(isinstance(text, str) for text in listed):
            return listed
    return lines_of(cell.text)


def _expected_value(cell: Cell, shape: Shape) -> Any:
    text = cell.text.strip()
    if text == "null" and text not in shape.choices:
        return None
    if shape.types:
        return read_cell(Cell(text, cell.heading, cell.comma_may_be_decimal), shape)
    with contextlib.suppress(ValueError):  # With no schema, what reads as JSON is JSON.
        return parse_json(text.lower() if text in ("TRUE", "FALSE") else text)
    return text
