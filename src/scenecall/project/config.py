"""The settings in scenecall.yaml."""

import re
import unicodedata
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from scenecall.errors import ConfigError
from scenecall.helpers import lookalikes
from scenecall.helpers.hosts import is_loopback
from scenecall.helpers.yamltext import Section
from scenecall.project.agent_config import AgentConfig
from scenecall.project.budget_config import BudgetConfig
from scenecall.project.mcp_servers import McpServerConfig
from scenecall.project.scene_config import Name, Routes, SceneConfig
from scenecall.providers.routes import ProviderConfig, Route, resolve_route
from scenecall.wire import DEFAULT_TASK_QUEUE


class PrivacyConfig(Section):
    store_messages: bool = True
    """Whether messages and answers are written to the ledger. Some features need them."""
    retention_days: float | None = Field(30, gt=0, le=36_500)
    """After this many days, messages and answers are erased from the ledger. `null` keeps them."""


class PromptSource(Section):
    path: str | None = None
    """A folder of prompts, or one prompt file. Give this or `url`."""
    url: str | None = None
    """The URL of a `.prompt` file, which is fetched at start-up."""
    sha256: Annotated[str, Field(pattern="^[0-9A-Fa-f]{64}$")] | None = None
    """The hash that the file at `url` must have. Plain `http:` needs it, except on loopback."""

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


class Config(Section):
    currency: Annotated[str, Field(pattern="^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "CNY"
    """The currency of prices and budgets, as three letters. A ledger can never change it."""
    task_queue: str = Field(DEFAULT_TASK_QUEUE, min_length=1, max_length=200)
    """The Temporal task queue on which workers serve the scenes."""
    imports: list[str] = Field(default_factory=list)
    """Modules beside the config that every worker and command imports. Use them to register
    schemas, prompts, partials and helpers."""
    dev_modules: list[str] | None = None
    """The modules or folders in which `scenecall dev` finds your flows. Default: `workflows/`
    and `activities/`. See docs/running.md#flows-under-dev."""
    client_factory: str | None = None
    """A function that makes the Temporal client of every process, as `module:function`. See
    docs/encryption.md."""
    model_aliases: dict[str, str] = Field(default_factory=dict)
    """Maps a model's name, such as another vendor's in a `.prompt` file, to one of your routes."""
    default_routes: Routes | None = None
    """The routes for a scene that has no `routes`, and whose prompt names no model."""
    prompt_sources: list[PromptSource] = Field(default_factory=list, max_length=100)
    """More places to load prompts from. See docs/dotprompt.md#where-prompts-come-from."""
    compliance: dict[str, Annotated[str, Field(pattern=r"\S")]] = Field(default_factory=dict)
    """Clauses that the system section of each user-facing scene must contain. Give a list, or a
    mapping of names to clauses. See docs/releasing.md#compliance."""
    mcp_servers: dict[Name, McpServerConfig] = Field(default_factory=dict)
    """The MCP servers whose tools agents may use, by name. See docs/mcp.md#servers."""
    key_lifetime_days: float = Field(30, gt=0, le=3650)
    """How long an idempotency key keeps its answer."""
    register_search_attributes: bool = True
    """Whether a worker tries to add scenecall's search attributes to the Temporal namespace. See
    docs/running.md#the-temporal-ui."""
    privacy: PrivacyConfig = PrivacyConfig()
    """What text the ledger keeps, and for how long. See docs/production.md#privacy."""
    budget: BudgetConfig
    """The caps on spending. See docs/flows.md#budgets."""
    providers: dict[Name, ProviderConfig]
    """The services that answer, by a name of your choice. See docs/providers.md."""
    scenes: dict[Name, SceneConfig] = Field(default_factory=dict)
    """The scenes that your code calls, by name."""
    agents: dict[Name, AgentConfig] = Field(default_factory=dict)
    """Declared agents, by name. See docs/agents-http.md."""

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
