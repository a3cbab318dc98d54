"""Close what no workflow is left to close."""

import logging

from scenecall.ledger import attempts, events, keys
from scenecall.ledger.database import Database
from scenecall.ledger.tables import Outcome

logger = logging.getLogger(__name__)


async def sweep(database: Database) -> None:
    for call_id, attempt in await database.read(attempts.expired):
        message = "no worker recorded a reply before the row expired"
        await database.write(attempts.abandon, call_id, attempt, Outcome.LOST, message)
        logger.warning("%s: attempt %d is lost, and counts at its worst case.", call_id, attempt)
    await database.write(keys.forget_expired)
    await database.write(events.forget_old)
