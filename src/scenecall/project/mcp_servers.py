"""An entry of `mcp_servers`: how a worker reaches an MCP server."""

import os
import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from scenecall.errors import ConfigError
from scenecall.helpers.yamltext import Section

MIN_SECRET_CHARACTERS = 8
"""A shorter value, such as a port, would be found in text that has nothing to do with it."""

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class McpServerConfig(Section):
    """`${NAME}` in any text stands for a variable of the worker's environment."""

    command: str | None = None
    """The program of a stdio server. No shell runs it. Give this or `url`."""
    args: list[Text] = Field(default_factory=list)
    """The program's arguments."""
    cwd: str = "."
    """The directory in which the program runs, relative to the config."""
    env: dict[str, Text] = Field(default_factory=dict)
    """The program's environment variables."""
    url: str | None = None
    """The endpoint of an HTTP server."""
    headers: dict[str, Text] = Field(default_factory=dict)
    """The headers to send to an HTTP server."""
    send_context: bool = False
    """Whether to tell the server whose work it is doing. See docs/mcp.md#whose-work-it-is."""
    start_timeout_seconds: float = Field(30, gt=0, le=100)
    """The time limit for starting the server and connecting to it."""

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        kind, others = ("url", {"args", "cwd", "env"}) if self.url else ("command", {"headers"})
        if misplaced := sorted(others & self.model_fields_set):
            raise ValueError(f"a server with a {kind} has no {misplaced[0]}")
        if self.url and not _VARIABLE.search(self.url) and not _is_http(self.url):
            raise ValueError("the url begins with https:// or http://")
        if bad := [name for name in self.headers if not _HEADER_NAME.fullmatch(name)]:
            raise ValueError(f"'{bad[0]}' is not a header's name")
        return self

    def filled(self) -> Self:
        """Return these settings with their variables' values, or raise ConfigError."""
        filled = self.model_copy(update=_fill(self.model_dump()))
        if filled.url and not _is_http(filled.url):
            raise ConfigError("its url does not begin with https:// or http://")
        for name, value in filled.headers.items():
            if not re.fullmatch(r"[ -~]*", value):
                raise ConfigError(f"its header {name} holds characters that a header cannot")
        return filled

    def secrets(self) -> dict[str, str]:
        """Return the values that `env`, `headers` and `url` take from variables, by variable."""
        texts = [*self.env.values(), *self.headers.values(), self.url or ""]
        values = {name: _value_of(name) for text in texts for name in _VARIABLE.findall(text)}
        return {name: v for name, v in values.items() if len(v) >= MIN_SECRET_CHARACTERS}


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _fill(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item) for item in value]
    if isinstance(value, str):
        return _VARIABLE.sub(lambda match: _value_of(match[1]), value)
    return value


def _value_of(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise ConfigError(f"{variable} is not set")
    return value
