"""What every prompt format compiles to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from scenecall.messages import Message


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


class Template(Protocol):
    def render(
        self, values: Mapping[str, Any], history: Sequence[Message], output_instructions: str
    ) -> list[Message]: ...


@dataclass(frozen=True)
class Prompt:
    id: str
    version: str
    file: str
    content_hash: str
    system: str
    """The system section as its author wrote it."""
    inputs: tuple[str, ...]
    findings: tuple[Finding, ...]
    template: Template

    def render(
        self,
        values: Mapping[str, Any],
        history: Sequence[Message] = (),
        output_instructions: str = "",
    ) -> list[Message]:
        """The messages to send. Raises InvalidInput if a value is missing."""
        return self.template.render(values, history, output_instructions)
