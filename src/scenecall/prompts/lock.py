"""`prompts.lock`: the content hash of each released version, which may then never change."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from scenecall.errors import ConfigError
from scenecall.helpers.text import read_text
from scenecall.helpers.yamltext import Document, Section
from scenecall.prompts.model import Prompt
from scenecall.prompts.registry import PromptRegistry

FILE_NAME = "prompts.lock"
FORMAT = 1


class _File(Section):
    format: int
    released: dict[str, Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] | None = None

    @field_validator("format")
    @classmethod
    def _known(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError("a newer scenecall wrote this file. Upgrade scenecall.")
        return number


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._released: dict[str, str] = {}
        if path.exists():
            self._released = (
                Document.parse(read_text(path), str(path)).validate(_File).released or {}
            )

    def is_released(self, prompt: Prompt) -> bool:
        return _key(prompt) in self._released

    def violation(self, prompt: Prompt) -> str | None:
        """Return a message if the prompt has changed since its release, or else None."""
        if self._released.get(_key(prompt), prompt.content_hash) == prompt.content_hash:
            return None
        remedy = "start a version with `scenecall prompts new`"
        if prompt.source.version is None:
            remedy = "release the new text with `scenecall prompts release`"
        return (
            f"{prompt.file}: {_key(prompt)} is released, and it or a partial has changed since. "
            f"Restore it, or {remedy}. A change may not show: a partial's final line break counts, "
            "and so do no-break spaces and the way that accents are stored."
        )

    def violations(self, registry: PromptRegistry) -> list[str]:
        present = {_key(prompt) for prompt in registry.prompts}
        gone = [
            f"{self.path}: {key} is released, but its file is gone or broken. Restore it, or "
            "remove this line to retire it."
            for key in self._released
            if key not in present
        ]
        return [*filter(None, map(self.violation, registry.prompts)), *gone]

    def release(self, prompt: Prompt) -> None:
        # A flat file's new text is a new version, so releasing that changes no old one.
        if prompt.source.version is not None and (violation := self.violation(prompt)):
            raise ConfigError(violation)
        self._released[_key(prompt)] = prompt.content_hash
        lines = [
            "# Written by `scenecall prompts release`. Commit it.",
            f"format: {FORMAT}",
            "released:",
            *(
                f'  {json.dumps(k, ensure_ascii=False)}: "{v}"'
                for k, v in sorted(self._released.items())
            ),
        ]
        draft = self.path.with_suffix(".lock.new")
        try:
            draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
            draft.replace(self.path)
        except OSError as error:
            raise ConfigError(f"Cannot write {self.path}: {error.strerror}") from None


def _key(prompt: Prompt) -> str:
    return "/".join(filter(None, [prompt.name, prompt.source.version]))
