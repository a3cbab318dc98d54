"""The YAML at the top of a .prompt file."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, JsonValue

from scenecall.content import schemas
from scenecall.content.impossible_schemas import contradictions
from scenecall.content.sampling import DOTPROMPT_NAMES, Sampling
from scenecall.content.work_limits import OverLimit, seconds_for, time_limit
from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes
from scenecall.helpers.yamltext import Document, KeyPath, Section
from scenecall.prompts import prefix
from scenecall.prompts.dotprompt.picoschema import Lookup, PicoschemaError, Schema, to_json_schema
from scenecall.prompts.model import Review

# Blank lines and comments, such as a licence, may come first.
_OPENING = re.compile(r"(?:[ \t]*+(?:#[^\n]*+)?\n)*+[ \t]*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)

_SAMPLING_KEYS = {*Sampling.model_fields, *DOTPROMPT_NAMES}
_OTHER_VENDORS_KEYS = {"topK", "top_k", "version"}


class _Input(Section):
    schema_: Any = Field(None, alias="schema")
    default: dict[str, JsonValue] = Field(default_factory=dict)


class _Output(Section):
    schema_: Any = Field(None, alias="schema")
    format: Literal["json", "text"] | None = None


class _Fields(Section):
    name: Any = None
    variant: Any = None
    version: Any = None
    description: Any = None
    metadata: Any = None
    tools: Any = None
    model: str | None = None
    config: dict[str, JsonValue] | None = None
    input: _Input = _Input()
    output: _Output = _Output()
    system_variables: list[str] = Field(default_factory=list, alias="scenecall.system_variables")
    system_constants: prefix.Constants = Field(default_factory=list, alias=prefix.CONSTANTS_KEY)


_KEYS = {field.alias or name for name, field in _Fields.model_fields.items()}


@dataclass(frozen=True)
class Frontmatter:
    raw: dict[str, Any]
    model: str | None
    config: dict[str, Any]
    """The settings that are sent. `review` names the rest."""
    defaults: dict[str, Any]
    input_schema: Schema | None
    output_schema: Schema | None
    input_model: str | None
    output_model: str | None
    system_variables: list[str]
    system_constants: list[str]
    review: Review
    impossible_output: str | None

    @property
    def extensions(self) -> dict[str, dict[str, Any]]:
        """Return the keys with a dot, by namespace. Dotprompt keeps a tool's settings there."""
        found: dict[str, dict[str, Any]] = {}
        for key, value in self.raw.items():
            namespace, _, name = str(key).rpartition(".")
            if namespace:
                found.setdefault(namespace, {})[name] = value
        return found


def split(text: str, file: str) -> tuple[Document, str, int]:
    """Return the frontmatter, the template, and the line on which the template begins."""
    if not (opening := _OPENING.match(text)):
        return Document({}, file), text, 1
    first_line = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        problem = f"{file}:{first_line - 1}: this --- has no closing --- line"
        raise ConfigError("\n".join([problem, *mistyped_fences(text, file)]))
    document = Document.parse(text[opening.end() : closing.start()], file, first_line)
    body = text[closing.end() :].lstrip()
    return document, body.rstrip(), text.count("\n", 0, len(text) - len(body)) + 1


def mistyped_fences(text: str, file: str) -> list[str]:
    """Return a message for each of the frontmatter's --- lines that holds a lookalike."""
    fences: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        meant = lookalikes.as_meant(line).strip()
        # A word processor makes one or two long dashes of the three.
        if meant == "---" or (meant in ("-", "--") and "-" not in line):
            fences.append((number, line))
        if len(fences) == 2 or not (fences or meant[:1] in ("", "#")):
            break
    return [
        f"{file}:{number}: this is not the frontmatter's --- line. {lookalikes.describe(line)}"
        for number, line in fences
        if len(fences) == 2 and not line.isascii()
    ]


