"""A scene's settings joined to a prompt. The scene's settings override the prompt file's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from scenecall.content import schemas
from scenecall.content.impossible_schemas import contradictions
from scenecall.content.messages import estimate_tokens
from scenecall.content.sampling import Sampling
from scenecall.errors import ConfigError, InvalidInput, PromptRefused, SceneError, VolatilePrefix
from scenecall.helpers.text import digest
from scenecall.helpers.yamltext import Document, KeyPath
from scenecall.ledger.scene_changes import PromptName
from scenecall.project import embedding_scenes
from scenecall.project.config import Config
from scenecall.project.config_file import PrefixMode
from scenecall.project.scene_config import SceneConfig
from scenecall.prompts import Prompt, PromptRegistry
from scenecall.prompts.lock import Lock
from scenecall.providers.routes import Route

Track = Literal["current", "canary", "evaluation"]


@dataclass(frozen=True)
class Scene:
    name: str
    settings: SceneConfig
    prompt: Prompt
    routes: list[str]
    sampling: Sampling
    output_schema: str | None
    output_model: str | None
    problems: list[SceneError]
    """Why no call of it may be made, whatever its input and apart from a volatile prefix."""
    track: Track = "current"
    canary: "Scene | None" = None
    variants: Mapping[str, "Scene"] = field(default_factory=dict)
    pin: PromptName | None = None
    """Set where an operator has chosen the version in place of the config."""
    lacks_its_pin: bool = False
    """The pinned version cannot be loaded here. `prompt` is then the config's, and is refused."""

    @property
    def label(self) -> str:
        """Return the prompt's name and version, such as `triage v2`."""
        return f"{self.prompt.name} {self.prompt.version}"

    @property
    def versions(self) -> list["Scene"]:
        """Return every form in which the scene may be served: current, variants and canary."""
        return [self, *self.variants.values(), *([self.canary] if self.canary else [])]

    @property
    def chat_variable(self) -> str | None:
        candidates = self.prompt.required_inputs or self.prompt.inputs
        return self.settings.chat_variable or (candidates[0] if len(candidates) == 1 else None)

    def refusal(self, mode: PrefixMode) -> SceneError | None:
        """Return the error that every call of this version would get, or None."""
        if self.prompt.findings and mode == "strict" and not self.lacks_its_pin:
            return VolatilePrefix("\n".join(map(str, self.prompt.findings[:10])))
        return type(self.problems[0])(str(self.problems[0])) if self.problems else None

    def in_canary(self, subject: str) -> bool:
        """Return whether a subject gets the canary. Raising the percentage removes no subject."""
        percent = self.settings.canary.percent if self.settings.canary else 0
        return int(digest(f"{self.name}:{subject}")[:8], 16) < percent / 100 * 16**8


def embedding_scene(name: str, settings: SceneConfig, routes: Sequence[Route]) -> Scene:
    prompt = embedding_scenes.stand_in_prompt(routes[0], settings.dimensions)
    return Scene(name, settings, prompt, [r.name for r in routes], Sampling(), None, None, [])


