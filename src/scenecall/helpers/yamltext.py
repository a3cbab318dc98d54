"""YAML 1.2 read into a pydantic model, with errors that name the file, the line and the key."""

import difflib
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes, yaml_lookalikes
from scenecall.helpers.yaml_lookalikes import Suspect

MAX_NODES = 200_000

_MAX_HINTS = 3
_ADVICE_BY_FIRST_CHARACTER = {
    "\t": ". Indent with spaces, not tabs.",
    "`": ". Remove the code fence's ``` lines.",
}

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
            raise ConfigError(cls(None, source, None, first_line)._explain(error, text)) from None
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + first_line
            problem = f"Delete the control character U+{error.character:04X}."
            raise ConfigError(f"{source}:{line}: not valid YAML. {problem}") from None
        except RecursionError:
            raise ConfigError(f"{source}: it is nested too deeply") from None
        except (YAMLError, ValueError) as error:
            raise ConfigError(f"{source}: not valid YAML: {error}") from None

    def _explain(self, error: MarkedYAMLError, text: str) -> str:
        """Return a syntax error's message. Its cause is often a lookalike on an earlier line."""
        lines = text.split("\n")[: error.problem_mark.line + 1]
        advice = _ADVICE_BY_FIRST_CHARACTER.get(lines[-1].lstrip(" ")[:1], "")
        place = f"{self.source}:{error.problem_mark.line + self._first_line}"
        nearest = list(yaml_lookalikes.in_lines(lines))[-_MAX_HINTS:]
        problem = f"{place}: not valid YAML: {error.problem}{advice}"
        return "\n".join([problem, *map(self._hint, nearest)])

    def lookalikes(self, own_keys: Collection[str] = ()) -> tuple[list[str], list[str]]:
        """Return messages for lookalikes that YAML took as text: the sure ones, and the doubtful.

        What is under the top-level `own_keys` is not examined.
        """
        found = list(yaml_lookalikes.in_tree(self._root, own_keys))
        sure = [self._hint(suspect) for suspect in found if suspect.is_sure]
        return sure, [self._hint(suspect) for suspect in found if not suspect.is_sure]

    def _hint(self, suspect: Suspect) -> str:
        advice = lookalikes.describe(suspect.characters)
        if "：" in suspect.characters:
            advice += " YAML needs a space after it."
        if suspect.path:
            advice += " If it is meant as text, put the text in ASCII quotes."
        return f"{self.source}:{suspect.line + self._first_line}: {advice}"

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
        """Return the problem, prefixed with the file, the line and the key.

        A lookalike character there is named on a further line.
        """
        reached, key, value = self._find(path)
        line = "" if key is None else f":{key.start_mark.line + self._first_line}"
        message = ": ".join(filter(None, [self.source + line, ".".join(map(str, path)), problem]))
        below = [s for s in self._suspects if reached and s.path[: len(reached)] == reached]
        suspects = below or _in_wrong_entry(key, value)
        if not suspects and key is not None and value is not None and value.value == "":
            # An indent of wide spaces leaves a key empty, and moves its children to the top.
            suspects = [s for s in self._suspects if s.line > key.start_mark.line][:1]
        return "\n".join([message, *map(self._hint, suspects[:_MAX_HINTS])])

    @functools.cached_property
    def _suspects(self) -> list[Suspect]:
        return [suspect for suspect in yaml_lookalikes.in_tree(self._root) if suspect.is_sure]

    def _find(self, path: KeyPath) -> tuple[tuple[str, ...], Node | None, Node | None]:
        """Return as much of the path as the text has, with the key and the value at its end."""
        reached: tuple[str, ...] = ()
        key, node = None, self._root
        for part in map(str, path):
            found = next(((k, v) for name, k, v in _entries(node) if name == part), None)
            if found is None:
                break
            reached, (key, node) = (*reached, part), found
        return reached, key, node


def _in_wrong_entry(key: Node | None, value: Node | None) -> list[Suspect]:
    """Return any lookalike in an entry that is known to be wrong, apart from its description."""
    suspects = []
    for node in dict.fromkeys([key, value]):
        if isinstance(node, ScalarNode):
            text = node.value.partition(",")[0] + (node.value[-1:] if node is key else "")
            if characters := lookalikes.found_in(text):
                suspects.append(Suspect((), node.start_mark.line, characters, is_sure=True))
    return suspects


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
