"""Find the one value in an answer that passes its output schema."""

import bisect
import json
import math
import re
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from scenecall.content.answers import Span, find_json, parse_json
from scenecall.content.markup import reasoning_spans
from scenecall.content.schema_types import possible_types
from scenecall.content.schemas import compile_schema, model_problems, raised_problem
from scenecall.content.work_limits import OverLimit, checkpoint, seconds_for, time_limit
from scenecall.errors import InvalidOutput
from scenecall.helpers.text import shorten, storable

MAX_PROBLEM_CHARACTERS = 1000

_FENCED_WHOLE = re.compile(
    r"```(?:(?:json|text|plaintext)?[ \t]*\r?\n)?((?:(?!```).)*+)```", re.DOTALL
)


class Output(NamedTuple):
    """Where in the answer the output is."""

    start: int
    end: int
    is_bare: bool = False
    """It is a string without its quotes, and not JSON."""


def find_output(answer: str, schema: str, model: type[BaseModel] | None = None) -> Output:
    """Return where the answer's one valid value is, or raise InvalidOutput."""
    try:
        with time_limit(seconds_for(len(answer))):  # For all of its candidates together.
            return _only_valid_output(answer, schema, model)
    except OverLimit as error:
        raise InvalidOutput(f"checking it against the schema {error}") from None


def _only_valid_output(answer: str, schema: str, model: type[BaseModel] | None) -> Output:
    judged: dict[str, list[str]] = {}
    (whole,), *parts = find_json(answer)
    reasoning = reasoning_spans(answer)
    for spans in [[whole], *(_outside(reasoning, group) for group in parts)]:
        candidates = {answer[start:end]: (start, end) for start, end in spans}
        judged |= {text: _problems(text, schema, model) for text in candidates.keys() - judged}
        valid = [span for text, span in candidates.items() if not judged[text]]
        if len(valid) == 1:
            return Output(*valid[0])
        if valid:
            raise InvalidOutput("it holds more than one JSON value")
    if reasoning or (bare := _bare_string(answer, whole, schema)) is None:
        # Of the parts that look like JSON, the longest is the one that the model meant.
        meant = max(judged, key=lambda text: (text.startswith(("{", "[")), len(text), text))
        problems = judged[meant]
    elif not (problems := _problems(json.dumps(answer[slice(*bare)]), schema, model)):
        return Output(*bare, is_bare=True)
    raise InvalidOutput(shorten(storable("; ".join(problems)), MAX_PROBLEM_CHARACTERS))


def _outside(reasoning: list[Span], spans: list[Span]) -> list[Span]:
    def is_draft(span: Span) -> bool:
        after = bisect.bisect_right(reasoning, span[0], key=lambda block: block[0])
        return after > 0 and span[1] <= reasoning[after - 1][1]

    return [span for span in spans if not is_draft(span)]


def _bare_string(answer: str, whole: Span, schema: str) -> Span | None:
    """Return the span of an answer that may be a string without its quotes."""
    start, end = whole
    if fenced := _FENCED_WHOLE.fullmatch(answer, start, end):
        start = fenced.start(1) + len(fenced[1]) - len(fenced[1].lstrip())
        end = start + len(fenced[1].strip())
    text = answer[start:end]
    if not text or text.startswith(("{", '["', "[{")) or text == "null" or _is_quoted_or_list(text):
        return None
    types = possible_types(json.loads(schema))
    return (start, end) if "string" in types and not types & {"object", "array"} else None


def _is_quoted_or_list(text: str) -> bool:
    try:
        return isinstance(parse_json(text), str | list)
    except ValueError:
        return text.startswith('"') and text.endswith('"')


def _problems(text: str, schema: str, model: type[BaseModel] | None) -> list[str]:
    checkpoint()
    try:
        value = parse_json(text)
    except ValueError as error:
        return [f"it is not valid JSON ({error})"]
    if model is None:
        return compile_schema(schema)(value)
    try:
        with time_limit(math.inf):  # The user's own code may take its time.
            model.model_validate_json(text)
    except ValidationError as error:
        return model_problems(error)
    except BaseException as error:  # Even sys.exit(), which would stop the worker.
        return [raised_problem(error)]
    return []
