"""Deliver the ledger's alerts. Every worker does this; a lease gives each alert to one."""

import asyncio
import contextlib
import json
import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

import httpx2

from scenecall.errors import ConfigError
from scenecall.helpers.http_transport import http_transport, read_start
from scenecall.helpers.text import escape_control_codes, shorten, storable, without_secret
from scenecall.ledger import alerts
from scenecall.ledger.database import Database, Row
from scenecall.worker.webhook_formats import FORMATS, Format, Post, error_code, format_of

URL_VARIABLE = "SCENECALL_WEBHOOK_URL"
"""Where alerts are sent. Without it, they are only stored. See docs/alerts.md#receivers."""
FORMAT_VARIABLE = "SCENECALL_WEBHOOK_FORMAT"
"""The format of alerts. Default: the one that fits the URL."""
SECRET_VARIABLE = "SCENECALL_WEBHOOK_SECRET"
"""The signing secret of a Feishu or DingTalk bot, if it has one."""
TIMEOUT_SECONDS = 10
RATE_LIMIT_PAUSE_SECONDS = 30
LONGEST_PAUSE_SECONDS = 600
QUOTED_CHARACTERS = 300

_PUBLIC_WORDS = {
    "open-apis",
    "bot",
    "v2",
    "hook",
    "robot",
    "send",
    "cgi-bin",
    "webhook",
    "services",
}
"""These are in every URL of a chat. Any other part of a URL may be its secret."""

logger = logging.getLogger(__name__)

# At INFO it logs each request's URL, and a webhook's is a secret.
logging.getLogger("httpx2").setLevel(logging.WARNING)


@dataclass(frozen=True)
class Receipt:
    delivered: bool
    reply: str
    """What the receiver said, or why it said nothing. It holds no secret."""
    pause_seconds: int = 0
    """Set if the receiver wants fewer alerts."""


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    format: Format
    secret: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> Self | None:
        """Return the webhook, or None if none is set. Raise ConfigError for a bad one."""
        if not (url := os.environ.get(URL_VARIABLE, "").strip()):
            return None
        if not _is_web_address(url):
            raise ConfigError(f"{URL_VARIABLE} is not an http:// or https:// URL.")
        name = os.environ.get(FORMAT_VARIABLE, "").strip().lower()
        if name and name not in FORMATS:
            raise ConfigError(f"{FORMAT_VARIABLE} should be one of {', '.join(FORMATS)}.")
        secret = os.environ.get(SECRET_VARIABLE, "").strip() or None
        return cls(url, FORMATS[name] if name else format_of(url), secret)

    async def send(self, alert: Mapping[str, Any]) -> Receipt:
        """Post an alert once, and return what became of it."""
        try:
            post = self.format.post(alert, self.secret, datetime.now(UTC))
            url = httpx2.URL(self.url)
            url = url.copy_merge_params(post.query) if post.query else url
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                httpx2.AsyncClient(transport=http_transport(self.url), timeout=None) as client,
                client.stream("POST", url, json=post.body) as response,
            ):
                body = await read_start(response)
        except (ConfigError, httpx2.ProxyError) as error:  # These do not quote the URL.
            return Receipt(False, str(error))
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
            return Receipt(False, f"no reply ({type(error).__name__})")
        return self._receipt(post, response, body.decode("utf-8-sig", errors="replace"))

    def _receipt(self, post: Post, response: httpx2.Response, text: str) -> Receipt:
        fields: dict[str, Any] = {}
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(text), dict):
                # Written afresh, so that no escape hides a secret, or a message in Chinese.
                fields, text = parsed, json.dumps(parsed, ensure_ascii=False)
        reply = f"HTTP {response.status_code} {self._safe_to_quote(text, post)}".strip()
        code = error_code(fields)
        if response.status_code == httpx2.codes.TOO_MANY_REQUESTS or (
            code in self.format.rate_limit_codes
        ):
            return Receipt(False, reply, _pause_seconds(response))
        if code is not None or not response.is_success:
            return Receipt(False, reply)
        if not self.format.confirms(text, fields):
            return Receipt(False, f"{reply}, which is not how {self.format.name} confirms")
        return Receipt(True, reply)

    def _safe_to_quote(self, text: str, post: Post) -> str:
        """Return a reply as one short line with no secret. Error pages often repeat the request."""
        url = urlsplit(self.url)
        values = (pair.split("=", 1)[-1] for pair in url.query.split("&"))
        parts = {url.hostname, url.username, url.password, *url.path.split("/"), *values}
        parts |= {self.secret, post.query.get("sign"), post.body.get("sign")}
        spellings = {
            spelling
            for part in filter(None, parts - _PUBLIC_WORDS)
            for spelling in (part, unquote(part), quote(unquote(part), safe=""))
        }
        for secret in sorted(spellings, key=len, reverse=True):
            text = without_secret(text, secret, "…")
        return shorten(escape_control_codes(storable(" ".join(text.split()))), QUOTED_CHARACTERS)


async def deliver_alerts(database: Database) -> None:
    """Send the alerts that are due, as fast as the receiver takes them."""
    try:
        webhook = Webhook.from_environment()
    except ConfigError as error:  # Calls go on. Recorded as a refusal, it shows in `status`.
        if alert := await database.write(alerts.claim):
            await _record(database, alert, Receipt(False, str(error)))
        return
    while webhook and (alert := await database.write(alerts.claim, webhook.format.gap)):
        await _record(database, alert, await webhook.send(alert.body))


async def _record(database: Database, alert: Row, receipt: Receipt) -> None:
    if receipt.delivered:
        await database.write(alerts.delivered, alert.alert_id)
        return
    logger.warning("The webhook will be tried again for %r: %s", alert.alert_id, receipt.reply)
    if receipt.pause_seconds:
        await database.write(alerts.pause_sending, timedelta(seconds=receipt.pause_seconds))
    await database.write(alerts.refused, alert, receipt.reply)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _pause_seconds(response: httpx2.Response) -> int:
    asked = response.headers.get("retry-after", "")
    seconds = int(asked) if re.fullmatch("[0-9]{1,9}", asked) else RATE_LIMIT_PAUSE_SECONDS
    return min(seconds, LONGEST_PAUSE_SECONDS)
