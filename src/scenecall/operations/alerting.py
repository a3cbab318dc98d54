"""Find out whether alerts arrive: send one as a test, or look at those that workers have tried."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from scenecall.errors import ConfigError
from scenecall.ledger import alerts
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.operations.checks import Check
from scenecall.worker.webhook import SECRET_VARIABLE, URL_VARIABLE, Webhook

LONG_WAIT = timedelta(minutes=5)


def require_webhook() -> Webhook:
    if webhook := Webhook.from_environment():
        return webhook
    raise ConfigError(f"{URL_VARIABLE} is not set. Give this process the value that workers have.")


def record_test_alert(operator: Operator, webhook: Webhook) -> str:
    alerts.pause_sending(operator.tx, webhook.format.gap)  # It counts towards the receiver's rate.
    return operator.record("sent a test alert")


async def send_test_alert(webhook: Webhook) -> dict[str, Any]:
    """Post an alert from this process, once, and return what the receiver replied."""
    text = "This is a test. Alerts will arrive here."
    body = alerts.body_of(f"test-{secrets.token_hex(6)}", "test", text, datetime.now(UTC))
    receipt = await webhook.send(body)
    return {
        "delivered": receipt.delivered,
        "format": webhook.format.name,
        "signed": webhook.format.signs and webhook.secret is not None,
        "reply": receipt.reply,
    }


def alerts_check(tx: Transaction) -> Check:
    """Check this process's webhook settings, and what became of workers' alerts. Send nothing."""
    try:
        webhook = Webhook.from_environment()
    except ConfigError as error:
        return Check("alerts", "failed", str(error))
    undelivered = alerts.undelivered(tx)
    if undelivered["latest"]:
        retrying, given_up = undelivered["retrying"], undelivered["given_up"]
        detail = (
            f"Not delivered: {retrying} being retried, and {given_up} given up.\n"
            f"The latest: {undelivered['latest'][0]['problem']}\n"
            "`scenecall status` lists them, and `scenecall alerts test` tries the webhook."
        )
        return Check("alerts", "failed" if retrying else "warning", detail)
    if webhook is None:
        return Check("alerts", "ok", f"none was refused; {URL_VARIABLE} is not set here")
    if untried := alerts.count_untried(tx, LONG_WAIT):
        fix = f"Check that a worker is running, and that it has {URL_VARIABLE}."
        return Check("alerts", "warning", f"Overdue, and not tried yet: {untried}.\n{fix}")
    name = webhook.format.name
    if webhook.secret and not webhook.format.signs:
        return Check("alerts", "warning", f"{SECRET_VARIABLE} is set, but {name} is not signed.")
    detail = f"sent as {name}, and none was refused; `scenecall alerts test` sends one"
    return Check("alerts", "ok", detail)
