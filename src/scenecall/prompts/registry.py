"""Find and compile prompts, in either format."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes
from scenecall.helpers.text import NAME, NAME_RULE, read_text
from scenecall.prompts import definitions, sources
from scenecall.prompts.dotprompt import frontmatter
from scenecall.prompts.dotprompt.compiler import compile_dotprompt
from scenecall.prompts.model import Prompt, Source
from scenecall.prompts.plain import compile_plain
from scenecall.prompts.sources import Key

LATEST = "latest"


class PromptRegistry:
    """The prompts in some directories, files and URLs, and those registered in code so far.

    A broken file spoils only its own version: `get` raises its error, and `errors` lists them.
    """

    def __init__(
        self,
        directory: str | Path = "prompts",
        *others: str | Path,
        urls: Iterable[tuple[str, str | None]] = (),
    ) -> None:
        """Load the prompts. `urls` pairs each URL with its required sha256, or with None."""
        self.directory = Path(directory)
        self._entries: dict[Key, Prompt | ConfigError] = {}
        self._texts: dict[Key, Source] = dict(definitions.prompts)
        # By the folder that they are in, then by name. None is for those that all may use.
        self._partials: dict[str | None, dict[str, Source | ConfigError]] = {
            None: dict(definitions.partials)
        }
        for path in (self.directory, *map(Path, others)):
            for file, folder in [(path, None)] if path.is_file() else sources.files_in(path):
                try:
                    self._add(file, folder, str(file), read_text(file))
                except ConfigError as error:
                    self._entries[sources.key_of(file, folder)] = error
                    if _is_partial(file):  # So that the prompts that use it give this reason.
                        self._partials.setdefault(folder, {}).setdefault(file.stem[1:], error)
        for url, sha256 in urls:
            text = sources.fetch(url, sha256)
            self._add(sources.path_in(url), None, sources.without_secrets(url), text)
        for key, source in self._texts.items():
            try:
                self._entries.setdefault(key, self._compile(source))
            except ConfigError as error:
                self._entries.setdefault(key, error)

    def _add(self, path: PurePath, folder: str | None, file: str, text: str) -> None:
        key = sources.key_of(path, folder)
        source = Source(key[0], key[1], file, _without_trailing_space(text), key[2])
        if _is_partial(path):
            name = path.stem[1:]
            known = self._partials.setdefault(folder, {}).setdefault(name, replace(source, id=name))
        else:
            known = self._texts.setdefault(key, source)
        if isinstance(known, Source) and known.file != file:
            raise ConfigError(f"{file}: {known.file} has the same name and version")

    def _compile(self, source: Source) -> Prompt:
        names = filter(None, [source.version, source.variant])
        if not all(NAME.fullmatch(name) for name in (source.id, *names)):
            advice = lookalikes.describe(f"{source.id}{source.version}{source.variant}")
            advice = advice and f". {advice}"
            raise ConfigError(
                f"{source.file}: a prompt's id and version are each {NAME_RULE}{advice}"
            )
        if source.file.lower().endswith(".txt"):
            return compile_plain(source)
        if not frontmatter.split(source.text, source.file)[1].strip():
            raise ConfigError(f"{source.file}: it has no template")
        return compile_dotprompt(source, self._partials[None] | self._partials.get(source.id, {}))

    def get(self, prompt_id: str, version: str | None = None, variant: str | None = None) -> Prompt:
        """Return a prompt, or raise ConfigError.

        With no version, or `latest`, return the flat file, or else the highest version.
        """
        if variant is None and not self.versions(prompt_id):
            name, _, suffix = prompt_id.partition(".")
            prompt_id, variant = (name, suffix) if self.versions(name) else (prompt_id, None)
        entry = self._entries.get((prompt_id, version, variant))
        if entry is None and (flat := self._entries.get((prompt_id, None, variant))):
            pinned = version not in (None, LATEST) and isinstance(flat, Prompt)
            entry = flat if not pinned or version in self.versions(prompt_id, variant) else None
        if entry is None and version in (None, LATEST) and self.versions(prompt_id, variant):
            entry = self._entries[prompt_id, self.versions(prompt_id, variant)[-1], variant]
        if isinstance(entry, Prompt):
            return entry
        raise ConfigError(str(entry or self._missing(prompt_id, version, variant)))

    def _missing(self, prompt_id: str, version: str | None, variant: str | None) -> str:
        if versions := ", ".join(self.versions(prompt_id, variant)):
            return f"prompt '{prompt_id}' has no version '{version}'. It has: {versions}."
        if any(known == prompt_id for known, _, _ in self._entries):
            variants = ", ".join(self.variants(prompt_id)) or "none"
            return f"prompt '{prompt_id}' has no variant '{variant}'. Its variants: {variants}."
        place = self.directory / prompt_id
        return (
            f"there is no prompt '{prompt_id}': expected {place / (version or 'v1')}.txt, "
            f"the same with .prompt, or {place}.prompt"
        )

    def versions(self, prompt_id: str, variant: str | None = None) -> list[str]:
        """Return a prompt's versions, lowest first, with v2 before v10."""
        found = (
            entry.version if isinstance(entry, Prompt) else key[1] or LATEST
            for key, entry in self._entries.items()
            if (key[0], key[2]) == (prompt_id, variant)
        )
        return sorted(found, key=lambda v: re.sub(r"\d+", lambda n: n[0].zfill(20), v))

    def variants(self, prompt_id: str) -> list[str]:
        """Return the names of a flat prompt's variants."""
        return sorted({v for known, _, v in self._entries if known == prompt_id and v is not None})

    @property
    def prompts(self) -> list[Prompt]:
        """Every version that loaded."""
        return [entry for entry in self._entries.values() if isinstance(entry, Prompt)]

    @property
    def errors(self) -> list[ConfigError]:
        """The error of each version that did not load."""
        return [entry for entry in self._entries.values() if isinstance(entry, ConfigError)]

    @property
    def errors_by_key(self) -> dict[Key, ConfigError]:
        """Internal. The same errors, by the prompt's id, version and variant."""
        return {key: e for key, e in self._entries.items() if isinstance(e, ConfigError)}


def _is_partial(path: PurePath) -> bool:
    return path.name.startswith("_") and path.suffix.lower() == ".prompt"


def _without_trailing_space(text: str) -> str:
    """Return the text without trailing whitespace.

    Editors add and strip it silently. That must not change a prefix or a released version.
    """
    lines = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
    return lines.rstrip("\n") + "\n" * ("\n" in lines[len(lines.rstrip("\n")) :])
