"""Choose the kind of paid request that a call makes."""

from scenecall.calls.chat_request import ChatRequest
from scenecall.calls.paid_request import PaidRequest
from scenecall.wire import RouteRequest


def paid_request_for(route_request: RouteRequest) -> PaidRequest:
    """Return what an attempt sends and pays for. Every scene is a chat so far."""
    return ChatRequest(route_request)
