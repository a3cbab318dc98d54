"""The starter project, which is the deployment at the repository's root.

A wheel carries a copy of it: see `force-include` in pyproject.toml.
"""

from pathlib import Path

from scenecall.errors import ConfigError

PARTS = ("activities", "golden", "prompts", "scenecall.yaml", "worker.py", "workflows")

IGNORE_FILES = {
    ".gitignore": ".env\n.scenecall/\n__pycache__/\n",
    ".dockerignore": ".env\n.scenecall\n**/__pycache__\n",
}
"""They keep API keys and users' text out of commits and images."""

_PACKAGE = Path(__file__).parents[1]


def write_starter(directory: Path) -> list[Path]:
    """Copy the starter's files into a directory, and return them. Overwrite nothing."""
    root = _starter_root()
    sources = (path for part in PARTS for path in [root / part, *sorted((root / part).rglob("*"))])
    files = {
        directory / source.relative_to(root): source.read_bytes()
        for source in sources
        if source.is_file() and "__pycache__" not in source.parts
    }
    if taken := [str(target) for target in files if target.exists()]:
        raise ConfigError(f"Nothing was written, because these exist already: {', '.join(taken)}")
    for name, text in IGNORE_FILES.items():
        if not (directory / name).exists():
            files[directory / name] = text.encode()
    try:
        for target, content in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
    except OSError as error:
        raise ConfigError(f"Cannot write {error.filename}: {error.strerror}") from None
    return list(files)


def _starter_root() -> Path:
    in_wheel, checkout = _PACKAGE / "starter", _PACKAGE.parents[1]
    return in_wheel if (in_wheel / "scenecall.yaml").exists() else checkout
