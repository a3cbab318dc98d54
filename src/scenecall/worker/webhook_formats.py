"""What each kind of receiver is sent, and how it says that it took an alert. No I/O."""

import base64
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar
from urllib.parse import urlsplit

from scenecall.worker.chat_text import as_plain_text

_SUCCESS_CODES = ("0", "200", "", "none", "ok", "success")


@dataclass(frozen=True)
class Post:
    body: Mapping[str, Any]
    query: Mapping[str, str] = field(default_factory=dict)


class Format:
    """The defaults describe a receiver of our own JSON. A chat overrides what differs."""

    name: ClassVar[str] = "json"
    address: ClassVar[str | None] = None
    """A pattern for the host and path of its URLs. A relay changes the host and keeps the path."""
    gap: ClassVar[timedelta] = timedelta(0)
    """The least time between two alerts."""
    signs: ClassVar[bool] = False
    rate_limit_codes: ClassVar[tuple[str, ...]] = ()

    def post(self, alert: Mapping[str, Any], secret: str | None, now: datetime) -> Post:
        return Post(alert)

    def confirms(self, text: str, fields: Mapping[str, Any]) -> bool:
        """Return whether a reply with no error in it shows that the alert arrived.

        A chat always says so. A 200 that does not is from something on the way, such as a portal.
        """
        return True


class Feishu(Format):
    name = "feishu"
    address = r"^open\.(feishu\.cn|larksuite\.com)/|/open-apis/bot/v2/hook/"
    gap = timedelta(seconds=0.7)  # It takes 100 a minute, and 5 a second.
    signs = True
    rate_limit_codes = ("11232",)

    def post(self, alert: Mapping[str, Any], secret: str | None, now: datetime) -> Post:
        body = {"msg_type": "text", "content": {"text": _message(alert)}}
        if secret is None:
            return Post(body)
        seconds = str(int(now.timestamp()))
        # Unlike DingTalk, it makes the time a part of the key, and signs an empty message.
        return Post(body | {"timestamp": seconds, "sign": _sign(f"{seconds}\n{secret}", "")})

    def confirms(self, text: str, fields: Mapping[str, Any]) -> bool:
        return 0 in (fields.get("code"), fields.get("StatusCode"))  # The second is its old name.


class DingTalk(Format):
    name = "dingtalk"
    address = r"^oapi\.dingtalk\.(com|io)/|/robot/send/?$"
    gap = timedelta(seconds=3.5)  # Past 20 a minute, it shuts the bot for 10 minutes.
    signs = True
    rate_limit_codes = ("410100", "130101")

    def post(self, alert: Mapping[str, Any], secret: str | None, now: datetime) -> Post:
        body = {"msgtype": "text", "text": {"content": _message(alert)}}
        if secret is None:
            return Post(body)
        millis = str(int(now.timestamp() * 1000))
        return Post(body, {"timestamp": millis, "sign": _sign(secret, f"{millis}\n{secret}")})

    def confirms(self, text: str, fields: Mapping[str, Any]) -> bool:
        return fields.get("errcode") in (0, "0")


class WeCom(Format):
    name = "wecom"
    address = r"^qyapi\.weixin\.qq\.com/|/cgi-bin/webhook/send/?$"
    gap = timedelta(seconds=3.5)  # It takes 20 a minute.
    rate_limit_codes = ("45009",)

    def post(self, alert: Mapping[str, Any], secret: str | None, now: datetime) -> Post:
        return Post({"msgtype": "text", "text": {"content": _message(alert)}})

    def confirms(self, text: str, fields: Mapping[str, Any]) -> bool:
        return fields.get("errcode") == 0


class Slack(Format):
    name = "slack"
    # Its workflows, on other paths, take any JSON.
    address = r"^hooks\.slack(-gov)?\.com/services/|/services/T[A-Z\d]+/B[A-Z\d]+/\w"
    gap = timedelta(seconds=1.1)  # It takes one a second.

    def post(self, alert: Mapping[str, Any], secret: str | None, now: datetime) -> Post:
        return Post({"text": _message(alert), "mrkdwn": False})

    def confirms(self, text: str, fields: Mapping[str, Any]) -> bool:
        return text.strip() == "ok" or fields.get("ok") is True


FORMATS = {each.name: each for each in (Feishu(), DingTalk(), WeCom(), Slack(), Format())}
FORMATS["lark"] = FORMATS["feishu"]


def format_of(url: str) -> Format:
    parts = urlsplit(url)
    address = f"{parts.hostname}{parts.path or '/'}"
    matching = (f for f in FORMATS.values() if f.address and re.search(f.address, address))
    return next(matching, FORMATS["json"])


def error_code(fields: Mapping[str, Any]) -> str | None:
    """Return the code with which a reply refuses an alert, or None. Any receiver may send one."""
    codes = (str(fields.get(name)) for name in ("code", "errcode"))
    return next((code for code in codes if code.lower() not in _SUCCESS_CODES), None)


def _message(alert: Mapping[str, Any]) -> str:
    """Return a chat's text. A bot can require the prefix, and a retry may come out of order."""
    at = datetime.fromisoformat(alert["at"]).astimezone(UTC)
    return f"scenecall: {as_plain_text(alert['text'])} ({at:%Y-%m-%d %H:%M:%S} UTC)"


def _sign(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()
