"""Find and compile the prompts in a directory."""

from pathlib import Path

from scenecall.errors import ConfigError
from scenecall.prompts.model import Prompt
from scenecall.prompts.plain import compile_plain
from scenecall.text import NAME, NAME_RULE, read_text


class PromptRegistry:
    """The prompts under `<directory>/<id>/<version>.txt`, as they were when it was made.

    A broken file spoils only its own version: `get` raises its error, and `errors` lists them.
    """

    def __init__(self, directory: str | Path = "prompts") -> None:
        self.directory = Path(directory)
        self._entries: dict[tuple[str, str], Prompt | ConfigError] = {}
        for path in sorted(self.directory.glob("*/*")):
            hidden = path.name.startswith(".") or path.parent.name.startswith(".")
            if path.suffix.lower() == ".txt" and not hidden:
                key = (path.parent.name, path.stem)
                try:
                    self._entries[key] = self._compile(key, path)
                except ConfigError as error:
                    self._entries[key] = error

    def _compile(self, key: tuple[str, str], path: Path) -> Prompt:
        if key in self._entries:
            raise ConfigError(f"{path}: another file is also version {key[1]} of {key[0]}")
        if not all(NAME.fullmatch(part) for part in key):
            raise ConfigError(f"{path}: a prompt's id and version are each {NAME_RULE}")
        return compile_plain(*key, read_text(path), str(path))

    def get(self, prompt_id: str, version: str) -> Prompt:
        entry = self._entries.get((prompt_id, version))
        if isinstance(entry, Prompt):
            return entry
        if entry is not None:
            raise ConfigError(str(entry))
        if versions := [v for known, v in self._entries if known == prompt_id]:
            raise ConfigError(
                f"prompt '{prompt_id}' has no version '{version}'. It has: {', '.join(versions)}."
            )
        raise ConfigError(
            f"there is no prompt '{prompt_id}': expected {self.directory / prompt_id / version}.txt"
        )

    @property
    def prompts(self) -> list[Prompt]:
        return [entry for entry in self._entries.values() if isinstance(entry, Prompt)]

    @property
    def errors(self) -> list[ConfigError]:
        return [entry for entry in self._entries.values() if isinstance(entry, ConfigError)]
