"""What all of a worker's calls share."""

import logging
from dataclasses import dataclass

from scenecall.errors import ConfigError, Unavailable
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.providers.routes import Route
from scenecall.providers.transport import Transport
from scenecall.wire import Plan

logger = logging.getLogger(__name__)


@dataclass
class WorkerContext:
    project: Project
    database: Database
    ledger_id: str
    transports: dict[str, Transport]
    searchable: bool = False

    def route(self, name: str) -> Route | None:
        """Return the route, or None if this worker may not call it.

        This reads the worker's config, not the plan, so a withdrawn filing stops calls at once.
        """
        try:
            route = self.project.config.route(name)
        except ConfigError:
            return None
        return route if route.filed and route.provider in self.transports else None

    def require_ledger(self, plan: Plan) -> None:
        if plan.ledger_id != self.ledger_id:
            message = (
                f"Call {plan.call_id} belongs to ledger {plan.ledger_id}, but this worker uses "
                f"{self.ledger_id}. Workers on one task queue must share one database."
            )
            logger.error("%s", message)
            raise Unavailable(message)
