"""The trouble that every page shows: what is happening to calls, since when, and what to do."""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from scenecall.errors import SceneError
from scenecall.helpers.text import shorten
from scenecall.ledger import alerts, approvals, cache_health
from scenecall.ledger.cache_health import Collapse
from scenecall.ledger.database import Row, Transaction
from scenecall.project import Project
from scenecall.server.notices import caps, providers, scenes
from scenecall.server.notices.notice import Link, Notice, scene_controls
from scenecall.server.service import Service

APPROVALS_CHECKED = 5
TEMPORAL_PATIENCE_SECONDS = 2
COLLAPSES_KEPT_SECONDS = 15
"""Finding them reads thousands of rows. All else is read afresh for each page."""


class Notices:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._collapses: list[Collapse] = []
        self._collapses_read_at = -math.inf

    async def current(self) -> list[Notice]:
        """Return the notices, with those of failing calls first."""
        waiting = await waiting_approvals(self._service, APPROVALS_CHECKED)
        found = await self._service.database.read(self._read, self._service.project)
        return sorted([*found, *_of_approvals(waiting)], key=lambda notice: notice.tone != "bad")

    def _read(self, tx: Transaction, project: Project) -> list[Notice]:
        if time.monotonic() > self._collapses_read_at + COLLAPSES_KEPT_SECONDS:
            self._collapses_read_at = time.monotonic()
            self._collapses = list(cache_health.collapses(tx))
        return [
            *caps.notices(tx, project),
            *providers.notices(tx, project),
            *scenes.notices(tx, project),
            *_of_undelivered_alerts(tx),
            *map(_of_collapse, self._collapses),
        ]


async def waiting_approvals(service: Service, limit: int) -> Sequence[Row]:
    """Return the oldest approvals that wait, less those of agents that were terminated."""
    if not await service.database.read(approvals.waiting, 1):
        return []
    with contextlib.suppress(TimeoutError, SceneError):  # The ledger's word will have to do.
        async with asyncio.timeout(TEMPORAL_PATIENCE_SECONDS):
            await service.scenes.approvals(limit=limit)
    return await service.database.read(approvals.waiting, limit)


def _of_approvals(waiting: Sequence[Row]) -> Iterator[Notice]:
    for oldest in waiting[:1]:
        others = " Other approvals wait too." if len(waiting) > 1 else ""
        yield Notice(
            "approvals",
            f"Agent {shorten(oldest.agent_id, 80)} is waiting for approval to run {oldest.tool}.",
            f"It makes no further call until someone decides, or the approval expires.{others}",
            oldest.asked_at,
            "",
            Link("Approve or reject", "/approvals"),
            "warn",
        )


def _of_undelivered_alerts(tx: Transaction) -> Iterator[Notice]:
    found = alerts.undelivered(tx)
    for latest in found["latest"][:1]:
        yield Notice(
            "alerts",
            f"Alerts were not delivered: {found['retrying']} being retried, "
            f"and {found['given_up']} given up.",
            f"Calls are not affected. The latest: {latest['problem']}",
            datetime.fromisoformat(found["latest"][-1]["at"]),
            "Check the webhook with `scenecall alerts test`.",
            None,
            "warn",
        )


def _of_collapse(drop: Collapse) -> Notice:
    version = f"{drop.prompt_id} {drop.prompt_version}"
    return Notice(
        f"cache {drop.scene} {drop.provider} {version}",
        f"Cache hits have collapsed for {version} on {drop.provider}.",
        f"Calls cost more: {drop.recent:.0%} of the input was cached in its latest "
        f"{cache_health.SAMPLE_REQUESTS} requests, and {drop.earlier:.0%} before.",
        None,
        "Look for text that varies at the start of the prompt.",
        Link("Pin another version", scene_controls(drop.scene)),
        "warn",
    )
