"""A provider's settings, and the route that they make with one of its models."""

import os
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, PrivateAttr, field_validator, model_validator

from scenecall.content.messages import MAX_FILLER_BYTES
from scenecall.errors import ConfigError
from scenecall.helpers.money import MAX_AMOUNT
from scenecall.helpers.yamltext import Section
from scenecall.providers.extra_body import thinking_budget, turns_thinking_on
from scenecall.providers.kinds import PROFILES
from scenecall.providers.prices import Price, price_table
from scenecall.providers.profile import CapField, OutputCap, Profile

MAX_KEYS = 100

# The budget's hold is worked out from these, so a config cannot override them.
_RESERVED_FIELDS = {
    *("model", "messages", "max_tokens", "max_completion_tokens"),
    *("n", "best_of", "stream", "stream_options", "tools"),
}


class BreakerConfig(Section):
    failures: int = Field(5, ge=1)
    """How many failures in a row open the breaker."""
    cooldown_seconds: float = Field(30, gt=0, le=86_400)
    """How long the breaker stays open."""


class _Limits(Section):
    max_concurrent: int | None = Field(None, ge=1)
    """The most requests in flight, across all workers. Further calls wait."""
    requests_per_minute: int | None = Field(None, ge=1)
    """The most requests in any minute, across all workers. Further calls wait. See
    docs/weather.md#rate-limits."""
    tokens_per_minute: int | None = Field(None, ge=1)
    """The most tokens in any minute, counting input and output together. Further calls wait."""


class ModelConfig(_Limits):
    price: Price | None = None
    """The model's prices, per million tokens. Default: the built-in ones. See
    docs/providers.md#prices."""
    always_thinks: bool | None = None
    """Whether the model reasons even when it is told not to. The budget then sets money aside
    for that. Default: the built-in value, or else `false`."""
    reasoning_allowance: int = Field(4096, ge=0, le=1_000_000)
    """Tokens that are added to the output cap when the model reasons."""
    image_tokens: int | None = Field(None, ge=0, le=1_000_000)
    """The most tokens that one image is billed as. 0 means that the model takes no images.
    Default: the built-in value, or else 0."""
    max_tokens_field: CapField | None = None
    """The request field that carries the output cap. It wins over the provider's setting."""
    batch_size: int | None = Field(None, ge=1, le=256)
    """The most texts to embed in one request. Default: the built-in value. See
    docs/embeddings.md#models."""
    same_as: str | None = Field(None, min_length=1, max_length=200)
    """Another name of this embedding model, so that a scene may fail over between the two. See
    docs/embeddings.md#failover."""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    """More fields to send in each request."""

    @field_validator("extra_body")
    @classmethod
    def _nothing_reserved(cls, body: dict[str, Any]) -> dict[str, Any]:
        if reserved := sorted(_RESERVED_FIELDS.intersection(body)):
            raise ValueError(f"'{reserved[0]}' cannot be set here: the budget depends on it")
        return body


