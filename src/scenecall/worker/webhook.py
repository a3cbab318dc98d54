"""Deliver the ledger's alerts. Every worker does this; a lease gives each alert to one."""

import asyncio
import logging
import os

import httpx2

from scenecall.errors import ConfigError
from scenecall.helpers.http_transport import http_transport
from scenecall.ledger import alerts
from scenecall.ledger.database import Database

URL_VARIABLE = "SCENECALL_WEBHOOK_URL"
TIMEOUT_SECONDS = 10

logger = logging.getLogger(__name__)

# At INFO it logs each request's URL, and a webhook's is a secret.
logging.getLogger("httpx2").setLevel(logging.WARNING)


async def deliver_alerts(database: Database) -> None:
    url = os.environ.get(URL_VARIABLE)
    while url and (alert := await database.write(alerts.claim)):
        if problem := await _post(url, alert.body):
            logger.warning("The webhook will be tried again for %s: %s", alert.alert_id, problem)
            return
        await database.write(alerts.delivered, alert.alert_id)


async def _post(url: str, body: object) -> str | None:
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx2.AsyncClient(transport=http_transport(url)) as client,
        ):
            response = await client.post(url, json=body)
    except (ConfigError, httpx2.ProxyError) as error:  # These do not quote the URL.
        return str(error)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
        return type(error).__name__
    return None if response.is_success else f"HTTP {response.status_code}"
