"""Look for the trouble that no single call shows. One worker at a time does each check."""

import asyncio
import logging
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from scenecall.calls.context import WorkerContext
from scenecall.helpers.money import format_amount, format_nanos
from scenecall.helpers.text import digest
from scenecall.ledger import alerts, budget, cache_health, schedule, spend_forecast
from scenecall.ledger.database import Transaction
from scenecall.project.config import Config
from scenecall.providers.balance import Balance, read_balances

SPEND_INTERVAL = timedelta(seconds=30)
CACHE_INTERVAL = timedelta(minutes=1)
BALANCE_INTERVAL = timedelta(minutes=5)

logger = logging.getLogger(__name__)


async def check_spend(context: WorkerContext) -> None:
    if await context.database.write(schedule.take_turn, "check spend", SPEND_INTERVAL):
        await context.database.write(_alert_of_early_cap, context.project.config)


async def check_cache_hits(context: WorkerContext) -> None:
    database, config = context.database, context.project.config
    if not await database.write(schedule.take_turn, "check cache hits", CACHE_INTERVAL):
        return
    since = await database.read(lambda tx: tx.now - 2 * CACHE_INTERVAL)
    usage = await database.read(cache_health.usage_to_check, since)
    for collapse in await asyncio.to_thread(cache_health.certain_collapses, usage, since):
        await database.write(_alert_of_collapse, config, collapse)


async def check_balances(context: WorkerContext) -> None:
    """Ask for a balance only where the config sets `low_balance`."""
    database, config = context.database, context.project.config
    for name, settings in config.providers.items():
        if settings.low_balance is None or name not in context.transports:
            continue
        if not await database.write(schedule.take_turn, f"check balance {name}", BALANCE_INTERVAL):
            continue
        balances = await read_balances(name, settings, config.currency)
        for balance in balances:
            if balance.low is None:
                logger.warning("%s It cannot be compared with low_balance.", balance)
        if low := [balance for balance in balances if balance.low]:
            await database.write(_alert_of_low_balance, config, name, low)


def _alert_of_early_cap(tx: Transaction, config: Config) -> None:
    day, zone = config.budget.day(tx.now), ZoneInfo(config.budget.timezone)
    balance = budget.read(tx, budget.platform(day))
    cap, _ = config.budget.cap_and_ceiling(balance.chosen_cap)
    midnight = datetime.combine(day + timedelta(days=1), time(), zone).astimezone(UTC)
    if forecast := spend_forecast.early_cap(tx, balance.spent, cap, midnight):
        when = forecast.reaches_cap_at.astimezone(zone)
        text = (
            f"Spend is on course to reach the cap for {day} at about {when:%H:%M} ({zone}). "
            f"{format_nanos(balance.spent)} of {format_nanos(cap, config.currency)} is spent, "
            f"and it grows by {format_nanos(forecast.nanos_per_hour)} an hour."
        )
        details = {"day": str(day), "cap": format_nanos(cap), "reaches_cap_at": when.isoformat()}
        _alert(tx, f"forecast-{day}-{format_nanos(cap)}", "budget_forecast", text, details)


def _alert_of_collapse(tx: Transaction, config: Config, found: cache_health.Collapse) -> None:
    text = (
        f"Cache hits have collapsed for {found.prompt_id} {found.prompt_version} "
        f"(scene {found.scene}, {found.provider}): {found.recent:.0%} lately, "
        f"and {found.earlier:.0%} before."
    )
    subject = "/".join([found.scene, found.provider, found.prompt_id, found.prompt_version])
    _alert(tx, f"cache-{config.budget.day(tx.now)}-{subject}", "cache_collapse", text, vars(found))


def _alert_of_low_balance(
    tx: Transaction, config: Config, provider: str, low: list[Balance]
) -> None:
    """Add one alert for the whole pool, whose keys may share an account."""
    # It is news again on the same day if another key is low, or if one has run out.
    state = digest(repr([(balance.key, balance.usable) for balance in low]))[:8]
    listed = [
        {"key": b.key, "amounts": {unit: format_amount(n) for unit, n in b.amounts.items()}}
        for b in low
    ]
    alert_id = f"balance-{config.budget.day(tx.now)}-{provider}-{state}"
    details = {"provider": provider, "balances": listed}
    _alert(tx, alert_id, "low_balance", " ".join(map(str, low)), details)


def _alert(tx: Transaction, alert_id: str, event: str, text: str, details: dict[str, Any]) -> None:
    if alerts.add(tx, alert_id, event, text, **details):
        logger.warning("%s", text)
