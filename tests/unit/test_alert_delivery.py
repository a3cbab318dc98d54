"""Alerts from the ledger to each kind of receiver."""

import asyncio
import contextlib
import logging
import re
from urllib.parse import unquote

import pytest
import sqlalchemy as sa

from scenecall.ledger import alerts, tables
from scenecall.operations.alerting import alerts_check
from scenecall.worker.chat_text import as_plain_text
from scenecall.worker.webhook import Webhook, deliver_alerts
from scenecall.worker.webhook_formats import format_of
from tests.chats import PATHS, SECRET, TOKEN, Refusal, running_chat

CHATS = ["feishu", "dingtalk", "wecom", "slack"]
ALERT = {"id": "a", "event": "test", "text": "hello", "at": "2026-01-01T08:00:00+08:00"}


@pytest.fixture
def open_chat(monkeypatch):
    with contextlib.ExitStack() as stack:

        def start(kind, **options):
            chat = stack.enter_context(running_chat(kind, **options))
            for name, value in chat.environment.items():
                monkeypatch.setenv(name, value)
            return chat

        yield start


def refuse(chat, *reply, only=""):
    def interfere(path, body):
        if only in str(body):
            raise Refusal(*reply)

    chat.interfere = interfere


def relent(chat):
    chat.interfere = lambda path, body: None


async def add(calls, *texts, event="budget"):
    for text in texts:
        await calls.database.write(alerts.add, text[:50], event, text, percent=80)
        calls.pass_time(0.001)


async def deliver(calls, after=0):
    calls.pass_time(after)
    await deliver_alerts(calls.database)
    return await calls.database.read(alerts.undelivered)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://open.feishu.cn/open-apis/bot/v2/hook/x", "feishu"),
        ("https://OPEN.larksuite.com:443/open-apis/bot/hook/x", "feishu"),
        ("https://oapi.dingtalk.com/robot/send?access_token=x", "dingtalk"),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=x", "wecom"),
        ("https://hooks.slack.com/services/x/y/z", "slack"),
        *((f"http://relay.test/out{path}", name) for name, path in PATHS.items()),
        # The vendors' workflow tools take any JSON, and their users read our fields.
        ("https://hooks.slack.com/triggers/T0/1/x", "json"),
        ("https://www.feishu.cn/flow/api/trigger-webhook/x", "json"),
        ("https://open.feishu.cn.example.test/", "json"),
        ("https://example.test/services/billing/alerts?next=/robot/send", "json"),
    ],
)
def test_the_format_follows_from_the_url(url, name):
    assert format_of(url).name == name


@pytest.mark.parametrize("secret", [SECRET, None])
@pytest.mark.parametrize("kind", CHATS)
async def test_each_chat_shows_an_alert(open_chat, kind, secret):
    chat = open_chat(kind, secret=secret)
    assert (await Webhook.from_environment().send(ALERT)).delivered
    assert chat.shown == ["scenecall: hello (2026-01-01 00:00:00 UTC)"]


async def test_other_receivers_get_the_alert_as_it_is(calls, open_chat):
    chat, at = open_chat("json"), calls.now.isoformat()
    await add(calls, "<b> @all")
    await asyncio.gather(deliver(calls), deliver(calls))
    await deliver(calls, after=60)
    sent = {"id": "<b> @all", "event": "budget", "text": "<b> @all", "at": at, "percent": 80}
    assert chat.bodies == [sent]


async def test_a_setting_names_the_format_where_the_url_does_not(open_chat, monkeypatch):
    chat = open_chat("feishu")
    monkeypatch.setenv("SCENECALL_WEBHOOK_URL", f"{chat.origin}/relay")
    receipt = await Webhook.from_environment().send(ALERT)
    assert (receipt.delivered, "9499" in receipt.reply) == (False, True)
    monkeypatch.setenv("SCENECALL_WEBHOOK_FORMAT", "Lark")
    assert (await Webhook.from_environment().send(ALERT)).delivered


@pytest.mark.parametrize(("kind", "code"), [("feishu", "19021"), ("dingtalk", "310000")])
async def test_a_wrong_secret_shows_until_it_is_mended(calls, open_chat, monkeypatch, kind, code):
    chat = open_chat(kind)
    monkeypatch.setenv("SCENECALL_WEBHOOK_SECRET", "another")
    await add(calls, "first")
    (listed,) = (await deliver(calls))["latest"]
    check = await calls.database.read(alerts_check)
    assert (check.state, code in check.detail, code in listed["problem"]) == ("failed", True, True)

    monkeypatch.setenv("SCENECALL_WEBHOOK_SECRET", SECRET)
    assert await deliver(calls, after=5) == {"retrying": 0, "given_up": 0, "latest": []}
    assert (len(chat.shown), (await calls.database.read(alerts_check)).state) == (1, "ok")


@pytest.mark.parametrize(
    ("kind", "reply", "delivered"),
    [
        *((kind, [{"errcode": -1, "errmsg": "系统繁忙"}], False) for kind in PATHS),
        *((kind, ["<html>Sign in to the network</html>"], False) for kind in CHATS),
        ("json", [{"code": "19024"}], False),
        ("json", ['\ufeff{"code": 1}'], False),
        ("json", ["", 302, {"Location": "/elsewhere"}], False),
        ("json", [{"code": 0}, 500], False),
        ("json", [{"code": "OK"}], True),
        ("json", ["[" * 1_000_000], True),
        ("json", ["", 204], True),
        ("slack", ["channel_is_archived", 410], False),
        ("slack", [{"ok": False}], False),
        ("feishu", [{"StatusCode": 0}], True),
    ],
    ids=lambda value: ascii(value)[:30],
)
async def test_the_reply_decides(open_chat, kind, reply, delivered):
    refuse(open_chat(kind), *reply)
    receipt = await Webhook.from_environment().send(ALERT)
    assert (receipt.delivered, len(receipt.reply) < 400) == (delivered, True)


