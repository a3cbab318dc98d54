"""Prompts, partials and helpers that are defined in code.

A module that registers them goes under `imports` in the config, so that every worker and every
command sees the same ones.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from scenecall.errors import ConfigError
from scenecall.prompts.dotprompt import helpers
from scenecall.prompts.model import Source

Function = TypeVar("Function", bound=Callable[..., Any])


prompts: dict[tuple[str, str | None, str | None], Source] = {}
partials: dict[str, Source] = {}


def register_prompt(
    prompt_id: str, text: str, *, version: str | None = None, variant: str | None = None
) -> None:
    """Add a prompt in the Dotprompt format. With no `version`, its version is its content's
    hash."""
    source = Source(prompt_id, version, f"<prompt {prompt_id}>", text, variant)
    if prompts.setdefault((prompt_id, version, variant), source) != source:
        raise ConfigError(f"The prompt '{prompt_id}' is registered twice, with different text.")


def register_partial(name: str, text: str) -> None:
    """Add a partial, which any Dotprompt template can include as `{{> name}}`."""
    source = Source(name, None, f"<partial {name}>", text)
    if partials.setdefault(name, source) != source:
        raise ConfigError(f"The partial '{name}' is registered twice, with different text.")


def register_helper(function: Function, name: str | None = None, *, pure: bool = False) -> Function:
    """Let templates call a function: `{{name a b=c}}` is `function(a, b=c)`. Also a decorator.

    `pure` promises that equal arguments give an equal result, as a system section requires.
    """
    name = name or function.__name__
    if name in helpers.BUILT_IN:
        raise ConfigError(f"The helper '{name}' is built in. Choose another name.")
    helpers.registered[name] = helpers.Helper(function, pure)
    return function
