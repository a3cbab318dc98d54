"""A table's cells are text. Read one as the value that its JSON Schema asks for, never guessing."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from scenecall.content.answers import parse_json
from scenecall.operations.tables import Cell, same_name

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "1", "是"), True),
    **dict.fromkeys(("false", "no", "n", "0", "否"), False),
}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_ANY_TYPE = ("string", "boolean", "integer", "number", "array", "object")
_ROUNDED_FROM = 1e11
"""Excel saves a number of twelve digits or more as 1.23457E+11."""
_INTEGER = re.compile(r"[-+]?\d{1,100}(\.0*)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]0?0:00(?::00)?)?")


class Shape:
    """What a JSON Schema says of one value's type. The schema itself validates the value later."""

    def __init__(self, root: Any, schemas: Sequence[Any] | None = None) -> None:
        self._root = root
        self._forms = [f for s in ([root] if schemas is None else schemas) for f in self._unfold(s)]

    def _unfold(self, schema: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
        if not isinstance(schema, dict) or depth > 8:
            return
        yield schema
        inner = [s for key in ("anyOf", "oneOf", "allOf") for s in schema.get(key, ())]
        if str(schema.get("$ref")).startswith("#/"):
            target = self._root
            for part in schema["$ref"].split("/")[1:]:
                target = target.get(part) if isinstance(target, dict) else None
            inner.append(target)
        for each in inner:
            yield from self._unfold(each, depth + 1)

    @property
    def fields(self) -> list[str]:
        return [name for form in self._forms for name in form.get("properties", {})]

    @property
    def choices(self) -> list[Any]:
        constants = [form["const"] for form in self._forms if "const" in form]
        return [*constants, *(value for form in self._forms for value in form.get("enum", ()))]

    @property
    def types(self) -> set[str]:
        """The types that the value may have, apart from null. Empty if the schema does not say."""
        found = {_TYPE_NAMES.get(type(choice), "null") for choice in self.choices}
        for declared in (form.get("type", []) for form in self._forms):
            found.update(declared if isinstance(declared, list) else [declared])
        return found.intersection(_ANY_TYPE)

    @property
    def is_date(self) -> bool:
        return any(form.get("format") == "date" for form in self._forms)

    def at(self, *path: str) -> "Shape":
        """Return the shape of a field, or of a list's item, inside this value."""
        if not path:
            return self
        inner = [
            form.get("properties", {}).get(path[0])
            or form.get(
                "items" if path[0].isdecimal() and "items" in form else "additionalProperties"
            )
            for form in self._forms
        ]
        return Shape(self._root, inner).at(*path[1:])

    def path_of(self, heading: str) -> tuple[str, ...]:
        """Return the path that a heading like `Customer.Name` means, as the schema spells it."""
        path: tuple[str, ...] = ()
        for part in heading.split("."):
            path += (same_name(part, self.at(*path).fields) or part.strip(),)
        return path


def read_cell(cell: Cell, shape: Shape) -> Any:
    """Return the cell's value. Raise ValueError with the fix if it cannot be read for sure."""
    types, text = shape.types, cell.text.strip()
    if words := [choice for choice in shape.choices if isinstance(choice, str)]:
        alike = [word for word in words if word.casefold() == text.casefold()]
        if text in words or len(alike) == 1:
            return text if text in words else alike[0]
        types = types - {"string"} or types
    if "string" in types or not types:
        return _date(text) if shape.is_date else cell.text
    if "boolean" in types and text.casefold() in _BOOLEANS:
        is_number = text.isdecimal() and types & {"integer", "number"}
        return int(text) if is_number else _BOOLEANS[text.casefold()]
    if text.startswith(("[", "{")) and types & {"array", "object"}:
        return read_json(text)
    if types & {"integer", "number"}:
        return _number(text, "number" not in types, cell.comma_may_be_decimal)
    if "array" in types:
        return _list(cell, shape.at("0"))
    raise ValueError("write true or false" if "boolean" in types else 'write JSON, as in {"a": 1}')


def read_json(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _list(cell: Cell, item: Shape) -> list[Any]:
    items = lines_of(cell.text)
    if len(items) == 1 and re.search("[,;|，；、]", items[0]):
        raise ValueError(
            'it may be one item or several. Put one on each line of the cell, or write ["a", "b"]'
        )
    return [read_cell(Cell(text, cell.heading, cell.comma_may_be_decimal), item) for text in items]


def _date(text: str) -> str:
    """Return an ISO date. A spreadsheet saves one that was typed so in its own style."""
    if match := _YEAR_FIRST.fullmatch(text):
        with contextlib.suppress(ValueError):
            return date(*map(int, match.groups())).isoformat()
    raise ValueError("write a date with the year first, as in 2026-01-31")


def read_decimal(cell: Cell, whole: bool = False) -> Decimal:
    """Return a number with every digit that was written, or raise ValueError with the fix."""
    return Decimal(_plain_number(cell.text.strip(), whole, cell.comma_may_be_decimal))


def _number(written: str, whole: bool, comma_may_be_decimal: bool) -> int | float:
    text = _plain_number(written, whole, comma_may_be_decimal)
    if _INTEGER.fullmatch(text):
        return int(text.partition(".")[0])
    return int(float(text)) if whole else float(text)


def _plain_number(written: str, whole: bool, comma_may_be_decimal: bool) -> str:
    text = unicodedata.normalize("NFKC", written).replace("\u2212", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}[,.]\d{3}", text) and ("," in text or comma_may_be_decimal):
        if not whole or (comma_may_be_decimal and text.endswith("000")):
            as_decimal = f"{text.replace(',', '.')}0"
            raise ValueError(f"it is ambiguous. Write {re.sub('[,.]', '', text)} or {as_decimal}")
        text = re.sub("[,.]", "", text)
    elif grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*((?!\1)[,.]\d+)?", text):
        is_plain_decimal = grouped[1] == "." and not (grouped[2] or grouped[3])
        text = text if is_plain_decimal else text.replace(grouped[1], "").replace(",", ".")
    elif comma_may_be_decimal:
        text = text.replace(",", ".")
    if _INTEGER.fullmatch(text):
        return text
    is_number = re.fullmatch(r"[-+]?(\d{1,100}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?", text)
    if not is_number or (whole and not float(text).is_integer()):
        raise ValueError(f"write a plain number, such as {'1200' if whole else '1200.5'}")
    if whole and abs(float(text)) >= _ROUNDED_FROM:
        raise ValueError("the spreadsheet has rounded it. Format the column as text, and retype it")
    return text
