"""Choose the kind of paid request that a call makes."""

from scenecall.calls.chat_request import ChatRequest
from scenecall.calls.embedding_request import EmbeddingRequest
from scenecall.calls.paid_request import PaidRequest
from scenecall.contract import versions
from scenecall.errors import Unavailable
from scenecall.wire import EMBEDDING, RouteRequest


def paid_request_for(route_request: RouteRequest) -> PaidRequest:
    """Return what an attempt sends and pays for."""
    if unknown := versions.unknown_options(route_request.plan):
        raise Unavailable(f"This worker does not know the option '{unknown[0]}'. Upgrade it.")
    if route_request.plan.output_model == EMBEDDING:
        return EmbeddingRequest(route_request)
    return ChatRequest(route_request)
