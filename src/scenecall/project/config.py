"""scenecall.yaml, and the environment variables that adjust it."""

import json
import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from scenecall.content.sampling import Stops
from scenecall.content.vectors import MAX_DIMENSIONS
from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes
from scenecall.helpers.hosts import is_loopback
from scenecall.helpers.text import NAME, NAME_RULE, read_text
from scenecall.helpers.yamltext import Document, Section
from scenecall.project.agent_config import AgentConfig, agent_problems
from scenecall.project.budget_config import BudgetConfig
from scenecall.project.mcp_servers import McpServerConfig
from scenecall.providers.routes import ProviderConfig, Route, resolve_route
from scenecall.wire import DEFAULT_TASK_QUEUE, EMBEDDING, MAX_DEADLINE_SECONDS

DEFAULT_CONFIG = "scenecall.yaml"
CONFIG_VARIABLE = "SCENECALL_CONFIG"
OVERRIDES_VARIABLE = "LLM_SCENE_OVERRIDES_JSON"
DEFAULT_PATIENCE_SECONDS = 15
PREFIX_MODE_VARIABLE = "LLM_CACHE_PREFIX_MODE"

_NOT_OVERRIDABLE = {"core", "min_pass_rate", "min_canary_calls", "user_facing"}

PrefixMode = Literal["strict", "warn", "off"]


def _name(value: Any) -> str:
    if isinstance(value, float):  # 1.10 has become 1.1 by now.
        raise ValueError("put this in quotes, or YAML reads it as a number")
    text = str(value) if type(value) is int else value
    if not isinstance(text, str) or not NAME.fullmatch(text):
        raise ValueError(f"a name is {NAME_RULE}")
    return text


def _no_repeats(routes: list[str]) -> list[str]:
    if len(set(routes)) < len(routes):
        raise ValueError("a route is listed twice; raise attempts_per_route instead")
    return routes


Name = Annotated[str, BeforeValidator(_name)]
Tokens = Annotated[int, Field(ge=1, le=10_000_000)]
Routes = Annotated[list[str], Field(min_length=1, max_length=20), AfterValidator(_no_repeats)]


class PrivacyConfig(Section):
    store_messages: bool = True
    retention_days: float | None = Field(30, gt=0, le=36_500)


class PromptSource(Section):
    path: str | None = None
    url: str | None = None
    sha256: Annotated[str, Field(pattern="^[0-9A-Fa-f]{64}$")] | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.path) == bool(self.url) or (self.path and self.sha256):
            raise ValueError("give a path, or a url with an optional sha256")
        url = urlsplit(self.url or "https://host/name.prompt")
        if url.scheme not in ("http", "https") or not url.path.lower().endswith(".prompt"):
            raise ValueError("give the https:// URL of a .prompt file")
        if url.scheme == "http" and not (is_loopback(url.hostname) or self.sha256):
            raise ValueError("anyone on the way could change it: use https://, or pin its sha256")
        return self


class CanaryConfig(Section):
    version: Name | None = None
    variant: Name | None = None
    percent: float = Field(ge=0, le=100)

    @model_validator(mode="after")
    def _names_a_candidate(self) -> Self:
        if self.version is None and self.variant is None:
            raise ValueError("give the version, or the variant, to try")
        return self


_FOR_EMBEDDING = {
    *("kind", "routes", "dimensions", "critical", "max_input_tokens", "attempts_per_route"),
    *("max_attempts", "attempt_timeout_seconds", "deadline_seconds", "patience_seconds"),
    *("cache_seconds", "attempt_mode"),
}


