"""A worker's background tasks: sweep the ledger, raise and deliver alerts, check its namespace."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from temporalio.client import Client
from temporalio.service import RPCError

from scenecall.calls.context import WorkerContext
from scenecall.contract.search_attributes import BASIC, OWNERS
from scenecall.errors import Unavailable
from scenecall.ledger import controls
from scenecall.runtime import namespace
from scenecall.worker import alert_checks
from scenecall.worker.sweep import sweep
from scenecall.worker.terminations import Terminations
from scenecall.worker.webhook import deliver_alerts

HEALTH_FILE_VARIABLE = "SCENECALL_HEALTH_FILE"
"""A file for health checks. A worker touches it while it reaches Temporal and the database."""
INTERVAL_SECONDS = 10
ALERT_INTERVAL_SECONDS = 2

logger = logging.getLogger(__name__)


class Maintenance:
    def __init__(self, context: WorkerContext, client: Client, task_queue: str) -> None:
        self._context, self._client, self._task_queue = context, client, task_queue
        self._on_other_ledgers: set[str] = set()

    async def before_serving(self) -> None:
        context, client = self._context, self._client
        await self._check_search_attributes()
        if context.project.config.register_search_attributes:
            if not context.searchable:
                await namespace.register_search_attributes(client)
            # Apart from the others, since a namespace may have no room for two more.
            if not (context.may_index_owners or client.data_converter.payload_codec):
                await namespace.register_search_attributes(client, OWNERS)
            await self._check_search_attributes()
        if not context.searchable:
            logger.info("This namespace lacks scenecall's search attributes. Calls work without.")

    async def run(self) -> None:
        """Run each task in its own endless loop, so a slow webhook cannot delay the sweep."""
        database, privacy = self._context.database, self._context.project.config.privacy
        terminations = Terminations(self._client, self._task_queue, self._context.project, database)
        await asyncio.gather(
            _every(INTERVAL_SECONDS, lambda: sweep(database, privacy.retention_days)),
            terminations.watch(),
            _every(ALERT_INTERVAL_SECONDS, lambda: deliver_alerts(database)),
            _every(INTERVAL_SECONDS, lambda: alert_checks.check_spend(self._context)),
            _every(INTERVAL_SECONDS, lambda: alert_checks.check_cache_hits(self._context)),
            _every(INTERVAL_SECONDS, lambda: alert_checks.check_balances(self._context)),
            _every(INTERVAL_SECONDS, self._find_other_ledgers),
            _every(INTERVAL_SECONDS, self._report_health),
            _every(INTERVAL_SECONDS, self._check_search_attributes),
        )

    async def _report_health(self) -> None:
        """Touch the container's health file if both the database and Temporal answer."""
        if path := os.environ.get(HEALTH_FILE_VARIABLE):
            await self._context.database.read(controls.paused)
            await namespace.pollers(self._client, self._task_queue)
            Path(path).touch()

    async def _check_search_attributes(self) -> None:
        context, client = self._context, self._client
        has_codec = client.data_converter.payload_codec is not None
        has_all = not has_codec and await namespace.has_search_attributes(client, BASIC + OWNERS)
        context.searchable = has_all or await namespace.has_search_attributes(client)
        context.may_index_owners = has_all

    async def _find_other_ledgers(self) -> None:
        ours = self._context.ledger_id
        seen = await namespace.pollers(self._client, self._task_queue)
        on_other_ledgers = {
            p.identity for p in seen if namespace.ledger_in(p.identity) not in (None, ours)
        }
        for identity in sorted(on_other_ledgers - self._on_other_ledgers):
            logger.error(
                "Worker '%s' has polled task queue '%s' with another ledger than ours (%s). Each "
                "ledger has a full budget of its own: give all workers one SCENECALL_DATABASE_URL.",
                *(identity, self._task_queue, ours),
            )
        self._on_other_ledgers = on_other_ledgers


async def _every(seconds: float, task: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await task()
        except (Unavailable, RPCError, OSError) as error:
            logger.warning("Maintenance will try again: %s", error)
        await asyncio.sleep(seconds)
