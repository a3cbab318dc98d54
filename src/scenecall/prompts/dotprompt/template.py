"""Run a compiled .prompt file: check the input, render it, and check the prefix."""

import difflib
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from scenecall.content import schemas
from scenecall.content.messages import Message, Part, content_of, image_part, text_part
from scenecall.content.work_limits import OverLimit, seconds_for, time_limit
from scenecall.errors import InvalidInput
from scenecall.helpers.text import shorten, storable
from scenecall.prompts import prefix
from scenecall.prompts.dotprompt.analysis import Analysis
from scenecall.prompts.dotprompt.field_paths import FieldPath, without_fields
from scenecall.prompts.dotprompt.frontmatter import Frontmatter
from scenecall.prompts.dotprompt.helpers import EngineHelper, Helper
from scenecall.prompts.dotprompt.render import Media, SectionMark, Turn, Turns, render_turns
from scenecall.prompts.dotprompt.syntax import Program
from scenecall.prompts.mistyped import LostInputs
from scenecall.prompts.model import Finding, Rendering, Values

_OUTPUT = SectionMark("output")
_MAX_FINDINGS = 10
_MAX_NAME_CHARACTERS = 200


class DotpromptTemplate:
    only_fills_in = False

    def __init__(
        self,
        name: str,
        frontmatter: Frontmatter,
        program: Program,
        analysis: Analysis,
        helpers: Mapping[str, Helper],
        undeclared: Sequence[FieldPath],
        lost_inputs: LostInputs,
    ) -> None:
        """`undeclared` are the fields that the template reads and its input schema forbids."""
        self.frontmatter = frontmatter
        self._undeclared, self._lost_inputs = undeclared, lost_inputs
        self._name, self._nodes, self._analysis = name, program.nodes, analysis
        self._partials = {key: partial.nodes for key, partial in analysis.partials.items()}
        self._helpers = {key: _wrap_helper(key, helper) for key, helper in helpers.items()}
        self._probing_helpers = {
            key: _wrap_helper_for_probe(helper) for key, helper in helpers.items()
        }
        schema = frontmatter.input_schema
        self._problems = (
            schemas.compile_schema(schemas.schema_text(schema), for_input=True) if schema else None
        )
        try:
            with time_limit(seconds_for(0)):
                self.system = self._probe(frontmatter.defaults)
        except OverLimit as error:
            raise ValueError(f"rendering it {error}") from None

    @property
    def field_paths(self) -> list[FieldPath]:
        """Return every field of the input that the template reads."""
        return list(self._analysis.paths)

    def turns(self, values: Values, context: Values) -> Turns:
        values = {**self.frontmatter.defaults, **values}
        try:
            return render_turns(self._nodes, self._partials, self._helpers, values, context)
        except (ValueError, TypeError) as error:
            raise InvalidInput(f"Prompt {self._name} cannot render this input: {error}") from None

    def render(self, values: Values, context: Values, output_instructions: str) -> Rendering:
        self._lost_inputs.refuse_any_in(values, self._name)
        values = {**self.frontmatter.defaults, **values}
        seconds = seconds_for(len(repr([values, context])))
        try:
            with time_limit(seconds):
                self._validate(values)
        except OverLimit as error:
            raise InvalidInput(f"Checking the input of prompt {self._name} {error}.") from None
        try:
            with time_limit(seconds):
                return self._render(values, context, output_instructions)
        except OverLimit as error:
            raise InvalidInput(f"With this input, prompt {self._name} {error}.") from None

    def _render(self, values: Values, context: Values, output_instructions: str) -> Rendering:
        turns = self.turns(values, context)
        opening, closing = _one_system_turn(turns.before_history), turns.after_history
        expected = self._probe(values) if self.frontmatter.system_variables else self.system
        _match_trailing_space(expected, opening)
        found = self._prefix_findings(_system_text(opening), expected)
        findings = list(itertools.islice(found, _MAX_FINDINGS))
        if output_instructions:
            _place_instructions([*opening, *closing], output_instructions)
        return Rendering(list(_messages(opening)), list(_messages(closing)), findings)

    def _validate(self, values: dict[str, Any]) -> None:
        for name in (
            self._analysis.bare_helpers.keys() & values.keys() - self._analysis.inputs.keys()
        ):
            raise InvalidInput(f"Prompt {self._name}: {hidden_input(name)}")
        values = without_fields(values, self._undeclared)
        problems = self._problems(values) if self._problems else self._misspellings(values)
        if not problems and (model := schemas.registered_model(self.frontmatter.input_model or "")):
            try:
                model.model_validate_json(json.dumps(values))
            except ValidationError as error:
                problems = schemas.model_problems(error)
        if problems:
            raise InvalidInput(f"The input of prompt {self._name} is wrong: {'; '.join(problems)}")

    def _misspellings(self, values: Values) -> list[str]:
        """Return a problem for each unused value whose name is close to a missing input's.

        With no schema, Handlebars would silently print nothing for the missing value.
        """
        unused = [name for name in values if name not in self._analysis.inputs]
        unused = [name for name in unused if len(name) <= _MAX_NAME_CHARACTERS]
        missing = [name for name in self._analysis.inputs if name not in values]
        close = ((name, difflib.get_close_matches(name, missing, 1, 0.8)) for name in unused[:100])
        return [f"it has no '{name}'. Did you mean '{meant[0]}'?" for name, meant in close if meant]

    def _probe(self, values: Values) -> str:
        """Return the system section, rendered with only the variables that it may use."""
        if self._analysis.system_start is None:
            return ""
        allowed = {name: values.get(name) for name in self.frontmatter.system_variables}
        turns = render_turns(self._nodes, self._partials, self._probing_helpers, allowed, {})
        return _system_text(_one_system_turn(turns.before_history))

    def _prefix_findings(self, system: str, expected: str) -> Iterator[Finding]:
        """Yield findings if this call's system section differs from the one checked at load.

        The check at load cannot see inside a helper, or the value of an allowed variable.
        """
        if system == self.system or (start := self._analysis.system_start) is None:
            return
        if system != expected:
            fix = "It differs from the one proved at load: is a helper marked pure that is not?"
            yield Finding(start.file, start.line, "changed text", shorten(system.strip(), 40), fix)
        volatile = prefix.scan(system, start.file)
        for finding in prefix.without_constants(volatile, self.frontmatter.system_constants):
            yield replace(finding, line=start.line, fix="It came from this call's input.")