class SceneConfig(Section):
    kind: Literal["chat", "embedding"] = "chat"
    dimensions: int | None = Field(None, ge=1, le=MAX_DIMENSIONS)
    prompt: Name
    version: Name | None = None
    variant: Name | None = None
    routes: Routes | None = None
    canary: CanaryConfig | None = None
    core: bool = False
    min_pass_rate: float = Field(1, gt=0, le=1)
    min_canary_calls: int = Field(20, ge=0)
    critical: bool = False
    user_facing: bool = True
    thinking: bool = False
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    stop: Stops | None = None
    max_system_tokens: Tokens = 800
    max_input_tokens: Tokens = 3700
    max_total_input_tokens: Tokens | None = None
    max_output_tokens: Tokens = 800
    attempts_per_route: int = Field(3, ge=1, le=100)
    reasks: int = Field(2, ge=0, le=20)
    max_attempts: int = Field(10, ge=1, le=100)
    attempt_timeout_seconds: float = Field(60, gt=0, le=3600)
    deadline_seconds: float = Field(600, gt=0, le=MAX_DEADLINE_SECONDS)
    patience_seconds: float = Field(DEFAULT_PATIENCE_SECONDS, ge=0, le=MAX_DEADLINE_SECONDS)
    cache_seconds: float = Field(0, ge=0, le=365 * 86_400)
    attempt_mode: Literal["activity", "local"] = "activity"
    """`local` runs a call's first try as a local activity, which is faster for short calls."""
    chat_variable: str | None = None
    caller_system: Literal["refuse", "append"] = "refuse"
    output_schema: Any = None

    @model_validator(mode="before")
    @classmethod
    def _fits_its_kind(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("kind") != "embedding":
            if given.get("dimensions") is not None:
                raise ValueError("only a scene of `kind: embedding` has dimensions")
            return given
        own = {key for key, value in given.items() if (key, value) != ("prompt", EMBEDDING)}
        if for_chat := sorted((own & cls.model_fields.keys()) - _FOR_EMBEDDING):
            raise ValueError(f"a scene of `kind: embedding` has no {for_chat[0]}")
        if given.get("routes") is None:
            raise ValueError("give it `routes`, such as [glm/embedding-3]")
        return given | {"prompt": EMBEDDING}

    @property
    def embeds(self) -> bool:
        return self.kind == "embedding"

    @field_validator("output_schema")
    @classmethod
    def _schema_or_name(cls, value: Any) -> Any:
        if not isinstance(value, dict | str | None):
            raise ValueError("give a JSON Schema, or the name of a registered schema")
        return value

    def why_no_caller_system(self, scene: str) -> str | None:
        """Return why a caller's system message is refused, or None if the scene takes one."""
        if self.caller_system == "append":
            return None
        return (
            "the system message comes from the scene's prompt. To add the caller's after it, "
            f"give scene '{scene}' the setting `caller_system: append`."
        )

    def total_input_limit(self, system: int) -> int:
        """Return the most tokens that may be sent, with a system section of this size."""
        own = self.max_input_tokens + system
        if (total := self.max_total_input_tokens) is None:
            return own
        return min(total, own) if "max_input_tokens" in self.model_fields_set else total

    def exceeded_input_limit(self, total: int, system: int) -> tuple[int, str] | None:
        """Return the tokens that are over a limit, with that setting and its value, or None.

        `total` counts all that is sent, and `system` the system section within it.
        """
        if (total_limit := self.max_total_input_tokens) is not None:
            if total > total_limit:
                setting = f"max_total_input_tokens {total_limit:,}"
                return total, f"{setting}, which counts the system section too"
            if "max_input_tokens" not in self.model_fields_set:  # The total replaces its default.
                return None
        if total - system > self.max_input_tokens:
            return total - system, f"max_input_tokens {self.max_input_tokens:,}"
        return None


class Config(Section):
    currency: Annotated[str, Field(pattern="^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "CNY"
    task_queue: str = Field(DEFAULT_TASK_QUEUE, min_length=1, max_length=200)
    imports: list[str] = Field(default_factory=list)
    dev_modules: list[str] | None = None
    client_factory: str | None = None
    model_aliases: dict[str, str] = Field(default_factory=dict)
    default_routes: Routes | None = None
    prompt_sources: list[PromptSource] = Field(default_factory=list, max_length=100)
    compliance: dict[str, Annotated[str, Field(pattern=r"\S")]] = Field(default_factory=dict)
    mcp_servers: dict[Name, McpServerConfig] = Field(default_factory=dict)
    key_lifetime_days: float = Field(30, gt=0, le=3650)
    register_search_attributes: bool = True
    privacy: PrivacyConfig = PrivacyConfig()
    budget: BudgetConfig
    providers: dict[Name, ProviderConfig]
    scenes: dict[Name, SceneConfig] = Field(default_factory=dict)
    agents: dict[Name, AgentConfig] = Field(default_factory=dict)

    @field_validator("compliance", mode="before")
    @classmethod
    def _named_or_listed(cls, clauses: Any) -> Any:
        return {str(text): text for text in clauses} if isinstance(clauses, list) else clauses

    @field_validator("client_factory")
    @classmethod
    def _names_a_function(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", name):
            raise ValueError("write it as module:function, such as myapp.temporal:connect")
        return name

    def route(self, name: str) -> Route:
        return resolve_route(name, self.providers, self.currency)

    def route_for_model(self, model: str) -> str:
        """Return the route for a model's name, as given in a prompt file or a call."""
        name = self.model_aliases.get(model, model)
        if name.partition("/")[0] not in self.providers:
            raise ConfigError(
                f"the model '{model}' is not a route. Map it to one in model_aliases."
            )
        self.route(name).require_chat()
        return name

    def missing_clauses(self, system: str) -> list[str]:
        """Return the compliance clauses that `system` lacks, ignoring whitespace and case."""
        return [
            text if name == text else f"{name} ({text.strip()})"
            for name, text in self.compliance.items()
            if _without_space_or_case(text) not in _without_space_or_case(system)
        ]


def _without_space_or_case(text: str) -> str:
    visible = re.sub(rf"[\s{lookalikes.INVISIBLE}]", "", text)
    return unicodedata.normalize("NFC", visible).casefold()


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
