"""A config file with the prompts and schemas that it names, checked against each other."""

import importlib
import logging
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from scenecall import schemas
from scenecall.config import Config, PrefixMode, SceneConfig, config_path, load_config, prefix_mode
from scenecall.errors import ConfigError, InvalidInput, SceneError, UnknownScene, VolatilePrefix
from scenecall.messages import estimate_tokens
from scenecall.prompts import Prompt, PromptRegistry
from scenecall.providers.routes import Route
from scenecall.text import clip
from scenecall.yamltext import Document, KeyPath

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scene:
    name: str
    settings: SceneConfig
    prompt: Prompt
    output_schema: str | None
    output_model: str | None

    @property
    def oversized_prefix(self) -> str | None:
        tokens, limit = estimate_tokens(self.prompt.system), self.settings.max_system_tokens
        if tokens <= limit:
            return None
        return (
            f"{self.prompt.file}: the system section is about {tokens:,} tokens, "
            f"and scene '{self.name}' has max_system_tokens {limit:,}."
        )


@dataclass(frozen=True)
class Project:
    path: Path
    config: Config
    prompts: PromptRegistry
    scenes: dict[str, Scene]
    prefix_mode: PrefixMode

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Raises ConfigError with every dangling reference."""
        path = config_path(path)
        config, document = load_config(path)
        _import_modules(config, path.parent, document)
        prompts = PromptRegistry(path.parent / "prompts")
        binder = _Binder(config, prompts, document)
        return cls(path.resolve(), config, prompts, binder.bind(), prefix_mode())

    @property
    def routes(self) -> list[Route]:
        names = dict.fromkeys(r for scene in self.scenes.values() for r in scene.settings.routes)
        return [self.config.route(name) for name in names]

    def scene(self, name: str) -> Scene:
        if name not in self.scenes:
            known = clip(", ".join(self.scenes) or "none", 500)
            raise UnknownScene(f"There is no scene '{name}'. The scenes are: {known}.")
        return self.scenes[name]

    def refusal(self, scene: Scene) -> SceneError | None:
        """Why no call of this scene may be made, whatever its input."""
        if scene.prompt.findings and self.prefix_mode == "strict":
            return VolatilePrefix("\n".join(map(str, scene.prompt.findings[:10])))
        return InvalidInput(scene.oversized_prefix) if scene.oversized_prefix else None

    def log_findings(self) -> None:
        for scene in self.scenes.values():
            if refusal := self.refusal(scene):
                logger.error("Calls of scene '%s' will be refused. %s", scene.name, refusal)
            elif self.prefix_mode == "warn":
                for finding in scene.prompt.findings:
                    logger.warning("%s", finding)


def _import_modules(config: Config, root: Path, document: Document) -> None:
    """Run the project's own modules, which register its schemas."""
    if config.imports and str(root.resolve()) not in sys.path:
        sys.path.insert(0, str(root.resolve()))
    for index, module in enumerate(config.imports):
        try:
            importlib.import_module(module)
        except Exception as error:
            problem = f"importing {module} raised {type(error).__name__}: {error}"
            raise ConfigError(document.locate(["imports", index], problem)) from error


class _Binder:
    """Follows the config's references, and gathers those that lead nowhere."""

    def __init__(self, config: Config, prompts: PromptRegistry, document: Document) -> None:
        self._config = config
        self._prompts = prompts
        self._document = document
        self._problems: list[str] = []

    def bind(self) -> dict[str, Scene]:
        for alias, route in self._config.model_aliases.items():
            self._check_route(["model_aliases", alias], route)
        scenes = [self._scene(name, settings) for name, settings in self._config.scenes.items()]
        if self._problems:
            raise ConfigError("\n".join(self._problems))
        return {scene.name: scene for scene in scenes if scene}

    def _scene(self, name: str, settings: SceneConfig) -> Scene | None:
        for index, route in enumerate(settings.routes):
            self._check_route(["scenes", name, "routes", index], route)
        schema, model = self._output(["scenes", name, "output_schema"], settings)
        try:
            prompt = self._prompts.get(settings.prompt, settings.version)
        except ConfigError as error:
            self._report(["scenes", name, "prompt"], str(error))
            return None
        if settings.chat_variable not in (None, *prompt.inputs):
            problem = f"{prompt.file} has no input '{settings.chat_variable}'"
            self._report(["scenes", name, "chat_variable"], problem)
        return Scene(name, settings, prompt, schema, model)

    def _output(self, path: KeyPath, settings: SceneConfig) -> tuple[str | None, str | None]:
        declared = settings.output_schema
        if isinstance(declared, str):
            if model := schemas.registered_model(declared):
                return schemas.schema_text(model), declared
            self._report(
                path,
                f"no schema is registered as '{declared}'. Register its model with "
                "scenecall.register_schema, in a module listed under `imports`.",
            )
        elif declared is not None:
            try:
                schemas.compile_schema(text := schemas.schema_text(declared))
                return text, None
            except (ValueError, TypeError) as error:
                self._report(path, f"not a valid JSON Schema: {error}")
        return None, None

    def _check_route(self, path: KeyPath, name: str) -> None:
        try:
            self._config.route(name)
        except ConfigError as error:
            self._report(path, str(error))

    def _report(self, path: KeyPath, problem: str) -> None:
        self._problems.append(self._document.locate(path, problem))
