"""Read scenecall.yaml, and the environment variables that adjust it."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes
from scenecall.helpers.text import read_text
from scenecall.helpers.yamltext import Document
from scenecall.project.agent_config import agent_problems
from scenecall.project.config import Config

DEFAULT_CONFIG = "scenecall.yaml"
CONFIG_VARIABLE = "SCENECALL_CONFIG"
"""The path of the config. Default: `./scenecall.yaml`."""
OVERRIDES_VARIABLE = "LLM_SCENE_OVERRIDES_JSON"
"""JSON that is merged over `scenes`, such as `{"summarize": {"version": "v2"}}`. It cannot
change `core`, `min_pass_rate`, `min_canary_calls` or `user_facing`."""
PREFIX_MODE_VARIABLE = "LLM_CACHE_PREFIX_MODE"
"""What to do with a prompt whose system section would change between calls. `strict`, the
default, refuses its scene. `warn` logs it, and `off` ignores it. See
docs/prompts.md#the-cache-prefix-rule."""

_NOT_OVERRIDABLE = {"core", "min_pass_rate", "min_canary_calls", "user_facing"}

PrefixMode = Literal["strict", "warn", "off"]


def config_path(given: str | Path | None = None) -> Path:
    return Path(given or os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG)


def load_config(path: Path) -> tuple[Config, Document]:
    """Return the config with any overrides applied, and its document for locating errors."""
    if not path.exists():
        raise ConfigError(
            f"There is no {path}. Run `scenecall init` to start a project, "
            f"or set {CONFIG_VARIABLE} to the path of its config."
        )
    document = Document.parse(read_text(path), str(path))
    if not isinstance(document.data, dict):
        problem = "expected settings such as `budget`, `providers` and `scenes`"
        raise ConfigError(document.locate([], problem))
    config = document.validate(Config)
    if overrides := _read_overrides(config):
        scenes = {
            name: scene.model_dump(exclude_unset=True) | overrides.get(name, {})
            for name, scene in config.scenes.items()
        }
        merged = document.data | {"scenes": scenes}
        config = Document(merged, OVERRIDES_VARIABLE).validate(Config)
        document.source += f" (with {OVERRIDES_VARIABLE})"
    chat_scenes = [name for name, scene in config.scenes.items() if not scene.embeds]
    if problems := agent_problems(config.agents, chat_scenes, config.privacy.store_messages):
        raise ConfigError("\n".join(document.locate(*problem) for problem in problems))
    return config, document


def _read_overrides(config: Config) -> dict[str, dict[str, Any]]:
    try:
        overrides = json.loads(os.environ.get(OVERRIDES_VARIABLE, "").strip() or "{}")
    except (ValueError, RecursionError) as error:
        cause = lookalikes.behind_json_error(error)
        raise ConfigError(f"{OVERRIDES_VARIABLE} is not valid JSON: {error}{cause}") from None
    if not isinstance(overrides, dict) or not all(isinstance(o, dict) for o in overrides.values()):
        raise ConfigError(f'{OVERRIDES_VARIABLE} should be like {{"scene": {{"version": "v2"}}}}')
    if unknown := sorted(overrides.keys() - config.scenes.keys()):
        raise ConfigError(f"{OVERRIDES_VARIABLE}: the config has no scene '{unknown[0]}'")
    if guarded := sorted(
        _NOT_OVERRIDABLE.intersection(key for o in overrides.values() for key in o)
    ):
        raise ConfigError(f"{OVERRIDES_VARIABLE} cannot change '{guarded[0]}'; the config file can")
    return overrides


def prefix_mode() -> PrefixMode:
    match os.environ.get(PREFIX_MODE_VARIABLE, "").strip().lower() or "strict":
        case "strict" | "warn" | "off" as mode:
            return mode
        case other:
            raise ConfigError(f"{PREFIX_MODE_VARIABLE} is '{other}'; use strict, warn or off")
