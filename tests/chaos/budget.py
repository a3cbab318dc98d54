"""Lower the cap late in a run, so that it is reached under faults, and most calls come before."""

import asyncio
import time
from decimal import Decimal

import sqlalchemy as sa

from scenecall.helpers.money import from_nanos
from scenecall.ledger import tables
from tests.chaos.database import read_when_up

LOWER_AT_SHARE = 0.95
SHARE_AFFORDED = 0.8
"""Of the calls that are still to come."""


async def lower_the_cap(deployment, traffic, has_met_everything):
    """Return the new cap, and when it was in force. A spent budget would hide the faults."""
    while traffic.share_begun < LOWER_AT_SHARE or not has_met_everything():
        await asyncio.sleep(0.5)
    begun = min(1, traffic.share_begun)
    growth = 1 + SHARE_AFFORDED * (1 - begun) / begun
    cap = round(await spent(deployment) * Decimal(growth), 6)
    for _ in range(20):  # The database may be away.
        if (done := await deployment.cli("cap", str(cap))).returncode == 0:
            return cap, time.monotonic()
        await asyncio.sleep(2)
    raise AssertionError(done.stderr)


async def spent(deployment):
    total = sa.select(sa.func.coalesce(sa.func.sum(tables.attempts.c.cost_nanos), 0))
    return from_nanos(int(await read_when_up(deployment.database, total)))


def allowed_under(cap, since, rows):
    """Return the most that non-critical scenes may have spent, if the cap was set at `since`."""
    earlier = [row for row in rows if row.started_at <= since]
    critical = from_nanos(sum(row.cost_nanos for row in earlier if row.critical))
    others = from_nanos(sum(row.cost_nanos for row in earlier if not row.critical))
    return max(cap - critical, others)