async def test_an_alert_that_is_always_refused_blocks_none_and_is_given_up(calls, open_chat):
    chat = open_chat("wecom")
    refuse(chat, {"errcode": 40058}, only="poison")
    await add(calls, "poison", "second", "third")
    for _ in range(3):
        undelivered = await deliver(calls, after=6)
    assert ([text.split()[1] for text in chat.shown], undelivered["retrying"]) == (
        ["second", "third"],
        1,
    )

    tries = [(await deliver(calls, after=s))["latest"][0]["tries"] for s in (0, 4, 9, 1, 19, 1)]
    assert tries == [1, 2, 2, 3, 3, 4]
    sent, undelivered = len(chat.bodies), await deliver(calls, after=86_400)
    assert (len(chat.bodies), undelivered["retrying"], undelivered["given_up"]) == (sent, 0, 1)
    assert (await calls.database.read(alerts_check)).state == "warning"
    assert (await deliver(calls, after=7 * 86_400))["latest"] == []


async def test_the_fleet_keeps_to_the_rate_and_a_flood_waits_for_other_events(calls, open_chat):
    chat = open_chat("dingtalk")
    await add(calls, *(f"approval-{n}" for n in range(30)), event="approval")
    await add(calls, "urgent")
    for _ in range(60):
        calls.pass_time(1)
        await asyncio.gather(deliver_alerts(calls.database), deliver_alerts(calls.database))
    shown = [text.split()[1] for text in chat.shown]
    assert shown == ["urgent", *(f"approval-{n}" for n in range(14))]


@pytest.mark.parametrize(
    ("kind", "reply", "seconds"),
    [
        ("slack", ["rate_limited", 429, {"Retry-After": "90"}], 90),
        ("json", ["", 429, {"Retry-After": "99999"}], 600),
        ("feishu", [{"code": 11232}], 30),
        ("dingtalk", [{"errcode": 410100}], 30),
        ("wecom", [{"errcode": 45009}], 30),
    ],
)
async def test_a_rate_limit_holds_every_alert_back(calls, open_chat, kind, reply, seconds):
    refuse(chat := open_chat(kind), *reply)
    await add(calls, "first", "second")
    await deliver(calls)
    relent(chat)
    await deliver(calls, after=seconds - 1)
    assert chat.shown == []
    await deliver(calls, after=1)
    await deliver(calls, after=4)
    assert len(chat.shown) == 2


@pytest.mark.parametrize("kind", CHATS)
async def test_a_name_mentions_no_one_and_makes_no_link(calls, open_chat, kind):
    chat = open_chat(kind)
    name = (
        '<at user_id="all">x</at> <@all> <!channel> @所有人 &lt;!here&gt; [a](https://a.test) '
        "*b* _c_ ~d~ `e` www.1.test a\u200b.\u200btest 192.0.2.1 mailto:x\n\x00\ud800"
    )
    await add(calls, f"Tenant {name} {'长' * 30_000}")
    await deliver(calls)
    (shown,) = chat.shown
    assert not re.search(r"[<>@&*~`\n\x00]|\]\(|://|\b_|\.test|www\.|192\.0|mailto:", shown)
    assert (shown.endswith("长… (2026-01-01 00:00:00 UTC)"), "所有人" in shown) == (True, True)
    assert kind != "slack" or chat.bodies[0]["mrkdwn"] is False


def test_ordinary_text_is_left_alone():
    text = (
        "The breaker of glm/glm-5.3-flash#KEY_A is open: 0.25 of 1.5 CNY. 余额不足。请充值 (80%)."
    )
    assert as_plain_text(text) == text


@pytest.mark.parametrize("kind", PATHS)
async def test_a_reply_that_repeats_the_request_leaks_nothing(calls, open_chat, caplog, kind):
    def repeat(path, body):
        raise Refusal({"code": 1, "msg": f"无法 POST {path} {unquote(path)} {body.get('sign')}"})

    chat = open_chat(kind)
    chat.interfere = repeat
    caplog.set_level(logging.DEBUG)
    await add(calls, "first")
    assert "无法 POST" in (await deliver(calls))["latest"][0]["problem"]
    rows = await calls.database.read(lambda tx: tx.execute(sa.select(tables.alerts)).all())
    written = f"{rows[0].problem} {rows[0].body} {caplog.text} {Webhook.from_environment()}"
    assert (TOKEN in written, SECRET in written) == (False, False)
    assert not re.search(r"[\w+/%]{43}(=|%3D)", written), "a signature"


@pytest.mark.parametrize(
    ("variable", "value"),
    [("URL", f"hook.test/{TOKEN}"), ("URL", f"http://[{TOKEN}"), ("FORMAT", TOKEN)],
)
async def test_a_bad_setting_is_named_and_loses_no_alert(
    calls, open_chat, monkeypatch, variable, value
):
    chat, variable = open_chat("json"), f"SCENECALL_WEBHOOK_{variable}"
    await add(calls, "first")
    with monkeypatch.context() as patch:
        patch.setenv(variable, value)
        problem = (await deliver(calls))["latest"][0]["problem"]
    assert (variable in problem, TOKEN in problem) == (True, False)
    await deliver(calls, after=5)
    assert chat.shown == ["first"]


async def test_doctor_notices_that_no_worker_sends(calls, open_chat):
    await add(calls, "first")
    calls.pass_time(301)
    assert (await calls.database.read(alerts_check)).state == "ok"
    open_chat("json")
    assert "not tried yet: 1" in (await calls.database.read(alerts_check)).detail
