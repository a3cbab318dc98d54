"""A scene's settings in scenecall.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from scenecall.content.sampling import Stops
from scenecall.content.vectors import MAX_DIMENSIONS
from scenecall.helpers.text import NAME, NAME_RULE
from scenecall.helpers.yamltext import Section
from scenecall.wire import EMBEDDING, MAX_DEADLINE_SECONDS

DEFAULT_PATIENCE_SECONDS = 15
DEFAULT_DEADLINE_SECONDS = 600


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


class CanaryConfig(Section):
    version: Name | None = None
    """The version of the prompt to try. Give this or `variant`."""
    variant: Name | None = None
    """The variant of a flat `.prompt` file to try."""
    percent: float = Field(ge=0, le=100)
    """The share of the scene's calls that the canary gets."""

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
    """An `embedding` scene turns texts into vectors, and has no prompt. See docs/embeddings.md."""
    dimensions: int | None = Field(None, ge=1, le=MAX_DIMENSIONS)
    """The length of an embedding scene's vectors. Default: the model's own."""
    prompt: Name
    """The id of the prompt. Only a chat scene has one. See docs/prompts.md."""
    version: Name | None = None
    """The version of the prompt. It is required, except for a flat `.prompt` file."""
    variant: Name | None = None
    """The variant of a flat `.prompt` file."""
    routes: Routes | None = None
    """The routes to try, in order. Each is `provider/model`, split at the first slash. Default:
    the prompt's `model`, or else `default_routes`."""
    canary: CanaryConfig | None = None
    """Another version, which gets a share of the calls. See docs/releasing.md#canaries."""
    core: bool = False
    """Whether a changed prompt must pass an evaluation and a canary before it serves all calls.
    See docs/releasing.md#core-scenes."""
    min_pass_rate: float = Field(1, gt=0, le=1)
    """The share of the golden set that must pass in `scenecall eval`."""
    min_canary_calls: int = Field(20, ge=0)
    """How many calls a core scene's canary must answer before it may serve all calls."""
    critical: bool = False
    """Whether calls go on after the daily budget is spent. Their cost is still counted."""
    user_facing: bool = True
    """Whether the system section must contain the `compliance` clauses."""
    thinking: bool = False
    """Whether the model may reason before it answers."""
    temperature: float | None = Field(None, ge=0, le=2)
    """How random the answer is. Default: the prompt's, or else the provider's. It is adapted to
    each route, as are `top_p` and `stop`. See docs/providers.md#what-is-adapted."""
    top_p: float | None = Field(None, gt=0, le=1)
    """The nucleus sampling threshold. Default: the prompt's, or else the provider's."""
    stop: Stops | None = None
    """Texts that end the answer. Default: the prompt's, or else the provider's."""
    max_system_tokens: Tokens = 800
    """The limit for the system section. See docs/prompts.md#token-limits."""
    max_input_tokens: Tokens = 3700
    """The limit for all that is sent, apart from the system section. The default does not apply
    if `max_total_input_tokens` is set."""
    max_total_input_tokens: Tokens | None = None
    """The limit for all that is sent, including the system section."""
    max_output_tokens: Tokens = 800
    """The limit for the answer."""
    attempts_per_route: int = Field(3, ge=1, le=100)
    """How often one request is tried on one route, when the fault is temporary. If you leave
    this out, a call may try more often. See docs/weather.md#patience."""
    reasks: int = Field(2, ge=0, le=20)
    """How many more requests one route gets after an invalid answer."""
    max_attempts: int = Field(10, ge=1, le=100)
    """The most requests for the whole call."""
    attempt_timeout_seconds: float = Field(60, gt=0, le=3600)
    """The time limit for one request, from its start to its end."""
    deadline_seconds: float = Field(DEFAULT_DEADLINE_SECONDS, gt=0, le=MAX_DEADLINE_SECONDS)
    """The time limit for the whole call."""
    patience_seconds: float = Field(DEFAULT_PATIENCE_SECONDS, ge=0, le=MAX_DEADLINE_SECONDS)
    """How long a call from a client, a command or HTTP waits for its last usable route. See
    docs/weather.md#patience."""
    cache_seconds: float = Field(0, ge=0, le=365 * 86_400)
    """How long equal requests within a tenant share one answer. 0 turns sharing off. See
    docs/cache.md."""
    attempt_mode: Literal["activity", "local"] = "activity"
    """`local` runs a call's first try as a local activity. That is faster for short calls. See
    docs/local-attempts.md."""
    chat_variable: str | None = None
    """The input that a chat message fills. Default: the prompt's only required input. See
    docs/http.md#from-any-openai-client."""
    caller_system: Literal["refuse", "append"] = "refuse"
    """What to do with a caller's system message. `append` puts it after the scene's own. See
    docs/frameworks.md."""
    output_schema: Any = None
    """A JSON Schema for the answer, or the name of a model that was given to `register_schema`.
    Default: the prompt's."""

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
