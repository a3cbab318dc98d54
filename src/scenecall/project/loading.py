"""A config file with the prompts and schemas that it names, checked against each other."""

import contextlib
import functools
import importlib
import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from scenecall.errors import ConfigError, UnknownScene
from scenecall.helpers.text import shorten
from scenecall.helpers.yamltext import Document, KeyPath
from scenecall.project.config import Config
from scenecall.project.config_file import PrefixMode, config_path, load_config, prefix_mode
from scenecall.project.price_warnings import log_price_warnings, price_warnings
from scenecall.project.scene_config import SceneConfig
from scenecall.project.scenes import Scene, SceneBuilder, SceneSettingError
from scenecall.prompts import Prompt, PromptRegistry, lock
from scenecall.providers.routes import Route

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Project:
    path: Path
    config: Config
    builder: SceneBuilder
    scenes: dict[str, Scene]
    prompts_without_scene: dict[str, Scene | ConfigError]
    """Prompts that no scene uses, each callable by its own name under default limits."""
    baselines: list[Scene]
    """The core scenes as the file itself has them, before any override."""
    prefix_mode: PrefixMode

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Load a project. Raise ConfigError with every reference that leads nowhere."""
        path = config_path(path)
        config, document = load_config(path)
        prompts = load_prompts(path, config, document)
        released = lock.Lock(path.with_name(lock.FILE_NAME))
        builder = SceneBuilder(config, prompts, released, document)
        scenes, problems = {}, list(_route_problems(config, document))
        for name, settings in config.scenes.items():
            try:
                scenes[name] = builder.build(name, settings)
            except SceneSettingError as error:
                problems.append(document.locate(["scenes", name, error.key], str(error)))
        if problems:
            raise ConfigError("\n".join(problems))
        baselines = list(_baselines(builder, document))
        return cls(
            path.resolve(),
            config,
            builder,
            scenes,
            _prompts_without_scene(builder),
            baselines,
            prefix_mode(),
        )

    @functools.cached_property
    def route(self) -> Callable[[str], Route]:
        """`config.route`, with its results kept. A call asks for its route several times."""
        return functools.lru_cache(maxsize=256)(self.config.route)

    @property
    def prompts(self) -> PromptRegistry:
        return self.builder.prompts

    @property
    def versions(self) -> list[Scene]:
        return [version for scene in self.scenes.values() for version in scene.versions]

    @property
    def callable_scenes(self) -> dict[str, Scene]:
        """Return the config's scenes, and then the prompts that are called by their own names."""
        alone = self.prompts_without_scene.items()
        return {
            **self.scenes,
            **{n: s for n, s in alone if isinstance(s, Scene) and n not in self.scenes},
        }

    @property
    def routes(self) -> list[Route]:
        names = dict.fromkeys(route for scene in self.versions for route in scene.routes)
        return [self.config.route(name) for name in names]

    @property
    def price_warnings(self) -> list[str]:
        scenes = (*self.versions, *self.prompts_without_scene.values())
        routes = (route for scene in scenes if isinstance(scene, Scene) for route in scene.routes)
        return price_warnings(self.config, routes)

    def scene(self, name: str) -> Scene:
        found = self.scenes.get(name) or self.prompts_without_scene.get(name)
        if isinstance(found, Scene):
            return found
        if found is not None:  # Still UnknownScene, so that a worker with a mended file is asked.
            raise UnknownScene(f"The prompt '{name}' cannot be called: {found}")
        known = shorten(", ".join(self.scenes) or "none", 500)
        raise UnknownScene(f"There is no scene '{name}'. The scenes are: {known}.")

    def scene_with_version(self, name: str, version: str | None, variant: str | None) -> Scene:
        """Return a scene with another version or variant of its prompt, if either is given."""
        scene = self.scene(name)
        if version is None and variant is None:
            return scene
        return self.builder.build_version(name, scene.settings, version, variant)

    def log_findings(self) -> None:
        log_price_warnings(self.price_warnings)
        for scene in self.versions:
            if refusal := scene.refusal(self.prefix_mode):
                served = f"{scene.prompt.name} {scene.prompt.version}"
                logger.error("Scene '%s' will not serve %s. %s", scene.name, served, refusal)
            findings = scene.prompt.findings if self.prefix_mode == "warn" else ()
            for remark in (*scene.prompt.mistakes, *scene.prompt.notes, *findings):
                logger.warning("%s", remark)
        for found in self.prompts_without_scene.values():
            if isinstance(found, Scene):
                for remark in (*found.prompt.mistakes, *found.prompt.notes):
                    logger.warning("%s", remark)
        for mistake in self.builder.document.lookalikes()[0]:
            logger.warning("%s", mistake)