class ProviderConfig(_Limits):
    kind: str
    """`deepseek`, `glm`, `qwen`, `kimi`, `doubao`, or `openai` for any compatible server."""
    base_url: str | None = None
    """The address of the API. Default: the kind's own."""
    api_key_env: str | list[str] | None = None
    """The environment variable that holds the key. A list of variables makes a pool of keys, and
    `null` means no key. Default: the kind's own variable. See docs/providers.md#kinds and
    docs/weather.md#a-pool-of-keys."""
    breaker: BreakerConfig | None = None
    """A fixed rule for the breaker, in place of the adaptive one. See docs/weather.md#breakers."""
    models: dict[str, ModelConfig] = Field(default_factory=dict)
    """Settings for single models, by the model's name."""
    filed_models: dict[str, str | None] | None = None
    """The only models that may be called. Give a list, or a mapping of names to filing numbers.
    Default: no model for `glm`, and every model for other kinds. See
    docs/providers.md#turning-glm-on."""
    response_format: Literal["json_object", "json_schema", "none"] = "json_object"
    """How a request asks for JSON. `json_schema` is not for `deepseek` or `glm`."""
    max_tokens_field: CapField | None = None
    """The request field that carries the output cap. Default: the kind's own. See
    docs/providers.md#the-output-cap."""
    reasoning_filler: str = Field("(none)", max_length=MAX_FILLER_BYTES // 4)
    """Sent as the reasoning of an earlier turn that has none. See
    docs/replies.md#what-goes-back-with-a-tool-call."""
    low_balance: Decimal | None = Field(None, ge=0, le=MAX_AMOUNT)
    """For `deepseek` only. Workers watch the account's balance, and send an alert when it is
    below this amount. See docs/alerts.md#the-balance."""
    _simulated_host: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _tells_its_balance(self) -> Self:
        if self.low_balance is not None and self.profile.balance_path is None:
            raise ValueError(f"kind '{self.kind}' does not tell its balance, so drop low_balance")
        return self

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in PROFILES:
            raise ValueError(f"the kinds are {', '.join(map(repr, PROFILES))}")
        return kind

    @field_validator("filed_models", mode="before")
    @classmethod
    def _list_or_mapping(cls, value: Any) -> Any:
        if isinstance(value, list) and all(isinstance(name, str) for name in value):
            return dict.fromkeys(value)
        if isinstance(value, dict):
            return value
        raise ValueError("give a list of model names, or a mapping of names to filing numbers")

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("give an http:// or https:// URL")
            if "@" in parts.netloc or parts.query:
                raise ValueError("leave credentials and queries out of the URL; use api_key_env")
        return url

    @field_validator("api_key_env", mode="before")
    @classmethod
    def _names_not_keys(cls, given: Any) -> Any:
        names = given if isinstance(given, list) else [] if given is None else [given]
        if not all(
            isinstance(n, str) and re.fullmatch(r"[A-Za-z_]\w*", n, re.ASCII) for n in names
        ):
            raise ValueError("give the name of an environment variable, not the key itself")
        if isinstance(given, list) and not 1 <= len(set(names)) == len(names) <= MAX_KEYS:
            raise ValueError(f"a pool lists 1 to {MAX_KEYS} variables, each once")
        return given

    @property
    def profile(self) -> Profile:
        return PROFILES[self.kind].at_host(self.host)

    @property
    def url(self) -> str:
        return self.base_url or PROFILES[self.kind].base_url

    @property
    def host(self) -> str:
        """The host that the config names, even while the simulator stands in for it."""
        return self._simulated_host or urlsplit(self.url).hostname or ""

    @property
    def filings(self) -> dict[str, str | None] | None:
        """The models that may be called, with their filing numbers. None if all may be."""
        return {} if self.filed_models is None and self.profile.needs_filing else self.filed_models

    def without_key(self, base_url: str) -> Self:
        """Return these settings for a simulator that stands in for the provider."""
        settings = self.model_copy(update={"base_url": base_url, "api_key_env": None})
        settings._simulated_host = self.host
        return settings

    @property
    def key_pool(self) -> list[str]:
        """The variables of a pool of keys. Empty for a provider with one key, or none."""
        return self.api_key_env if isinstance(self.api_key_env, list) else []

    def api_keys(self) -> dict[str, str]:
        """Read the keys from the environment, by variable. A server may ask for none."""
        named = "api_key_env" in self.model_fields_set
        given = self.api_key_env if named else self.profile.api_key_variable
        variables = [given] if isinstance(given, str) else given or []
        return {variable: _read_key(variable) for variable in variables}


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise ConfigError(f"{variable} is not set")
    if not re.fullmatch(r"[!-~]+", key):
        raise ConfigError(f"{variable} holds spaces or characters that no API key has")
    return key


@dataclass(frozen=True)
class Route:
    provider: str
    model: str
    settings: ProviderConfig
    options: ModelConfig
    profile: Profile
    price: Price
    always_thinks: bool
    image_tokens: int
    """The most that one image is billed as. 0 for a model that takes none."""

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def filed(self) -> bool:
        return self.settings.filings is None or self.model in self.settings.filings

    @property
    def filing_number(self) -> str | None:
        return (self.settings.filings or {}).get(self.model)

    @property
    def batch_size(self) -> int:
        """The most texts to embed in one request."""
        known = price_table().models.get(self.model)
        built_in = known.batch_size if known else None
        return self.options.batch_size or built_in or self.profile.embedding_batch_size

    @property
    def vector_model(self) -> str:
        """A name that is equal for routes whose vectors compare. A publisher is no part of it."""
        return (self.options.same_as or self.model).rpartition("/")[2].casefold() or self.model

    def require_chat(self) -> None:
        """Raise ConfigError if the budget could not hold an answer from this route."""
        if not self.price.has_output:
            raise ConfigError(
                f"route '{self.name}' has no output price, so only a scene of `kind: embedding` "
                f"can use it. For chat, set providers.{self.provider}.models.{self.model}"
                ".price.output."
            )

    def thinks(self, asked_to_think: bool) -> bool:
        return asked_to_think or self.always_thinks

    @property
    def chosen_cap_field(self) -> CapField | None:
        return self.options.max_tokens_field or self.settings.max_tokens_field

    def cap_fields(self, answer_tokens: int, thinking: bool) -> dict[str, int]:
        """Return the fields that bound the output. Reasoning gets room of its own."""
        reasoning = self.options.reasoning_allowance if self.thinks(thinking) else None
        cap = OutputCap(answer_tokens, reasoning, self.chosen_cap_field, self.options.extra_body)
        return self.profile.cap_fields(cap)

    def output_cap(self, answer_tokens: int, thinking: bool) -> int:
        """Return the most output tokens that a request can be billed for."""
        sent = self.cap_fields(answer_tokens, thinking)
        if "max_tokens" in sent:  # A server that takes a thinking budget may spend it on top.
            most = sent["max_tokens"] + thinking_budget(sent | self.options.extra_body)
        else:
            most = sent["max_completion_tokens"]
        return most + self.profile.cap_overrun_tokens


def split_route(name: str) -> tuple[str, str]:
    provider, _, model = name.partition("/")
    return provider, model


def resolve_route(name: str, providers: dict[str, ProviderConfig], currency: str) -> Route:
    provider, model = split_route(name)
    if not re.fullmatch(r"[^\s\x00]{1,200}", model):
        raise ConfigError(f"route '{name}' is not of the form provider/model")
    if provider not in providers:
        raise ConfigError(
            f"route '{name}' names the provider '{provider}', which is not under `providers`"
        )
    settings = providers[provider]
    options = settings.models.get(model, ModelConfig())
    known = price_table().models.get(model)
    price = options.price or (known.prices.get(currency) if known else None)
    if price is None:
        if model in price_table().retired:
            raise ConfigError(f"route '{name}': {model} was retired. Use deepseek-flash.")
        raise ConfigError(
            f"route '{name}' has no price in {currency}, so the budget could not hold it. "
            f"Set providers.{provider}.models.{model}.price."
        )
    profile = settings.profile.for_model(model)
    if known and options.price is None and _leaves_reasoning_unbounded(profile, known.kind):
        raise ConfigError(
            f"route '{name}' has no price under kind {settings.kind}, whose output cap does not "
            f"bound this model's reasoning. Use a provider of kind {known.kind}."
        )
    if profile.cache_write_markup is not None:
        price = price.with_cache_write(profile.cache_write_markup)
    always_thinks = options.always_thinks
    if always_thinks is None:
        always_thinks = profile.cannot_stop_thinking(model) or bool(known and known.always_thinks)
    if profile.reads_thinking_from_extra_body and turns_thinking_on(options.extra_body):
        always_thinks = True
    image_tokens = options.image_tokens
    if image_tokens is None:
        image_tokens = known.image_tokens if known else 0
    cap_field = options.max_tokens_field or settings.max_tokens_field
    cap = OutputCap(1, options.reasoning_allowance, cap_field, options.extra_body)
    if unwanted := profile.fields_against_cap(cap):
        kept = {key: value for key, value in options.extra_body.items() if key not in unwanted}
        options = options.model_copy(update={"extra_body": kept})
    return Route(provider, model, settings, options, profile, price, always_thinks, image_tokens)


def _leaves_reasoning_unbounded(profile: Profile, vendor: str) -> bool:
    """Return whether a vendor's models need a cap of their own, which the profile does not send."""
    needs_own_cap = PROFILES[vendor].max_tokens_bounds_reasoning is False
    return needs_own_cap and profile.max_tokens_bounds_reasoning is not False
