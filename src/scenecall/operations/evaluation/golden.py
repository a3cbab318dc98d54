"""A golden set: inputs, and the checks that their answers must pass."""

import logging
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from scenecall.content import outputs, patterns, schemas
from scenecall.content.answers import parse_json
from scenecall.content.work_limits import OverLimit
from scenecall.contract.results import CallResult
from scenecall.errors import ConfigError, InvalidOutput
from scenecall.helpers.text import canonical_json, shorten
from scenecall.helpers.yamltext import Document, Section
from scenecall.operations.evaluation.golden_table import read_cases
from scenecall.operations.jsonlines import read_objects
from scenecall.operations.row_files import WORKBOOK_SUFFIXES, read_row_file
from scenecall.project.scenes import Scene

MAX_CASES = 10_000

_ABSENT = object()

logger = logging.getLogger(__name__)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _pattern(text: str) -> str:
    try:
        patterns.compile_pattern(text)
    except ValueError as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _schema(schema: dict[str, Any]) -> dict[str, Any]:
    schemas.compile_schema(schemas.schema_text(schema))
    return schema


def _function(name: Any) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise ValueError(f"cannot import '{name}' as module:function: {error}") from None


_Text = Annotated[str, Field(min_length=1)]
_Texts = Annotated[list[_Text], BeforeValidator(_as_list)]


class Expectation(Section):
    contains: _Texts = Field(default_factory=list)
    not_contains: _Texts = Field(default_factory=list)
    regex: Annotated[
        list[Annotated[_Text, AfterValidator(_pattern)]], BeforeValidator(_as_list)
    ] = Field(default_factory=list)
    schema_: Annotated[dict[str, Any], AfterValidator(_schema)] | None = Field(None, alias="schema")
    fields: dict[str, JsonValue] = Field(default_factory=dict)
    python: Annotated[Callable[..., Any], BeforeValidator(_function)] | None = None

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not any(vars(self).values()):
            raise ValueError(
                "give a check: contains, not_contains, regex, schema, fields or python"
            )
        return self

    def failures(self, input: dict[str, Any], result: CallResult[Any]) -> Iterator[str]:
        text = result.text
        yield from (f"lacks '{part}'" for part in self.contains if part not in text)
        yield from (f"contains '{part}'" for part in self.not_contains if part in text)
        yield from self._pattern_failures(text)
        if self.schema_ is not None or self.fields:
            yield from self._json_failures(text)
        if self.python is not None:
            yield from _function_failures(self.python, input, result)

    def _pattern_failures(self, text: str) -> Iterator[str]:
        for pattern in self.regex:
            try:
                if not patterns.search(pattern, text):
                    yield f"does not match /{pattern}/"
            except OverLimit as error:
                yield str(error)

    def _json_failures(self, text: str) -> Iterator[str]:
        try:
            output = outputs.find_output(text, schemas.schema_text(self.schema_ or {}))
        except InvalidOutput as problem:
            yield f"is not the JSON expected: {problem}"
            return
        value = text[output.start : output.end]
        value = value if output.is_bare else parse_json(value)
        for path, expected in self.fields.items():
            found = _field(value, path)
            if found is _ABSENT:
                yield f"has no field {path}"
            elif found != expected or isinstance(found, bool) != isinstance(expected, bool):
                shown = shorten(canonical_json(found), 100)
                yield f"has {path} = {shown}, not {canonical_json(expected)}"


def _field(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            return _ABSENT
    return value


def _function_failures(
    check: Callable[..., Any], input: dict[str, Any], result: CallResult[Any]
) -> Iterator[str]:
    """Run a custom check, and yield a failure unless it returns True.

    Only True passes, so that a function that forgets to return cannot pass everything.
    """
    name = getattr(check, "__name__", "the function")
    try:
        verdict = check(input, result)
    except Exception as error:
        yield f"made {name} raise {type(error).__name__}: {error}"
        return
    if verdict is not True:
        yield f"fails {name}: {verdict if isinstance(verdict, str) else f'it returned {verdict!r}'}"


class _Line(Section):
    name: str | None = None
    id: JsonValue = None
    input: dict[str, JsonValue] = Field(default_factory=dict)
    messages: list[dict[str, JsonValue]] = Field(default_factory=list)
    expect: Expectation


@dataclass(frozen=True)
class Case:
    name: str
    input: dict[str, Any]
    messages: list[dict[str, Any]]
    expect: Expectation
    id: Any = None


def find_golden(directory: Path, scene: str) -> Path:
    """Return the path of a scene's golden set, which may not exist."""
    suffixes = (".jsonl", ".csv", ".tsv", *WORKBOOK_SUFFIXES)
    files = {(path.stem, path.suffix.lower()): path for path in directory.glob("*")}
    found = [files[scene, suffix] for suffix in suffixes if (scene, suffix) in files]
    for other in found[1:]:
        if other.suffix.lower() not in WORKBOOK_SUFFIXES:
            logger.warning("%s is not read, because there is a %s.", other, found[0].name)
    return found[0] if found else directory / f"{scene}.jsonl"


def recorded_cases_path(directory: Path, scene: str) -> Path:
    """Return where recorded calls go when the golden set itself is a table."""
    return directory / "recorded" / f"{scene}.jsonl"


def read_all_cases(directory: Path, scene: str, versions: Sequence[Scene]) -> list[Case]:
    path, recorded = find_golden(directory, scene), recorded_cases_path(directory, scene)
    paths = [each for each in (path, recorded) if each.exists()] or [path]
    cases = [case for each in paths for case in read_golden(each, versions)]
    if len(cases) > MAX_CASES:
        raise ConfigError(f"{path} and {recorded} have more than {MAX_CASES:,} cases together")
    return cases


def check_case(line: dict[str, Any], place: str) -> None:
    """Raise ConfigError unless a golden set could have this line."""
    Document(line, place).validate(_Line)


def read_golden(path: Path, versions: Sequence[Scene] = ()) -> list[Case]:
    """Return the cases. The scene's versions say which columns or keys are inputs."""
    if not path.exists():
        example = '{"input": {"text": "…"}, "expect": {"contains": "…"}}'
        raise ConfigError(
            f"There is no {path}. Write it, with lines like {example}, "
            f"or write {path.stem}.csv with a column for each input and check."
        )
    cases = []
    text, is_table = read_row_file(path)
    inputs = {name for scene in versions for name in scene.prompt.inputs}
    for number, value in read_cases(path, text, versions) if is_table else read_objects(path, text):
        line = Document(_wrapped(value, inputs), f"{path}:{number}").validate(_Line)
        name = line.name or (f"line {number}" if line.id is None else str(line.id))
        cases.append(Case(name, line.input, line.messages, line.expect, line.id))
        if len(cases) > MAX_CASES:
            raise ConfigError(f"{path}: it has more than {MAX_CASES:,} cases")
    if not cases:
        raise ConfigError(f"{path}: it has no cases")
    return cases


def _wrapped(line: dict[str, Any], inputs: set[str]) -> dict[str, Any]:
    """Move the inputs of a flat line under `input`. An input called id also labels the case."""
    flat = {key: value for key, value in line.items() if key in inputs and key != "expect"}
    if isinstance(line.get("input"), dict) or flat.keys() <= {"name", "messages"}:
        return line
    return {k: v for k, v in line.items() if k == "id" or k not in flat} | {"input": flat}
