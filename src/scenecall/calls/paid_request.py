"""What one kind of paid request, such as a chat, must tell the rest of a call.

Admission, sending, settlement and the breaker see only this, and so work for every kind.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from scenecall.ledger.attempts import Exchange
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers.replies import Reply, ReplyReader
from scenecall.providers.routes import Route
from scenecall.providers.usage import Usage


@dataclass(frozen=True)
class Judgement:
    """Whether a reply answers its call."""

    reply: Reply
    """With any fault that judging it has found."""
    exchange: Exchange
    """What the ledger keeps of it."""
    outcome: Outcome = Outcome.OK
    problem: str | None = None
    """Why it is of no use, although the provider did not fail."""


class PaidRequest(Protocol):
    operation: str
    """Its name in traces."""
    path: str
    """Under the provider's base URL."""

    def load(self, tx: Transaction) -> None:
        """Read what is to be sent from the ledger. Only `worst_case` works before this."""

    def worst_case(self, route: Route) -> Usage:
        """Return the most tokens that the route could bill for it."""

    def body(self, route: Route) -> dict[str, Any]:
        """Return the JSON to send to the route."""

    def reader(self, route: Route, on_text: Callable[[str], None] | None) -> ReplyReader:
        """Return a reader for the route's reply. A streamed call passes `on_text`."""

    async def judge(self, reply: Reply) -> Judgement:
        """Decide whether the reply answers the call."""
