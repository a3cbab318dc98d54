"""Settings under which the ledger may not match the provider's bill.

These are warnings and not errors, because configs that have them were once accepted.
"""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator

from scenecall.errors import ConfigError
from scenecall.helpers.hosts import is_loopback
from scenecall.project.config import Config
from scenecall.project.config_file import config_path, load_config
from scenecall.providers.extra_body import COSTLY_FIELDS, turns_thinking_on
from scenecall.providers.prices import KnownModel, price_table
from scenecall.providers.routes import Route

_UNBOUNDED_AT_HOME = re.compile("qwen|qwq|doubao", re.IGNORECASE)

logger = logging.getLogger(__name__)


def price_warnings(config: Config, more_routes: Iterable[str] = ()) -> list[str]:
    """Return the warnings for the config's routes, and for any that only prompt files name."""
    names = [
        *(route for scene in config.scenes.values() for route in scene.routes or ()),
        *(config.default_routes or ()),
        *config.model_aliases.values(),
        *(f"{name}/{model}" for name, p in config.providers.items() for model in p.models),
        *more_routes,
    ]
    warnings: list[str] = []
    for name in dict.fromkeys(names):
        with contextlib.suppress(ConfigError):  # Whatever uses such a route refuses it.
            route = config.route(name)
            warnings += [
                *_about_price(route, config.currency),
            ]
            warnings += _about_cap(route) if route.price.has_output else []
    return warnings


def log_price_warnings_once() -> None:
    """Log the warnings of this folder's config. A worker in this process will not repeat them."""
    with contextlib.suppress(ConfigError):  # A caller of remote workers needs no config.
        warnings = price_warnings(load_config(config_path())[0])
        log_price_warnings(warnings)
        logger.addFilter(lambda record: record.getMessage() not in warnings)


def log_price_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        logger.warning("%s", warning)


def _about_price(route: Route, currency: str) -> Iterator[str]:
    known = price_table().models.get(route.model)
    if known is None or currency not in known.prices:
        return
    if route.options.price is not None:
        if lost := _lost_prices(route, known, currency):
            yield (
                f"{_key(route)}.price replaces the whole built-in price, and so loses "
                f"{' and '.join(lost.values())}. Give {' and '.join(lost)} too."
            )
    elif not _is_from_vendor(route, known):
        discount = ", with its off-peak discount" if known.prices[currency].off_peak else ""
        yield (
            f"{route.name} is billed at the built-in price of {known.kind}'s own service"
            f"{discount}, but its provider is of kind {route.settings.kind} at "
            f"{route.settings.host}, which may charge more. Set {_key(route)}.price."
        )


def _lost_prices(route: Route, known: KnownModel, currency: str) -> dict[str, str]:
    """Return what the route's own price leaves out, by the key that would give it."""
    built_in = known.prices[currency]
    given = route.options.price.model_fields_set if route.options.price else set()
    if "cached_input" in given and not _is_from_vendor(route, known):
        return {}  # A reseller need not have its vendor's discounts.
    parts = {
        "cached_input": f"its cache price of {built_in.cached_input}",
        "cache_write": f"its cache write price of {built_in.cache_write}",
        "off_peak": "its off-peak discount",
        "tiers": "its prices for long inputs",
    }
    return {key: text for key, text in parts.items() if getattr(built_in, key) and key not in given}


def _is_from_vendor(route: Route, known: KnownModel) -> bool:
    settings = route.settings
    # On this machine, the vendor's own kind is a tunnel to it, or its simulator.
    is_local = is_loopback(settings.host)
    at_list_prices = is_local or route.profile.charges_list_prices_at(settings.host)
    return settings.kind == known.kind and at_list_prices


def _about_cap(route: Route) -> Iterator[str]:
    extra, bounded = route.options.extra_body, route.profile.max_tokens_bounds_reasoning
    for field, effect in COSTLY_FIELDS.items():
        if extra.get(field):
            yield f"{_key(route)}.extra_body.{field} {effect}, which the budget does not hold for."
    sent = route.cap_fields(1, thinking=True) | extra
    if "max_completion_tokens" in sent or "thinking_budget" in sent:
        return
    if bounded is False and route.chosen_cap_field:
        yield (
            f"{route.name} is sent max_tokens, which does not bound its reasoning, so its bill "
            "can pass the budget. Remove max_tokens_field."
        )
    elif bounded is None and not route.chosen_cap_field and _UNBOUNDED_AT_HOME.search(route.model):
        yield (
            f"{route.name} is sent max_tokens, which does not bound its reasoning if a gateway "
            f"relays it to its vendor. Set {_key(route)}.max_tokens_field: to "
            "max_completion_tokens for a gateway, or to max_tokens for a server of your own."
        )
    elif bounded is None and not route.chosen_cap_field and turns_thinking_on(extra):
        yield (
            f"{_key(route)}.extra_body turns thinking on, and on some servers max_tokens does not "
            f"bound reasoning. Set {_key(route)}.max_tokens_field to the field that does."
        )


def _key(route: Route) -> str:
    return f"providers.{route.provider}.models.{route.model}"
