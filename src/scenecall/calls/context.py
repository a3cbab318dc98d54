"""What all of a worker's calls share."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from scenecall.calls.cancellations import Cancellations
from scenecall.calls.waiting_room import WaitingRoom
from scenecall.contract.owners import owners
from scenecall.errors import ConfigError, Unavailable
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.project.serving import ServedScenes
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
    """The namespace has the search attributes of release 0.1.0."""
    may_index_owners: bool = False
    """It has those for flows and tenants too, and no codec is meant to hide their names."""
    waiting_room: WaitingRoom = field(init=False)
    cancellations: Cancellations = field(init=False)
    served: ServedScenes = field(init=False)
    _key_used_at: dict[tuple[str, str], float] = field(default_factory=dict)
    _warned: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.waiting_room = WaitingRoom(self.database)
        self.cancellations = Cancellations(self.database)
        self.served = ServedScenes(self.project)

    def take_key(self, route: Route, usable: Sequence[str]) -> str | None:
        """Return the key that this worker has used least recently, or None if there is no pool."""
        key = min(usable, key=lambda k: self._key_used_at.get((route.provider, k), 0), default=None)
        if key is not None:
            self._key_used_at[route.provider, key] = time.monotonic()
        return key

    def route(self, name: str) -> Route | None:
        """Return the route, or None if this worker may not call it.

        This reads the worker's config, not the plan, so a withdrawn filing stops calls at once.
        """
        try:
            route = self.project.config.route(name)
        except ConfigError:
            return None
        return route if route.filed and route.provider in self.transports else None

    def searchable_owners(self, flow: str | None, tenant: str | None) -> dict[str, str]:
        return owners(flow, tenant) if self.may_index_owners else {}

    def warn_once(self, text: str) -> None:
        """Log a warning that many calls would repeat."""
        if text not in self._warned:
            self._warned.add(text)
            logger.warning("%s", text)

    def require_ledger(self, plan: Plan) -> None:
        if plan.ledger_id != self.ledger_id:
            message = (
                f"Call {plan.call_id} belongs to ledger {plan.ledger_id}, but this worker uses "
                f"{self.ledger_id}. Workers on one task queue must share one database."
            )
            logger.error("%s", message)
            raise Unavailable(message)
