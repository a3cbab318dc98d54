"""Close what no workflow is left to close."""

import logging

from scenecall.ledger import attempts, events, keys
from scenecall.ledger.database import Database
from scenecall.ledger.tables import Outcome
from scenecall.logs import call_logger

logger = logging.getLogger(__name__)


async def sweep(database: Database) -> None:
    for call_id, attempt in await database.read(attempts.expired):
        message = "no worker recorded a reply before the row expired"
        await database.write(attempts.abandon, call_id, attempt, Outcome.LOST, message)
        call_logger(logger, call_id).warning("attempt %d is lost; its hold is its cost.", attempt)
    await database.write(keys.forget_expired)
    await database.write(events.forget_old)
