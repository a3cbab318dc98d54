"""A batch's file, as the lines that it holds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from scenecall.helpers.yamltext import Document, Section
from scenecall.operations.input_columns import InputColumns
from scenecall.operations.jsonlines import read_objects
from scenecall.operations.row_files import read_row_file
from scenecall.operations.tables import Columns, KeyPath, read_table, same_name
from scenecall.prompts import Prompt


class Envelope(Section):
    input: dict[str, JsonValue]
    id: JsonValue = None
    user: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)


def read_batch(path: Path, prompt: Prompt) -> Iterator[tuple[int, Envelope]]:
    """Yield each line's number and content."""
    text, is_table = read_row_file(path)
    for number, value in _rows(path, text, prompt) if is_table else read_objects(path, text):
        is_flat = not isinstance(value.get("input"), dict)
        wrapped = {"input": value, "id": value.get("id")} if is_flat else value
        yield number, Document(wrapped, f"{path}:{number}").validate(Envelope)


def _rows(path: Path, text: str, prompt: Prompt) -> Iterator[tuple[int, dict[str, Any]]]:
    inputs = InputColumns(prompt)

    def path_of(heading: str) -> KeyPath | None:
        first, _, tag = heading.partition(".")
        if found := inputs.path_of(heading):
            return found
        if tag.strip() and same_name(first, ["tags"]):
            return ("tags", tag.strip())
        return (name,) if (name := same_name(heading, ["id", "user"])) else None

    columns = Columns(path_of, inputs.names, inputs.required, also=["id", "user"])
    for number, row in read_table(path, text, columns):
        given = {key: cell.text.strip() for key, cell in row.items() if cell.text.strip()}
        line = {
            "input": inputs.values(f"{path}:{number}", row),
            "id": given.get(("id",)) or given.get(("input", "id")),
            "user": given.get(("user",)),
            "tags": {key[1]: value for key, value in given.items() if key[0] == "tags"},
        }
        yield number, line