class SceneSettingError(ConfigError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


@dataclass(frozen=True)
class SceneBuilder:
    config: Config
    prompts: PromptRegistry
    lock: Lock
    document: Document
    """The config's text, for the lines in messages."""

    def build(self, name: str, settings: SceneConfig) -> Scene:
        """Return the scene for these settings, with its variants and its canary."""
        if settings.embeds:
            return self._embedding_scene(name, settings)
        scene = self.build_version(name, settings, settings.version, settings.variant)
        variants = {}
        for variant in self.prompts.variants(settings.prompt):
            try:
                variants[variant] = self.build_version(name, settings, None, variant)
            except ConfigError as error:  # It spoils only the calls that ask for it.
                variants[variant] = replace(scene, problems=[PromptRefused(str(error))])
        canary = None
        if wanted := settings.canary:
            try:
                canary = self.build_version(
                    name, settings, wanted.version, wanted.variant, "canary"
                )
            except ConfigError as error:
                raise SceneSettingError("canary", str(error)) from None
        return replace(scene, canary=canary, variants=variants)

    def _embedding_scene(self, name: str, settings: SceneConfig) -> Scene:
        try:
            routes = [self.config.route(route) for route in settings.routes or ()]
        except ConfigError:
            raise SceneSettingError("routes", "each route must be usable") from None
        if problem := next(embedding_scenes.route_problems(routes), None):
            raise SceneSettingError("routes", problem)
        scene = embedding_scene(name, settings, routes)
        if not self.config.privacy.store_messages:
            scene.problems.append(InvalidInput(f"Scene '{name}' {embedding_scenes.NEEDS_STORAGE}"))
        return scene

    def build_version(
        self,
        name: str,
        settings: SceneConfig,
        version: str | None,
        variant: str | None,
        track: Track = "current",
    ) -> Scene:
        if settings.embeds:
            raise ConfigError(f"Scene '{name}' makes embeddings, and has no prompt versions.")
        try:
            prompt = self.prompts.get(settings.prompt, version, variant)
        except ConfigError as error:
            raise SceneSettingError("prompt", str(error)) from None
        if version is None and prompt.source.version is not None:
            raise SceneSettingError(
                "prompt", f"name a version, such as `version: {prompt.version}`"
            )
        if settings.chat_variable not in (None, *prompt.inputs):
            problem = f"{prompt.file} has no input '{settings.chat_variable}'"
            raise SceneSettingError("chat_variable", problem)
        schema, model = _output(settings, prompt)
        try:
            routes, sampling = self._routes(settings, prompt), _sampling(settings, prompt)
        except SceneSettingError as error:  # A lookalike in the frontmatter may be the cause.
            raise SceneSettingError(error.key, "\n".join([str(error), *prompt.mistakes])) from None
        problems = self._problems(name, settings, prompt)
        return Scene(name, settings, prompt, routes, sampling, schema, model, problems, track)

    def _routes(self, settings: SceneConfig, prompt: Prompt) -> list[str]:
        if settings.routes:
            return settings.routes
        if prompt.model is None and self.config.default_routes:
            return self.config.default_routes
        if prompt.model is None:
            problem = (
                f"{prompt.file} names no model: give the scene `routes`, or set default_routes"
            )
            raise SceneSettingError("prompt", problem)
        try:
            return [self.config.route_for_model(prompt.model)]
        except ConfigError as error:
            raise SceneSettingError("prompt", f"{prompt.file}: {error}") from None

    def _problems(self, name: str, settings: SceneConfig, prompt: Prompt) -> list[SceneError]:
        problems: list[SceneError] = []
        if violation := self.lock.violation(prompt):
            problems.append(PromptRefused(violation))
        if (tokens := estimate_tokens(prompt.system)) > settings.max_system_tokens:
            problems.append(
                InvalidInput(
                    f"{prompt.file}: the system section is about {tokens:,} tokens, "
                    f"and scene '{name}' has max_system_tokens {settings.max_system_tokens:,}."
                )
            )
        if settings.user_facing and (missing := self.config.missing_clauses(prompt.system)):
            problems.append(
                PromptRefused(
                    f"{prompt.file}: scene '{name}' is user-facing, and its system section lacks "
                    f"these compliance clauses: {'; '.join(missing)}"
                )
            )
        impossible = prompt.impossible_output if settings.output_schema is None else None
        for found in contradictions(settings.output_schema):
            if found.is_fatal:
                place: KeyPath = ["scenes", name, "output_schema", *found.path]
                impossible = self.document.locate(place, found.problem)
        return [*problems, PromptRefused(impossible)] if impossible else problems


def _sampling(settings: SceneConfig, prompt: Prompt) -> Sampling:
    try:
        from_file = Document(dict(prompt.config), f"{prompt.file}: config").validate(Sampling)
    except ConfigError as error:
        raise SceneSettingError("prompt", str(error)) from None
    cap = settings.max_output_tokens
    if "max_output_tokens" not in settings.model_fields_set:  # A file can only lower the default.
        cap = min(cap, from_file.max_output_tokens or cap)
    own = settings.model_dump(include={"temperature", "top_p", "stop"})
    return Sampling(**own, max_output_tokens=cap).with_defaults_from(from_file)


def _output(settings: SceneConfig, prompt: Prompt) -> tuple[str | None, str | None]:
    """Return the output schema's text, and the name of its registered model if it has one."""
    declared = settings.output_schema
    if declared is None:
        return prompt.output_schema, prompt.output_model
    if isinstance(declared, str):
        if model := schemas.registered_model(declared):
            return schemas.schema_text(model), declared
        raise SceneSettingError(
            "output_schema",
            f"no schema is registered as '{declared}'. Register its model with "
            "scenecall.register_schema, in a module listed under `imports`.",
        )
    try:
        schemas.compile_schema(text := schemas.schema_text(declared))
    except (ValueError, TypeError) as error:
        raise SceneSettingError("output_schema", f"not a valid JSON Schema: {error}") from None
    return text, None