def load_prompts(path: Path, config: Config, document: Document) -> PromptRegistry:
    """Import the project's modules, and then load its prompts.

    The modules come first because they register schemas, partials and helpers.
    """
    root = path.parent
    if config.imports:
        make_importable(root)
    for index, module in enumerate(config.imports):
        try:
            importlib.import_module(module)
        except Exception as error:
            problem = f"importing {module} raised {type(error).__name__}: {error}"
            raise ConfigError(document.locate(["imports", index], problem)) from error
    for index, source in enumerate(config.prompt_sources):
        if source.path and not (root / source.path).exists():
            problem = f"there is no {root / source.path}"
            raise ConfigError(document.locate(["prompt_sources", index], problem))
    paths = [root / source.path for source in config.prompt_sources if source.path]
    urls = [(source.url, source.sha256) for source in config.prompt_sources if source.url]
    return PromptRegistry(root / "prompts", *paths, urls=urls)


def make_importable(root: Path) -> None:
    if str(root.resolve()) not in sys.path:
        sys.path.insert(0, str(root.resolve()))


def _route_problems(config: Config, document: Document) -> Iterator[str]:
    named: list[tuple[KeyPath, str]] = [
        *((["model_aliases", alias], route) for alias, route in config.model_aliases.items()),
        *((("default_routes", n), route) for n, route in enumerate(config.default_routes or [])),
    ]
    for name, scene in config.scenes.items():
        named += [(["scenes", name, "routes", n], r) for n, r in enumerate(scene.routes or [])]
    for place, route in named:
        try:
            found = config.route(route)
            if place[0] != "scenes" or not config.scenes[str(place[1])].embeds:
                found.require_chat()
        except ConfigError as error:
            yield document.locate(place, str(error))


def _baselines(builder: SceneBuilder, document: Document) -> Iterator[Scene]:
    if any(settings.core for settings in builder.config.scenes.values()):
        for name, settings in document.validate(Config).scenes.items():
            with contextlib.suppress(ConfigError):  # An override may be fixing it.
                if settings.core:
                    yield builder.build(name, settings.model_copy(update={"canary": None}))


def _prompts_without_scene(builder: SceneBuilder) -> dict[str, Scene | ConfigError]:
    """Return a default scene, or the error in building it, for each prompt with no scene.

    A prompt that has a scene is left out. Otherwise a caller could use it to bypass that scene.
    """
    taken = {settings.prompt for settings in builder.config.scenes.values()}
    groups: dict[str, list[Prompt]] = {}
    for prompt in builder.prompts.prompts:
        if prompt.id not in taken and prompt.name not in taken:
            groups.setdefault(prompt.name, []).append(prompt)
    scenes: dict[str, Scene | ConfigError] = {}
    for (prompt_id, _, variant), failure in builder.prompts.errors_by_key.items():
        name = f"{prompt_id}.{variant}" if variant else prompt_id
        if prompt_id not in taken and name not in taken:
            scenes[name] = failure  # A version that does load replaces this below.
    for name, prompts in groups.items():
        # Once a version is released, a draft beside it must not go live by being there.
        usable = [prompt for prompt in prompts if builder.lock.is_released(prompt)] or prompts
        order = builder.prompts.versions(prompts[0].id, prompts[0].variant)
        best = max(usable, key=lambda prompt: order.index(prompt.version))
        settings = SceneConfig(prompt=best.id, version=best.version, variant=best.variant)
        try:
            scenes[name] = builder.build(name, settings)
        except ConfigError as error:
            scenes[name] = error
    return scenes
