"""Notices of caps that are spent."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from urllib.parse import urlencode

from scenecall.helpers.money import format_nanos
from scenecall.ledger.database import Transaction
from scenecall.operations.spent_caps import SpentCap, spent_caps
from scenecall.project import Project
from scenecall.server.notices.notice import Link, Notice

SHOWN_OF_EACH_SETTING = 3

_NAMES = {
    "daily": "The platform's daily cap",
    "critical_ceiling": "The ceiling for critical scenes",
    "per_tenant_daily": "The daily cap of tenant {}",
    "per_tenant_monthly": "The monthly cap of tenant {}",
    "per_user_daily": "The daily cap of user {}",
}
_CALLS_STOPPED = {
    "daily": "Calls",
    "critical_ceiling": "Calls of critical scenes",
    "per_tenant_daily": "This tenant's calls",
    "per_tenant_monthly": "This tenant's calls",
    "per_user_daily": "This user's calls",
}


def notices(tx: Transaction, project: Project) -> Iterator[Notice]:
    for _, of_setting in groupby(spent_caps(tx, project.config.budget), lambda cap: cap.setting):
        found = [_notice(cap, project) for cap in of_setting]
        *others, last = found[:SHOWN_OF_EACH_SETTING]
        if len(found) > SHOWN_OF_EACH_SETTING:
            last = replace(last, effect=f"{last.effect} Others have spent this cap too.")
        yield from (*others, last)


def _notice(cap: SpentCap, project: Project) -> Notice:
    account, currency = cap.account, project.config.currency
    owner = account.owner + (f" of {account.within_tenant}" if account.within_tenant else "")
    name = f"{_NAMES[cap.setting].format(owner)}, {format_nanos(cap.cap, currency)},"
    state = "is spent" if cap.spent >= cap.cap / 2 else "is too low for some calls"
    calls = _CALLS_STOPPED[cap.setting]
    effect = f"{calls} are refused{' unless they fit in what is left' if cap.left else ''}."
    has_critical = any(scene.critical for scene in project.config.scenes.values())
    if has_critical and cap.setting != "critical_ceiling":
        effect += " This cap does not stop critical scenes."
    effect += f" It resets at {cap.resets_at:%m-%d %H:%M}, {project.config.budget.timezone}."
    if account.level == "user":
        tenant = {"tenant": account.within_tenant} if account.within_tenant else {}
        options = f"--user USER{' --tenant TENANT' if tenant else ''}"
        advice = f"To allow more today, run `scenecall cap AMOUNT {options}`."
        query = urlencode({"user": account.owner, **tenant, "since": account.day})
        link = Link("See what this user called", f"/calls?{query}")
    elif cap.setting == "critical_ceiling":
        advice = "It rises by as much as you raise the platform's cap above budget.daily."
        link = Link("Change the cap", "/#caps")
    elif account.level == "platform":
        advice, link = "See who spent it, and wait or raise it.", Link("Change the cap", "/#caps")
    else:
        advice, link = "Wait, or raise it.", Link("Change the tenant's cap", "/#caps")
    key = f"{cap.setting} {account.scope}"
    return Notice(key, f"{name} {state}.", effect, cap.since, advice, link)