def hidden_input(name: str) -> str:
    return (
        f"{{{{{name}}}}} calls the helper of that name, and so hides the input '{name}'. "
        f"Write {{{{this.{name}}}}} for the input, or rename it."
    )


def _run_helper(helper: Helper, args: list[Any], options: Any) -> Any:
    with time_limit(math.inf):  # The user's own code may take its time.
        return helper.function(*args, **options.hash)


def _wrap_helper(name: str, helper: Helper) -> EngineHelper:
    def call(args: list[Any], options: Any) -> Any:
        try:
            return _run_helper(helper, args, options)
        except Exception as error:
            raise ValueError(f"the helper {name} raised {type(error).__name__}: {error}") from error

    return call


def _wrap_helper_for_probe(helper: Helper) -> EngineHelper:
    """Wrap a helper for rendering with no input: return None if it is impure or raises.

    A helper outside the system section does not have to work without input.
    """

    def call(args: list[Any], options: Any) -> Any:
        try:
            return _run_helper(helper, args, options) if helper.pure else None
        except Exception:
            return None

    return call


def _one_system_turn(turns: list[Turn]) -> list[Turn]:
    parts = [part for turn in turns if turn.role == "system" for part in turn.parts]
    others = [turn for turn in turns if turn.role != "system"]
    return [Turn("system", parts), *others] if parts else others


def _match_trailing_space(expected: str, turns: list[Turn]) -> None:
    """Make the system turn end with the same whitespace as `expected`.

    A block may add or remove space before the next role, and that must not change the prefix.
    """
    if turns and turns[0].role == "system" and isinstance(last := turns[0].parts[-1], str):
        turns[0].parts[-1] = last.rstrip() + expected[len(expected.rstrip()) :]


def _system_text(turns: list[Turn]) -> str:
    parts = turns[0].parts if turns and turns[0].role == "system" else []
    return "".join(part for part in parts if isinstance(part, str))


def _place_instructions(turns: list[Turn], instructions: str) -> None:
    for turn in turns:
        if _OUTPUT in turn.parts:
            turn.parts[turn.parts.index(_OUTPUT)] = instructions
            return
    if turns:
        turns[-1].parts.append(f"\n\n{instructions}")


def _messages(turns: list[Turn]) -> Iterator[Message]:
    for turn in turns:
        parts = [_part(part) for part in turn.parts if not isinstance(part, SectionMark)]
        if parts:
            role = "assistant" if turn.role == "model" else turn.role
            yield Message(role=role, content=content_of(parts))


def _part(part: str | Media) -> Part:
    if isinstance(part, str):
        return text_part(storable(part))
    if not isinstance(part.url, str) or not part.url:
        raise InvalidInput("The prompt's {{media}} has no url in this input.")
    if not str(part.content_type or "image/").lower().startswith("image/"):
        raise InvalidInput(f"Only images can be sent, not {shorten(str(part.content_type), 60)}.")
    return image_part(part.url)
