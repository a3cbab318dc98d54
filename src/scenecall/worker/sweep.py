"""Close the attempts that no workflow will close, and delete what has expired."""

import asyncio
import logging
from datetime import timedelta

from scenecall.helpers.logs import call_logger
from scenecall.ledger import attempts, client_retries, erasure, events, keys, queue, shared_answers
from scenecall.ledger.database import Database
from scenecall.ledger.tables import Outcome

logger = logging.getLogger(__name__)


async def sweep(database: Database, retention_days: float | None = None) -> None:
    for call_id, attempt in await database.read(attempts.expired):
        message = "no worker recorded a reply before the row expired"
        await database.write(attempts.abandon, call_id, attempt, Outcome.LOST, message)
        call_logger(logger, call_id).warning("attempt %d is lost; its hold is its cost.", attempt)
    await database.write(keys.delete_expired)
    await database.write(client_retries.delete_expired)
    await database.write(events.delete_old)
    await database.write(queue.delete_lapsed)
    while await database.write(shared_answers.delete_expired):
        await asyncio.sleep(0.1)
    while retention_days and await database.write(erasure.erase_expired, timedelta(retention_days)):
        await asyncio.sleep(0.1)  # Calls need the database too.
