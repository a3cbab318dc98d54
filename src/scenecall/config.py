"""scenecall.yaml, and the environment variables that adjust it."""

import json
import os
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from scenecall.errors import ConfigError
from scenecall.money import to_nanos
from scenecall.providers.routes import ProviderConfig, Route, resolve_route
from scenecall.text import NAME, NAME_RULE, read_text
from scenecall.wire import DEFAULT_TASK_QUEUE, MAX_DEADLINE_SECONDS
from scenecall.yamltext import Document, Section

DEFAULT_CONFIG = "scenecall.yaml"
CONFIG_VARIABLE = "SCENECALL_CONFIG"
OVERRIDES_VARIABLE = "LLM_SCENE_OVERRIDES_JSON"
PREFIX_MODE_VARIABLE = "LLM_CACHE_PREFIX_MODE"

PrefixMode = Literal["strict", "warn", "off"]


def _name(value: Any) -> str:
    if isinstance(value, float):  # 1.10 has become 1.1 by now.
        raise ValueError("put this in quotes, or YAML reads it as a number")
    text = str(value) if type(value) is int else value
    if not isinstance(text, str) or not NAME.fullmatch(text):
        raise ValueError(f"a name is {NAME_RULE}")
    return text


def _timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone such as Asia/Shanghai") from None
    return name


Name = Annotated[str, BeforeValidator(_name)]
Amount = Annotated[Decimal, Field(ge=0, le=1_000_000_000)]
Tokens = Annotated[int, Field(ge=1, le=10_000_000)]


class BudgetConfig(Section):
    daily: Amount
    critical_ceiling: Amount | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] = "Asia/Shanghai"

    @model_validator(mode="after")
    def _ceiling_above_cap(self) -> Self:
        if self.critical_ceiling is not None and self.critical_ceiling < self.daily:
            raise ValueError("critical_ceiling is below daily")
        return self

    def day(self, now: datetime) -> date:
        return now.astimezone(ZoneInfo(self.timezone)).date()

    def limit_nanos(self, critical: bool) -> int | None:
        limit = self.critical_ceiling if critical else self.daily
        return None if limit is None else to_nanos(limit)


class SceneConfig(Section):
    prompt: Name
    version: Name
    routes: list[str] = Field(min_length=1, max_length=20)
    critical: bool = False
    user_facing: bool = True
    thinking: bool = False
    temperature: float | None = Field(None, ge=0, le=2)
    max_system_tokens: Tokens = 800
    max_input_tokens: Tokens = 3700
    max_output_tokens: Tokens = 800
    attempts_per_route: int = Field(3, ge=1, le=100)
    reasks: int = Field(2, ge=0, le=20)
    max_attempts: int = Field(10, ge=1, le=100)
    attempt_timeout_seconds: float = Field(60, gt=0, le=3600)
    deadline_seconds: float = Field(600, gt=0, le=MAX_DEADLINE_SECONDS)
    chat_variable: str | None = None
    output_schema: Any = None

    @field_validator("routes")
    @classmethod
    def _each_once(cls, routes: list[str]) -> list[str]:
        if len(set(routes)) < len(routes):
            raise ValueError("a route is listed twice; raise attempts_per_route instead")
        return routes

    @field_validator("output_schema")
    @classmethod
    def _schema_or_name(cls, value: Any) -> Any:
        if not isinstance(value, dict | str | None):
            raise ValueError("give a JSON Schema, or the name of a registered schema")
        return value


class Config(Section):
    currency: Annotated[str, Field(pattern="^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "CNY"
    task_queue: str = Field(DEFAULT_TASK_QUEUE, min_length=1, max_length=200)
    imports: list[str] = Field(default_factory=list)
    model_aliases: dict[str, str] = Field(default_factory=dict)
    key_lifetime_days: float = Field(30, gt=0, le=3650)
    register_search_attributes: bool = True
    budget: BudgetConfig
    providers: dict[Name, ProviderConfig]
    scenes: dict[Name, SceneConfig] = Field(default_factory=dict)

    def route(self, name: str) -> Route:
        return resolve_route(name, self.providers, self.currency)


def config_path(given: str | Path | None = None) -> Path:
    return Path(given or os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG)


def load_config(path: Path) -> tuple[Config, Document]:
    """The config with any overrides applied, and the document, to locate later problems in."""
    if not path.exists():
        raise ConfigError(
            f"There is no {path}. Run `scenecall init` to start a project, "
            f"or set {CONFIG_VARIABLE} to the path of its config."
        )
    document = Document.parse(read_text(path), str(path))
    if not isinstance(document.data, dict):
        raise ConfigError(f"{path}: expected settings such as `budget`, `providers` and `scenes`")
    config = document.validate(Config)
    if overrides := _read_overrides(config):
        scenes = {
            name: scene.model_dump(exclude_unset=True) | overrides.get(name, {})
            for name, scene in config.scenes.items()
        }
        merged = document.data | {"scenes": scenes}
        config = Document(merged, OVERRIDES_VARIABLE).validate(Config)
        document.source += f" (with {OVERRIDES_VARIABLE})"
    return config, document


def _read_overrides(config: Config) -> dict[str, dict[str, Any]]:
    try:
        overrides = json.loads(os.environ.get(OVERRIDES_VARIABLE, "").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{OVERRIDES_VARIABLE} is not valid JSON: {error}") from None
    if not isinstance(overrides, dict) or not all(isinstance(o, dict) for o in overrides.values()):
        raise ConfigError(f'{OVERRIDES_VARIABLE} should be like {{"scene": {{"version": "v2"}}}}')
    if unknown := sorted(overrides.keys() - config.scenes.keys()):
        raise ConfigError(f"{OVERRIDES_VARIABLE}: the config has no scene '{unknown[0]}'")
    return overrides


def prefix_mode() -> PrefixMode:
    match os.environ.get(PREFIX_MODE_VARIABLE, "").strip().lower() or "strict":
        case "strict" | "warn" | "off" as mode:
            return mode
        case other:
            raise ConfigError(f"{PREFIX_MODE_VARIABLE} is '{other}'; use strict, warn or off")
