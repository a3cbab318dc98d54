"""What every prompt format compiles to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from scenecall.content.messages import Message

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Finding:
    """Something in a system section that would defeat the provider's prefix cache."""

    file: str
    line: int
    kind: str
    text: str
    fix: str

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.line}: {self.kind} '{self.text}' in the system prefix. {self.fix}"
        )


@dataclass(frozen=True)
class Rendering:
    """A prompt's messages, on either side of the place where earlier turns go."""

    opening: list[Message]
    closing: list[Message]
    findings: Sequence[Finding] = ()
    """How this input moved the prefix, if it did."""


class Template(Protocol):
    def render(self, values: Values, context: Values, output_instructions: str) -> Rendering: ...


@dataclass(frozen=True)
class Source:
    """A prompt's text, and what it is called."""

    id: str
    version: str | None
    """None where the version is to be the content's hash."""
    file: str
    text: str
    variant: str | None = None


@dataclass(frozen=True)
class Prompt:
    source: Source
    content_hash: str
    system: str
    """The system section, with no input but the defaults."""
    inputs: tuple[str, ...]
    required_inputs: tuple[str, ...]
    findings: tuple[Finding, ...]
    template: Template
    partials: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    config: Values = field(default_factory=dict)
    output_schema: str | None = None
    output_model: str | None = None
    notes: tuple[str, ...] = ()
    """Settings in the file that have no effect here."""

    @property
    def id(self) -> str:
        return self.source.id

    @property
    def version(self) -> str:
        return self.source.version or self.content_hash[:12]

    @property
    def variant(self) -> str | None:
        return self.source.variant

    @property
    def file(self) -> str:
        return self.source.file

    @property
    def name(self) -> str:
        return f"{self.id}.{self.variant}" if self.variant else self.id

    def render(
        self, values: Values, history: Sequence[Message] = (), output_instructions: str = ""
    ) -> list[Message]:
        """Return the messages to send. Raise InvalidInput if a value is missing or wrong."""
        rendering = self.template.render(values, {}, output_instructions)
        return [*rendering.opening, *history, *rendering.closing]
