"""What a request's headers say about who pays for its call, and whether it is a repeat."""

import hashlib
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Header, Request

from scenecall.contract import requests
from scenecall.contract.options import CallOptions
from scenecall.helpers.money import MAX_AMOUNT
from scenecall.ledger import client_retries
from scenecall.project.scenes import Scene
from scenecall.server.access import Tenant
from scenecall.server.problems import UnsupportedParameter
from scenecall.server.service import Service
from scenecall.wire import CallRequest


@dataclass(frozen=True)
class Caller:
    options: CallOptions
    """The tenant, the idempotency key and the flow."""
    retries: int | None
    """How often a stock client has sent this request before. None for any other client."""
    request_hash: str

    async def options_for(self, service: Service, scene: Scene) -> CallOptions:
        """Return the options. A stock client's tries all get one key, and so share one call."""
        if self.retries is None or self.options.get("key") is not None:
            return self.options
        tenant = self.options.get("tenant")
        key = await service.database.write(
            client_retries.key_for,
            self.request_hash,
            self.retries,
            lambda key: requests.key_hash(CallRequest(scene.name, key=key, tenant=tenant)),
            scene.settings.deadline_seconds,
        )
        return self.options | {"key": key}


async def _caller(
    request: Request,
    tenant: Tenant,
    idempotency_key: Annotated[
        str | None, Header(description="Requests with one key share one answer.")
    ] = None,
    scenecall_flow: Annotated[
        str | None, Header(description="The flow that pays. Percent-encode all but ASCII.")
    ] = None,
    scenecall_flow_budget: Annotated[
        Decimal | None, Header(ge=0, le=MAX_AMOUNT, description="A cap for the whole flow.")
    ] = None,
    x_stainless_retry_count: Annotated[str, Header(include_in_schema=False)] = "",
) -> Caller:
    options: CallOptions = {"tenant": tenant, "key": idempotency_key}
    if scenecall_flow is not None:
        # Otherwise one tenant could spend, or lower, the budget of another's flow.
        options |= {"flow": _decoded(scenecall_flow), "flow_is_tenants_own": tenant is not None}
        options["flow_budget"] = scenecall_flow_budget
    elif scenecall_flow_budget is not None:
        raise UnsupportedParameter("Scenecall-Flow-Budget", "name its flow in Scenecall-Flow.")
    count = x_stainless_retry_count
    retries = int(count) if count.isdecimal() and len(count) < 5 else None
    same = repr((tenant, scenecall_flow, request.url.path)).encode() + await request.body()
    return Caller(options, retries, hashlib.sha256(same).hexdigest())


def _decoded(header: str) -> str:
    try:
        return unquote(header.encode("latin-1").decode(), errors="strict")
    except UnicodeError:
        raise UnsupportedParameter("Scenecall-Flow", "it is not UTF-8.") from None


CurrentCaller = Annotated[Caller, Depends(_caller)]
