"""Render a template. Everything in it is escaped, and every page works without its script."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.types import Receive, Scope, Send

from scenecall.content.messages import text_of
from scenecall.helpers.money import format_amount, from_nanos
from scenecall.helpers.text import json_text, shorten
from scenecall.operations.pinning import versions_of
from scenecall.server import cookies, links
from scenecall.server.charts import share
from scenecall.server.frame import frame_of
from scenecall.server.service import Service


def _money(amount: int | Decimal) -> str:
    """Format an amount with two decimals, or three significant digits if it is below 1."""
    value = from_nanos(amount) if isinstance(amount, int) else amount
    if value >= 1 or not value:
        return f"{value:,.2f}"
    rounded = round(value, 2 - value.adjusted())
    return f"{rounded:.2f}" if rounded == round(rounded, 2) else format_amount(rounded)


def _with_code(text: str) -> Markup:
    """Show what is between backticks as code. Pages share their messages with the commands."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_templates = Environment(
    loader=PackageLoader("scenecall.server"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["share"] = share
_templates.globals["versions_of"] = versions_of
_templates.globals["links"] = links
_templates.filters |= {
    "money": _money,
    "exact_money": lambda n: format_amount(from_nanos(n) if isinstance(n, int) else n),
    "count": "{:,}".format,
    "with_code": _with_code,
    "clip": shorten,
    "json": json_text,
    "segment": lambda text: quote(text, safe=""),
    "text": lambda message: text_of(message, image="[image]"),
}


class _Page(HTMLResponse):
    """It is rendered as it is sent, when the request is known, so that no route needs a frame."""

    def __init__(self, name: str, data: dict[str, Any]) -> None:
        super().__init__()
        self._template, self._data = _templates.get_template(f"{name}.html"), data

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        frame = await frame_of(request, self.status_code)
        self.body = self.render(self._template.render(self._data, frame=frame))
        self.headers["content-length"] = str(len(self.body))
        if frame.recorded:
            cookies.remove(request, self, cookies.RECORDED)
        await super().__call__(scope, receive, send)


def page(name: str, service: Service, **data: Any) -> HTMLResponse:
    config = service.project.config
    zone = ZoneInfo(config.budget.timezone)

    def local(moment: datetime) -> str:
        return f"{moment.astimezone(zone):%m-%d %H:%M:%S}"

    common = {"page": name, "config": config, "simulated": service.scenes.simulated, "local": local}
    return _Page(name, {"project": service.project} | common | data)