def read(document: Document, named: Lookup) -> Frontmatter:
    raw = {} if document.data is None else document.data
    if not isinstance(raw, dict):
        raise ConfigError(document.locate([], "the frontmatter should be keys such as `model:`"))
    # Dotprompt allows keys of one's own. One that looks like ours is a typo, and is refused.
    meant = {*_KEYS, *_SAMPLING_KEYS, "schema", "format", "default"}
    foreign = [k for k in raw if not _resembles(k, meant) and not str(k).startswith("scenecall")]
    fields = document.with_data({k: v for k, v in raw.items() if k not in foreign}).validate(
        _Fields
    )

    config = fields.config or {}
    unsent = [key for key in config if key not in _SAMPLING_KEYS]
    for key in unsent:
        if key in ("max_tokens", "maxTokens"):
            raise ConfigError(document.locate(["config", key], "write this as maxOutputTokens"))
        if key not in _OTHER_VENDORS_KEYS and (close := _resembles(key, _SAMPLING_KEYS)):
            problem = f"unknown key. Did you mean '{close}'?"
            raise ConfigError(document.locate(["config", key], problem))
    notes = [document.locate(["config", key], "this is not sent to any model") for key in unsent]
    if fields.tools:
        notes.append(document.locate(["tools"], "tools come from the call, not from the prompt"))

    output = _schema(document, ["output", "schema"], fields.output.schema_, named)
    if output is not None and fields.output.format == "text":
        raise ConfigError(document.locate(["output", "format"], "a schema needs the format json"))
    input_schema = _schema(document, ["input", "schema"], fields.input.schema_, named)
    own_keys = [*map(str, foreign), "name", "variant", "version", "tools"]
    mistakes, doubts = document.lookalikes(own_keys)
    review, impossible_output = Review(mistakes, [*notes, *doubts]), None
    for side, schema in (("input", input_schema), ("output", output)):
        for found in contradictions(schema):
            review.mistakes.append(document.locate([side, "schema", *found.path], found.problem))
            if side == "output" and found.is_fatal:
                impossible_output = review.mistakes[-1]
    for problem in _default_problems(input_schema or {}, fields.input.default):
        review.mistakes.append(document.locate(["input", "default"], problem))
    return Frontmatter(
        raw=raw,
        model=fields.model,
        config={key: value for key, value in config.items() if key not in unsent},
        defaults=fields.input.default,
        input_schema=input_schema,
        output_schema={} if output is None and fields.output.format == "json" else output,
        input_model=_model_name(fields.input.schema_),
        output_model=_model_name(fields.output.schema_),
        system_variables=fields.system_variables,
        system_constants=fields.system_constants,
        review=review,
        impossible_output=impossible_output,
    )


def _default_problems(schema: Schema, defaults: dict[str, Any]) -> list[str]:
    """Return how the defaults fail their own fields. A call that relied on one would fail."""
    if not defaults or "properties" not in schema:
        return []
    kept = ("$schema", "$defs", "definitions", "properties")
    try:
        text = schemas.schema_text({key: schema[key] for key in kept if key in schema})
        with time_limit(seconds_for(len(repr(defaults)))):
            return schemas.compile_schema(text)(defaults)
    except (ValueError, OverLimit):  # Such as a $ref to a part that was left out.
        return []


def _resembles(key: Any, known: Collection[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(str(key).lower(), by_lower, n=1, cutoff=0.75)
    return by_lower[close[0]] if close else None


def _schema(document: Document, path: KeyPath, source: Any, named: Lookup) -> Schema | None:
    if source is None:
        return None
    try:
        schema = to_json_schema(source, named)
        schemas.compile_schema(schemas.schema_text(schema))
    except PicoschemaError as error:
        raise ConfigError(document.locate([*path, *error.path], str(error))) from None
    except (ValueError, TypeError) as error:
        raise ConfigError(document.locate(path, f"not a valid schema: {error}")) from None
    return schema


def _model_name(source: Any) -> str | None:
    """Return the name of the registered model that is the whole schema, or None.

    That model's validators then run too.
    """
    name = source.partition(",")[0].strip() if isinstance(source, str) else ""
    return name if schemas.registered_model(name) else None
