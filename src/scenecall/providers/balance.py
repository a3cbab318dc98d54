"""Ask a provider how much money is left in an account. The request is free."""

import asyncio
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated

import httpx2
from pydantic import BaseModel, Field, ValidationError

from scenecall.errors import ConfigError
from scenecall.helpers.http_transport import http_transport, read_start
from scenecall.helpers.money import format_amount
from scenecall.providers.routes import ProviderConfig

TIMEOUT_SECONDS = 10


class _Funds(BaseModel):
    currency: Annotated[str, Field(pattern="^[A-Z]{3}$")]
    total_balance: Annotated[Decimal, Field(max_digits=28)]


class _Reply(BaseModel):
    is_available: bool
    balance_infos: list[_Funds]


@dataclass(frozen=True)
class Balance:
    provider: str
    key: str | None
    """The variable that holds the key, if it is one of a pool."""
    amounts: dict[str, Decimal] = field(default_factory=dict)
    """By currency."""
    usable: bool | None = None
    """Whether the provider will serve requests on it."""
    low: bool | None = None
    """None if that cannot be told."""
    problem: str | None = None
    """Why it could not be read."""

    def __str__(self) -> str:
        account = f"{self.provider} ({self.key})" if self.key else self.provider
        if self.problem:
            return f"The balance of {account} is unknown: {self.problem}."
        funds = " and ".join(f"{format_amount(n)} {unit}" for unit, n in self.amounts.items())
        remark = ", which is low" if self.low else ""
        if not self.usable:
            remark = ", too little for requests"
        return f"The balance of {account} is {funds or 0}{remark}."


async def read_balances(provider: str, settings: ProviderConfig, currency: str) -> list[Balance]:
    """Return the balance behind each of the provider's keys. A failure is a balance's `problem`."""
    try:
        keys = settings.api_keys() or {"": "no-key"}
        transport = http_transport(settings.url)
    except ConfigError as error:
        return [Balance(provider, None, problem=str(error).rstrip("."))]
    # DeepSeek takes chat requests under these prefixes too, but documents this one at its root.
    url = re.sub(r"(/v1|/beta)?/*$", "", settings.url) + f"/{settings.profile.balance_path}"

    async def read(variable: str, key: str) -> Balance:
        name = variable if settings.key_pool else None
        reply = await _ask(client, url, key)
        if isinstance(reply, str):
            return Balance(provider, name, problem=reply)
        amounts = {funds.currency: funds.total_balance for funds in reply.balance_infos}
        low = not reply.is_available or _is_below(amounts, settings.low_balance, currency)
        return Balance(provider, name, amounts, reply.is_available, low)

    async with httpx2.AsyncClient(transport=transport, timeout=None) as client:
        return await asyncio.gather(*(read(variable, key) for variable, key in keys.items()))


async def _ask(client: httpx2.AsyncClient, url: str, key: str) -> _Reply | str:
    """Return the reply, or what went wrong. An error's body is not read: it may quote the key."""
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            client.stream("GET", url, headers={"Authorization": f"Bearer {key}"}) as response,
        ):
            if response.status_code == httpx2.codes.UNAUTHORIZED:
                return "the key was rejected (HTTP 401)"
            if not response.is_success:
                return f"the reply was HTTP {response.status_code}"
            return _Reply.model_validate_json(await read_start(response))
    except ValidationError:
        return "the reply was not a balance"
    except httpx2.ProxyError as error:
        return str(error)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        return f"there was no reply ({type(error).__name__})"


def _is_below(amounts: dict[str, Decimal], limit: Decimal | None, currency: str) -> bool | None:
    if limit is None or amounts.get(currency, 0) >= limit:
        return False
    has_other_money = any(n > 0 for unit, n in amounts.items() if unit != currency)
    return None if has_other_money else True  # We know no rate of exchange.
