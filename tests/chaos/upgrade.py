"""Begin on workers of release 0.1.0, and upgrade them as docs/upgrading.md says."""

import asyncio
import io
import subprocess
import tarfile
from pathlib import Path

import sqlalchemy as sa

from scenecall.ledger import schema, tables
from tests.chaos.fleet import WORKERS

RELEASE_COMMIT = "f5675c0"
OLD_SCHEMA = "0001"
FEWEST_CALLS, MOST_CALLS = 20, 300
"""That only workers of 0.1.0 serve."""


def old_source(checkout, scratch):
    """Return the folder that holds the package of release 0.1.0."""
    if checkout is not None:
        if not (checkout / "src/scenecall").is_dir():
            raise SystemExit(f"{checkout} is not a checkout of scenecall.")
        return checkout.resolve() / "src"
    command = ["git", "archive", RELEASE_COMMIT, "src"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if done.returncode != 0:
        raise SystemExit(
            f"This clone lacks release 0.1.0, which is commit {RELEASE_COMMIT}. Fetch the whole "
            "history, or give --old-checkout DIRECTORY, or --no-upgrade."
        )
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(scratch, filter="data")
    return Path(scratch, "src")


async def replace_old_workers(fleet, callers, goal):
    """Return the figures that show what the upgrade met."""
    database = fleet.deployment.database
    found = _one(database, sa.text(f"SELECT version_num FROM {schema.VERSION_TABLE}"))
    assert found == OLD_SCHEMA, f"the old workers are not of release 0.1.0: schema {found}"
    while len(callers.waits) < min(max(FEWEST_CALLS, goal // 20), MOST_CALLS):
        await asyncio.sleep(0.2)
    ended_before, requests_out = len(callers.waits), []
    pending = sa.select(sa.func.count()).select_from(tables.attempts).where(tables.IS_PENDING)
    for index in range(WORKERS):
        # One is killed, so that a new worker must take over what it had begun.
        stopping = await fleet.replace_worker(index, gently=index != 1)
        requests_out.append(await asyncio.to_thread(_one, database, pending))
        await stopping
    return {
        "calls ended on 0.1.0 alone": ended_before,
        "calls ended while both releases ran": len(callers.waits) - ended_before,
        "requests out as each old worker was stopped": requests_out,
    }


def _one(database, query):
    with database.transaction(writing=False) as tx:
        return tx.execute(query).scalar()
