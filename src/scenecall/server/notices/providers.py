"""Notices of open breakers, and of providers that answer with HTTP 429."""

from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta

from scenecall.helpers.text import shorten
from scenecall.ledger import breaker, throttle
from scenecall.ledger.breaker import Breaker, Health
from scenecall.ledger.database import Transaction
from scenecall.project import Project
from scenecall.providers.routes import split_route
from scenecall.server.notices.notice import Link, Notice

THROTTLE_SHOWN_FOR = timedelta(seconds=30)
"""After its limit starts to grow. A limit is gone in seconds, and the notice should not flicker."""

_ADVICE: dict[str | None, str] = {
    None: "It stays open until you reset it.",
    Health.BAD_KEY: "Give the workers a key that works.",
    Health.NO_BALANCE: "Top up the account. The breaker then closes by itself.",
    Health.NO_MODEL: "Check the model's name, and that the account may use it.",
}
_USUAL_ADVICE = "It closes by itself once a trial call is answered."


def notices(tx: Transaction, project: Project) -> Iterator[Notice]:
    opened = {
        name: found
        for provider in project.config.providers
        for name, found in breaker.of_provider(tx, provider).items()
        if found.open_until is not None
    }
    for name, found in opened.items():
        yield Notice(
            f"breaker {name}",
            f"The breaker of {name} is open: {shorten(found.reason or '', 200).rstrip('.')}.",
            _effect_of_breaker(project, name, opened),
            found.opened_at,
            _ADVICE.get(found.cause, _USUAL_ADVICE),
            Link("Reset the breaker", "/#providers"),
        )
    for provider in project.config.providers:
        for route, limit in throttle.of_provider(tx, provider).items():
            if tx.now < limit.grows_at + THROTTLE_SHOWN_FOR:
                yield Notice(
                    f"throttle {route}",
                    f"{route} is throttled: it has been answering with HTTP 429.",
                    "Calls wait their turn, and fail over or fail if they wait too long.",
                    limit.limited_since or limit.refusing_since,
                    "It eases by itself. If it lasts, ask the provider for a higher limit.",
                    Link("See the queue", "/#providers"),
                    "warn",
                )


def _effect_of_breaker(project: Project, name: str, opened: Mapping[str, Breaker]) -> str:
    if opened[name].caller is not None:
        opening = "So far, only one caller's requests have failed, and only those are held back. "
    else:
        opening = ""
    provider, is_key, _ = name.partition("#")
    if is_key and not _has_no_key(project, provider, opened):
        return f"{opening}Calls use the provider's other keys."
    backed_up: list[str] = []
    stranded: list[str] = []
    for scene in project.scenes.values():
        routes = [route for route in scene.routes if project.config.route(route).filed]
        if any(provider in (route, split_route(route)[0]) for route in routes):
            has_backup = any(not _is_blocked(project, route, opened) for route in routes)
            (backed_up if has_backup else stranded).append(scene.name)
    effects = [
        *([f"Calls of {_listed(backed_up)} go to another route."] if backed_up else []),
        *([f"Calls of {_listed(stranded)} fail, having no other route."] if stranded else []),
    ]
    return opening + (" ".join(effects) or "No call is sent to it.")


def _is_blocked(project: Project, route: str, opened: Collection[str]) -> bool:
    provider, _ = split_route(route)
    return route in opened or provider in opened or _has_no_key(project, provider, opened)


def _has_no_key(project: Project, provider: str, opened: Collection[str]) -> bool:
    pool = project.config.providers[provider].key_pool
    return bool(pool) and all(breaker.key_breaker_name(provider, key) in opened for key in pool)


def _listed(scenes: list[str]) -> str:
    return shorten(", ".join(scenes), 200)
