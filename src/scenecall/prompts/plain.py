"""The plain format: a `[system]` section, then a `[user]` section with `{placeholders}`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from scenecall.content.messages import Message
from scenecall.errors import ConfigError, InvalidInput
from scenecall.helpers import lookalikes
from scenecall.helpers.text import digest
from scenecall.helpers.yamltext import Document, Section
from scenecall.prompts import prefix
from scenecall.prompts.mistyped import SINGLE_BRACES, LostInputs
from scenecall.prompts.model import Prompt, Rendering, Review, Source, Values

_HEADER = re.compile(r"\s*\[\s*(system|user|assistant)\s*\]\s*", re.IGNORECASE)

# Only braces around a name mean anything, so JSON needs no escapes. The pattern also takes in
# near misses from other template languages, which would otherwise reach the model unfilled.
_FIELD = r" ?[^\W\d]\w*+(?:[.-]\w++|\[\w++\])*+(?:![rsa]|:[%.<>^][^{}\n]{0,40})? ?"
_BRACES = re.compile(rf"\{{\{{(?P<literal>{_FIELD})\}}\}}|\{{(?P<name>{_FIELD})\}}")

_SETTING = re.compile(r"\s*#\s*(scenecall\.system_const.*)")
_HOW_TO_ALLOW = "put this line above [system]: # {}"


class _Settings(Section):
    constants: prefix.Constants = Field(alias=prefix.CONSTANTS_KEY)


@dataclass(frozen=True)
class _Section:
    first_line: int
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    def braces(self, group: str) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self.lines, self.first_line):
            yield from ((number, m[group]) for m in _BRACES.finditer(line) if m[group])


@dataclass(frozen=True)
class _PlainTemplate:
    label: str
    system: str
    user: str
    inputs: tuple[str, ...]
    only_escaped: frozenset[str]
    lost_inputs: LostInputs
    only_fills_in = True

    def render(self, values: Values, context: Values, output_instructions: str) -> Rendering:
        self.lost_inputs.refuse_any_in(values, self.label)
        if missing := [name for name in self.inputs if values.get(name) is None]:
            raise InvalidInput(f"Prompt {self.label} needs a value for: {', '.join(missing)}.")
        if unfilled := sorted(self.only_escaped.intersection(values)):
            raise InvalidInput(
                f"Prompt {self.label} would leave out the input '{unfilled[0]}': in a .txt prompt, "
                "double braces are literal text and a placeholder has single ones."
            )
        system = "\n\n".join(filter(None, [_fill(self.system, values), output_instructions]))
        opening = [Message(role="system", content=system)] if system else []
        return Rendering(opening, [Message(role="user", content=_fill(self.user, values))])


def compile_plain(source: Source) -> Prompt:
    file = source.file
    system, user = _split(source.text, file)
    for line, name in user.braces("name"):
        if not name.isidentifier():
            raise ConfigError(
                f"{file}:{line}: {{{name}}} is not a placeholder. Put a plain name in the braces, "
                f"or write {{{{{name}}}}} for literal text."
            )
    volatile = prefix.scan("\n".join(system.lines), file, system.first_line)
    volatile = prefix.without_constants(volatile, list(_constants(source)))
    findings = [
        *(prefix.with_way_to_allow(finding, _HOW_TO_ALLOW) for finding in volatile),
        *(prefix.placeholder(name, f"{{{name}}}", file, n) for n, name in system.braces("name")),
    ]
    inputs = tuple(dict.fromkeys(name for s in (system, user) for _, name in s.braces("name")))
    escaped = frozenset(name.strip() for s in (system, user) for _, name in s.braces("literal"))
    label = f"{source.id} {source.version or ''}".strip()
    review, lost = _review(system, user, inputs, file)
    return Prompt(
        source,
        content_hash=digest(json.dumps([system.text, user.text])),
        system=system.text,
        inputs=inputs,
        required_inputs=inputs,
        findings=tuple(sorted(findings, key=lambda finding: finding.line)),
        template=_PlainTemplate(
            label, system.text, user.text, inputs, escaped.difference(inputs), lost
        ),
        notes=tuple(review.notes),
        mistakes=tuple(review.mistakes),
        loses_its_input=bool(review.mistakes) and not inputs,
        fixed_text=_fill(system.text + user.text, dict.fromkeys(inputs, "")),
    )


def _constants(source: Source) -> Iterator[str]:
    """Yield the constants that the comments above the first section allow."""
    for number, line in enumerate(source.text.split("\n"), 1):
        if _HEADER.fullmatch(line):
            return
        if setting := _SETTING.fullmatch(line):
            yield from Document.parse(setting[1], source.file, number).validate(_Settings).constants


def _review(
    system: _Section, user: _Section, inputs: tuple[str, ...], file: str
) -> tuple[Review, LostInputs]:
    """Find placeholders and headers that lookalike characters have turned into text."""
    review, lost, real = Review(), LostInputs(), set(inputs)
    names_are_chinese = not "".join(inputs).isascii()
    for section in (system, user):
        for number, line in enumerate(section.lines, section.first_line):
            # 【user】 is a usual label in an example, so only its closer twin is remarked on.
            if "【" not in line and (advice := _header_advice(line)):
                review.notes.append(f"{file}:{number}: this is text, not a header.{advice}")
            for match in SINGLE_BRACES.finditer(line):
                name, advice = lookalikes.as_meant(match[1]).strip(), lookalikes.describe(match[0])
                if not advice or not name.isidentifier():
                    continue
                message = (
                    f"{file}:{number}: this is not the placeholder {{{name}}}. {advice} "
                    f"For literal braces, write {{{{{name}}}}}."
                )
                if name not in real:
                    lost.messages.setdefault(name, message)
                # Chinese words in a pair of full-width braces may well be prose.
                may_be_prose = not name.isascii() and lookalikes.found_in(match[0]) == "｛｝"
                if section is user:
                    review.add(message, not may_be_prose or not real or names_are_chinese)
                elif not may_be_prose:
                    review.mistakes.append(message)
    return review, lost


def _header_advice(line: str) -> str:
    """Return how to mend a line that only looks like a header, or else nothing."""
    looks_like_one = not line.isascii() and _HEADER.fullmatch(lookalikes.as_meant(line))
    return f" {lookalikes.describe(line.strip())}" if looks_like_one else ""


def _split(text: str, file: str) -> tuple[_Section, _Section]:
    sections: dict[str, _Section] = {}
    current: _Section | None = None
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.fullmatch(line):
            name = header[1].lower()
            if name == "assistant" or name in sections or "user" in sections:
                raise ConfigError(
                    f"{file}:{number}: unexpected [{name}]. "
                    "A prompt has one [system] section, then one [user] section."
                )
            current = sections[name] = _Section(number + 1, [])
        elif current is not None:
            # Editors add and strip trailing spaces unseen; that must not move the prefix.
            current.lines.append(line.rstrip())
        elif line.strip() and not line.lstrip().startswith("#"):
            is_near_miss = lookalikes.as_meant(line).strip()[:1] in ("#", "")
            advice = f" {lookalikes.describe(line.strip()[0])}" if is_near_miss else ""
            raise ConfigError(
                f"{file}:{number}: text before the first section. "
                "Start with [system] on a line of its own; only # comments may come before it."
                f"{advice or _header_advice(line)}"
            )
    if "user" not in sections and current is not None:
        for number, line in enumerate(current.lines, current.first_line):
            if advice := _header_advice(line):
                raise ConfigError(f"{file}:{number}: it needs a line that says [user].{advice}")
    if "user" not in sections or not sections["user"].text:
        raise ConfigError(f"{file}: it needs a line that says [user], with text below it.")
    return sections.get("system", _Section(1, [])), sections["user"]


def _fill(template: str, values: Values) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["literal"]:
            return f"{{{match['literal']}}}"
        value = values[match["name"]]
        if isinstance(value, str):
            return value
        return json.dumps(value, ensure_ascii=False, sort_keys=True)

    # One pass, so that braces inside a value stay text.
    return _BRACES.sub(replace, template)
