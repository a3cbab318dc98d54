"""Embeddings as a paid request: one part's texts, its worst case, and the reading of its reply."""

from collections.abc import Callable
from functools import partial
from typing import Any

from scenecall.calls.embedding_content import dimensions_of
from scenecall.calls.paid_request import Judgement
from scenecall.content.messages import text_of
from scenecall.content.vectors import FLOAT_BYTES
from scenecall.ledger import call_requests
from scenecall.ledger.attempts import Exchange
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import Outcome
from scenecall.providers import embeddings
from scenecall.providers.replies import Reply, ReplyReader, WholeBodyReader
from scenecall.providers.routes import Route
from scenecall.providers.usage import Usage
from scenecall.wire import RouteRequest


class EmbeddingRequest:
    operation = "embeddings"
    path = "/embeddings"

    def __init__(self, route_request: RouteRequest) -> None:
        self._plan = route_request.plan
        self._texts: list[str] = []
        self._dimensions: int | None = None

    def load(self, tx: Transaction) -> None:
        content = call_requests.own_content(tx, self._plan.call_id)
        self._texts, self._dimensions = list(map(text_of, content.turn)), dimensions_of(content)

    def worst_case(self, route: Route) -> Usage:
        return Usage(self._plan.input_token_bound, cached_input_tokens=0, output_tokens=0)

    def body(self, route: Route) -> dict[str, Any]:
        return embeddings.request_body(route, self._texts, self._dimensions)

    def reader(self, route: Route, on_text: Callable[[str], None] | None) -> ReplyReader:
        return WholeBodyReader(route.profile, partial(embeddings.read_embeddings, len(self._texts)))

    async def judge(self, reply: Reply) -> Judgement:
        if reply.fault is not None:
            return Judgement(reply, Exchange(""))
        count = len(self._texts)
        length = len(reply.vectors) // FLOAT_BYTES // count
        if self._dimensions not in (None, length):  # The route would do the same again.
            problem = f"it ignored dimensions {self._dimensions:,}: its vectors have {length:,}"
            return Judgement(reply, Exchange(""), Outcome.INVALID_OUTPUT, problem)
        summary = f"[{count:,} x {length:,} numbers]"
        return Judgement(reply, Exchange(summary, dimensions=length, vectors=reply.vectors))
