"""Start a workflow with as many of its search attributes as the namespace has."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from temporalio.client import Client
from temporalio.common import TypedSearchAttributes
from temporalio.service import RPCError, RPCStatusCode

from scenecall.contract.search_attributes import BASIC, OWNERS, pairs

T = TypeVar("T")


class StartAttributes:
    def __init__(self, client: Client) -> None:
        # No codec reaches a search attribute, and its user expects a tenant's name to be hidden.
        has_codec = client.data_converter.payload_codec is not None
        self._usable = set(BASIC if has_codec else BASIC + OWNERS)

    async def start(self, start: Callable[..., Awaitable[T]], values: Mapping[str, str]) -> T:
        """Call `start`. What the namespace refuses is left out, now and from then on."""
        keys = self._usable
        while True:
            given = [pair for pair in pairs(values) if pair.key in keys]
            try:
                started = await start(search_attributes=TypedSearchAttributes(given))
            except RPCError as error:
                if not given or error.status != RPCStatusCode.INVALID_ARGUMENT:
                    raise
                has_owners = any(pair.key in OWNERS for pair in given)
                keys = keys - set(OWNERS) if has_owners else set()
            else:
                self._usable = self._usable & keys  # Only now is it sure that they were the fault.
                return started
