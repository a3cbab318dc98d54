"""Render a template. Everything in it is escaped, and no page has a script."""

from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from scenecall.content.messages import text_of
from scenecall.helpers.money import format_amount, from_nanos
from scenecall.helpers.text import json_text, shorten
from scenecall.server import links
from scenecall.server.charts import share
from scenecall.server.service import Service


def _money(amount: int | Decimal, beside: int | None = None) -> str:
    """Format an amount with two decimals, or three significant digits if it is below 1.

    In a column, pass the largest amount as `beside`, so that all get the same number of decimals.
    """
    value = from_nanos(amount) if isinstance(amount, int) else amount
    if beside:
        return f"{value:,.{max(2, 3 - from_nanos(beside).adjusted())}f}"
    if value >= 1 or not value:
        return f"{value:,.2f}"
    rounded = round(value, 2 - value.adjusted())
    return f"{rounded:.2f}" if rounded == round(rounded, 2) else format_amount(rounded)


_templates = Environment(
    loader=PackageLoader("scenecall.server"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["share"] = share
_templates.globals["links"] = links
_templates.filters |= {
    "money": _money,
    "exact_money": lambda n: format_amount(from_nanos(n) if isinstance(n, int) else n),
    "count": "{:,}".format,
    "clip": shorten,
    "json": json_text,
    "segment": lambda text: quote(text, safe=""),
    "text": lambda message: text_of(message, image="[image]"),
}


def page(name: str, service: Service, **data: Any) -> HTMLResponse:
    config = service.project.config
    zone = ZoneInfo(config.budget.timezone)

    def local(moment: datetime) -> str:
        return f"{moment.astimezone(zone):%m-%d %H:%M:%S}"

    common = {"page": name, "config": config, "simulated": service.scenes.simulated, "local": local}
    return HTMLResponse(_templates.get_template(f"{name}.html").render(common | data))
