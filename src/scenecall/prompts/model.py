"""What every prompt format compiles to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from scenecall.content.genkit import in_openai_shape
from scenecall.content.messages import Message

Values = Mapping[str, Any]

# The provider fetches these, and a self-hosted one could be asked for its own files.
SENDABLE_IMAGE = re.compile(r"https://[^\s/]|data:image/", re.IGNORECASE)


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


@dataclass
class Review:
    """What is wrong, or may be, in a file that loads. Each message names its file and line."""

    mistakes: list[str] = field(default_factory=list)
    """These fail `prompts check`."""
    notes: list[str] = field(default_factory=list)

    def add(self, message: str, is_sure: bool) -> None:
        (self.mistakes if is_sure else self.notes).append(message)


@dataclass(frozen=True)
class Rendering:
    """A prompt's messages, on either side of the place where earlier turns go."""

    opening: list[Message]
    closing: list[Message]
    findings: Sequence[Finding] = ()
    """How this input moved the prefix, if it did."""


class Template(Protocol):
    @property
    def only_fills_in(self) -> bool:
        """Whether it has no loops or helpers, so that rendering it cannot take long."""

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
    """What has no effect here, or may be a mistake."""
    mistakes: tuple[str, ...] = ()
    """What is surely not meant, although the file loads."""
    loses_its_input: bool = False
    """A mistyped placeholder leaves it with no way to send an input that it needs."""
    impossible_output: str | None = None
    """Why no answer can pass the file's output schema, if none can."""
    fixed_text: str = ""
    """What every call sends, whatever its input."""
    sends_images: Literal["never", "sometimes", "always"] = "never"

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
        return [*rendering.opening, *in_openai_shape(history), *rendering.closing]
