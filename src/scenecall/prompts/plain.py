"""The plain format: a `[system]` section, then a `[user]` section with `{placeholders}`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from scenecall.content.messages import Message
from scenecall.errors import ConfigError, InvalidInput
from scenecall.helpers.text import digest
from scenecall.prompts import prefix
from scenecall.prompts.model import Prompt, Rendering, Source, Values

_HEADER = re.compile(r"\s*\[\s*(system|user|assistant)\s*\]\s*", re.IGNORECASE)

# Only braces around a name mean anything, so JSON needs no escapes. The pattern also takes in
# near misses from other template languages, which would otherwise reach the model unfilled.
_FIELD = r" ?[^\W\d]\w*+(?:[.-]\w++|\[\w++\])*+(?:![rsa]|:[%.<>^][^{}\n]{0,40})? ?"
_BRACES = re.compile(rf"\{{\{{(?P<literal>{_FIELD})\}}\}}|\{{(?P<name>{_FIELD})\}}")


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

    def render(self, values: Values, context: Values, output_instructions: str) -> Rendering:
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
    findings = [
        *prefix.scan("\n".join(system.lines), file, system.first_line),
        *(prefix.placeholder(name, f"{{{name}}}", file, n) for n, name in system.braces("name")),
    ]
    inputs = tuple(dict.fromkeys(name for s in (system, user) for _, name in s.braces("name")))
    escaped = frozenset(name.strip() for s in (system, user) for _, name in s.braces("literal"))
    label = f"{source.id} {source.version or ''}".strip()
    return Prompt(
        source,
        content_hash=digest(json.dumps([system.text, user.text])),
        system=system.text,
        inputs=inputs,
        required_inputs=inputs,
        findings=tuple(sorted(findings, key=lambda finding: finding.line)),
        template=_PlainTemplate(label, system.text, user.text, inputs, escaped.difference(inputs)),
    )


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
            raise ConfigError(
                f"{file}:{number}: text before the first section. "
                "Start with [system] on a line of its own; only # comments may come before it."
            )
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
