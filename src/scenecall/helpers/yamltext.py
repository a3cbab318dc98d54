"""YAML 1.2 read into a pydantic model, with errors that name the file, the line and the key."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from scenecall.errors import ConfigError

MAX_NODES = 200_000

KeyPath = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A YAML mapping that a person wrote. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"Did you mean '{close[0]}'?" if close else f"Known: {', '.join(known)}."
                raise PydanticCustomError(
                    "unknown_key", "unknown key. {hint}", {"hint": hint, "key": str(key)}
                )
        return {} if data is None else data


class _Constructor(SafeConstructor):
    """Keeps dates as text, as YAML 1.2 and JSON do."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class Document:
    """Parsed YAML that remembers the line of each key."""

    def __init__(self, data: Any, source: str, root: Node | None = None, first_line: int = 1):
        self.data = data
        self.source = source
        self._root = root
        self._first_line = first_line

    @classmethod
    def parse(cls, text: str, source: str, first_line: int = 1) -> Self:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        try:
            root = yaml.compose(text)
            if any(count > MAX_NODES for count, _ in enumerate(_walk(root))):
                raise ConfigError(f"{source}: it expands to more than {MAX_NODES:,} values")
            return cls(yaml.load(text), source, root, first_line)
        except MarkedYAMLError as error:
            line = error.problem_mark.line + first_line
            raise ConfigError(f"{source}:{line}: not valid YAML: {error.problem}") from None
        except RecursionError:
            raise ConfigError(f"{source}: it is nested too deeply") from None
        except (YAMLError, ValueError) as error:
            raise ConfigError(f"{source}: not valid YAML: {error}") from None

    def with_data(self, data: Any) -> "Document":
        return Document(data, self.source, self._root, self._first_line)

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            # Inputs stay out of the message: one of them may be a key, pasted by mistake.
            problems = []
            for problem in error.errors(include_input=False):
                path = list(problem["loc"])
                if problem["type"] == "unknown_key":
                    path.append(problem["ctx"]["key"])
                problems.append(self.locate(path, problem["msg"].removeprefix("Value error, ")))
            raise ConfigError("\n".join(problems)) from None

    def locate(self, path: KeyPath, problem: str) -> str:
        """Return the problem, prefixed with the file, the line and the key."""
        line = self._line(path)
        place = self.source if line is None else f"{self.source}:{line}"
        return ": ".join(filter(None, [place, ".".join(map(str, path)), problem]))

    def _line(self, path: KeyPath) -> int | None:
        node, line = self._root, None
        for part in path:
            found = next(((k, v) for name, k, v in _entries(node) if name == str(part)), None)
            if found is None:
                break
            line, node = found[0].start_mark.line + self._first_line, found[1]
        return line


def _entries(node: Node | None) -> list[tuple[str, Node, Node]]:
    if isinstance(node, MappingNode):
        return [(str(key.value), key, value) for key, value in node.value]
    if isinstance(node, SequenceNode):
        return [(str(index), item, item) for index, item in enumerate(node.value)]
    return []


def _walk(node: Node | None) -> Iterator[Node | None]:
    """Yield every node. An anchored node comes once for each alias, as it does in the data."""
    yield node
    for _, _, child in _entries(node):
        yield from _walk(child)
