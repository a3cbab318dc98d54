"""Each provider's breakers, limits and queue, as plain data."""

from collections.abc import Sequence
from typing import Any

from scenecall.ledger import breaker, queue, throttle, traffic
from scenecall.ledger.breaker import Breaker
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.traffic import Target
from scenecall.project.config import Config
from scenecall.providers.routes import split_route

_WORST_LAST = ("closed", "half-open", "open")


def provider_statuses(tx: Transaction, config: Config) -> list[dict[str, Any]]:
    lines = queue.lengths(tx)
    return [
        _provider(tx, config, name, [line for line in lines if line.provider == name])
        for name in config.providers
    ]


def _provider(tx: Transaction, config: Config, name: str, lines: Sequence[Row]) -> dict[str, Any]:
    settings, breakers = config.providers[name], breaker.of_provider(tx, name)
    limits = {route: found.limit(tx.now) for route, found in throttle.of_provider(tx, name).items()}
    in_scenes = _models_in_scenes(config, name)
    in_ledger = [model for route in (*breakers, *limits) if (model := split_route(route)[1])]
    models = [
        {
            "model": model,
            **_describe(tx, breakers.get(f"{name}/{model}", Breaker())),
            "learned_limit": limits.get(f"{name}/{model}"),
            "in_flight": traffic.in_flight(tx, Target(name, model)),
            "waiting": sum(line.waiting for line in lines if line.model == model),
        }
        for model in dict.fromkeys([*in_scenes, *in_ledger, *(line.model for line in lines)])
    ]
    keys = {
        key: _describe(tx, breakers.get(breaker.key_breaker_name(name, key), Breaker()))
        for key in settings.key_pool
    }
    # The provider is as bad as its worst model, and as good as its best key.
    best_key = [min(keys.values(), key=_severity)] if keys else []
    worst = max([_describe(tx, breakers.get(name, Breaker())), *models, *best_key], key=_severity)
    filings = settings.filings
    return {
        "provider": name,
        **{field: worst[field] for field in ("breaker", "failures", "open_until", "reason")},
        "filed": list(filings or ()),
        "not_filed": [m for m in in_scenes if filings is not None and m not in filings],
        "in_flight": sum(model["in_flight"] for model in models),
        "waiting": sum(line.waiting for line in lines),
        "models": models,
        "keys": [{"key": key, **described} for key, described in keys.items()],
    }


def _describe(tx: Transaction, found: Breaker) -> dict[str, Any]:
    return {
        "breaker": found.state(tx.now),
        "failures": found.failures,
        "open_until": found.open_until,
        "reason": found.reason,
    }


def _severity(described: dict[str, Any]) -> tuple[int, int]:
    return _WORST_LAST.index(described["breaker"]), described["failures"]


def _models_in_scenes(config: Config, provider: str) -> list[str]:
    lists = (scene.routes or config.default_routes or [] for scene in config.scenes.values())
    routes = (split_route(route) for routes in lists for route in routes)
    return list(dict.fromkeys(model for name, model in routes if name == provider))
