"""Send one probe by a call's own rules, in this process, and read what the ledger has of it.

There is no workflow, so nothing retries, and neither Temporal nor a worker is needed.
"""

import secrets
import time
from dataclasses import dataclass, replace
from typing import Any

from scenecall.calls.attempt import Attempt
from scenecall.calls.chat_request import ChatRequest
from scenecall.calls.closing import close_call
from scenecall.calls.context import WorkerContext
from scenecall.calls.embedding_request import EmbeddingRequest
from scenecall.calls.planning import Planner
from scenecall.calls.queueing import RetryLater
from scenecall.errors import CallCancelled, SceneError
from scenecall.helpers.money import format_nanos
from scenecall.ledger import attempts
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.database import Row
from scenecall.operations.live_check.probes import DEADLINE_SECONDS, Probe
from scenecall.providers.routes import Route
from scenecall.wire import Answer, RouteRequest, StartedCall


@dataclass(frozen=True)
class Observation:
    probe: Probe
    route: Route
    body: dict[str, Any]
    """What was sent."""
    row: Row
    exchange: Exchange
    answer: Answer | None


class _ProbeRequest(ChatRequest):
    def __init__(self, route_request: RouteRequest, sent_cap: int | None) -> None:
        super().__init__(route_request)
        self._sent_cap = sent_cap
        self.sent_body: dict[str, Any] = {}

    def body(self, route: Route) -> dict[str, Any]:
        body = super().body(route)
        if self._sent_cap is not None:
            body |= {cap_field(body): self._sent_cap}
        self.sent_body = body
        return body


class _EmbeddingProbeRequest(EmbeddingRequest):
    def __init__(self, route_request: RouteRequest) -> None:
        super().__init__(route_request)
        self.sent_body: dict[str, Any] = {}

    def body(self, route: Route) -> dict[str, Any]:
        self.sent_body = super().body(route)
        return self.sent_body


def cap_field(body: dict[str, Any]) -> str:
    return "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"


class Prober:
    def __init__(self, context: WorkerContext, most_nanos: int) -> None:
        """All probes are one flow, whose budget keeps them within `most_nanos`."""
        self._context, self._budget = context, format_nanos(most_nanos)
        self.flow = f"doctor-{secrets.token_hex(6)}"
        self.spent_nanos = self._calls = 0

    async def send(self, route: Route, probe: Probe, after: Answer | None = None) -> Observation:
        """Send the probe once. Raise SceneError if it was not sent."""
        context, database = self._context, self._context.database
        self._calls += 1
        call_id = f"{self.flow}-{self._calls}"
        request = replace(probe.request(after), flow=self.flow, flow_budget=self._budget)
        planner = Planner(context, request, StartedCall({}, call_id, time.time()), self.flow, "")
        asked = RouteRequest(await planner.plan(probe.scene(route)), route_index=0, reask=0)
        paid = (
            _EmbeddingProbeRequest(asked) if probe.texts else _ProbeRequest(asked, probe.sent_cap)
        )
        # A lacking feature, or a wrong key in this shell, must not shut the route for workers.
        attempt = Attempt(
            context, asked, paid, seconds_to_deadline=DEADLINE_SECONDS, reports_health=False
        )
        answer: Answer | None = None
        error: SceneError = CallCancelled("It was interrupted.")
        try:
            answer = await attempt.run()
        except (SceneError, RetryLater) as ending:
            error = ending.error if isinstance(ending, RetryLater) else ending
        finally:
            if answer is None:
                await database.write(close_call, call_id, type(error).__name__)
        rows = await database.read(attempts.of_call, call_id)
        if not rows or not paid.sent_body:
            raise error
        self.spent_nanos += rows[0].cost_nanos
        exchange = await database.read(attempts.exchange, call_id, rows[0].attempt)
        return Observation(probe, route, paid.sent_body, rows[0], exchange or Exchange(""), answer)
