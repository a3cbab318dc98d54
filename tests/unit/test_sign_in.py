"""Who may see the dashboard and post its forms, on apps that have a ledger but no Temporal."""

import contextlib
import re
from types import SimpleNamespace

import httpx2
import pytest
import sqlalchemy as sa

from scenecall.ledger import controls, tables, tokens
from scenecall.ledger.controls import Operator
from scenecall.ledger.tokens import Grant, Role
from scenecall.server import token_cache
from scenecall.server.access import Access, tokens_from_environment
from scenecall.server.app import create_app
from scenecall.server.service import Service
from scenecall.server.viewers import COOKIE
from tests.postgres import on_both_databases

BROWSER = {"Accept": "text/html", "User-Agent": "Mozilla/5.0"}
PAUSE = {"scene": "ask", "do": "pause", "reason": "a drill"}


@pytest.fixture
async def start(calls, monkeypatch):
    """`await start()` gives a client of a new server, which shares the ledger with the others."""
    monkeypatch.setattr(token_cache, "TRUSTED_SECONDS", 0)
    monkeypatch.setattr(token_cache, "SECONDS_BETWEEN_READS", 0)

    async def start(**options):
        cache = await token_cache.TokenCache.load(calls.database)
        stack.push_async_callback(cache.close)
        scenes = SimpleNamespace(simulated=False)
        service = Service(scenes, calls.context.project, calls.database, None)
        app = create_app(service, Access("127.0.0.1", tokens_from_environment(), cache))
        options = {"transport": httpx2.ASGITransport(app), "base_url": "http://127.0.0.1"} | options
        return await stack.enter_async_context(httpx2.AsyncClient(**options))

    async with contextlib.AsyncExitStack() as stack:
        yield start


def operate(calls, change):
    with calls.database.transaction() as tx:
        return change(Operator(tx, "me", ""))


def new_token(calls, name, role=Role.OPERATOR):
    token = tokens.new_token()
    operate(calls, lambda operator: tokens.create(operator, token, Grant(name, role)))
    return token


async def post(http, path, fields, **headers):
    form_token = re.search(r'name="form_token" value="(\w+)"', (await http.get("/")).text)[1]
    return await http.post(path, data={"form_token": form_token} | fields, headers=headers)


async def status(http):
    return (await http.get("/changes")).status_code


@on_both_databases
@pytest.mark.parametrize("ending", ["sign-out", "revocation", "expiry"])
async def test_a_sign_in_holds_on_every_server_until_it_ends(calls, start, ending):
    token, first = new_token(calls, "alice"), await start()
    await first.post("/sign-in", data={"token": token})
    second = await start(cookies={COOKIE: first.cookies[COOKIE]})
    assert await status(second) == 200
    assert (await second.get("/v1/operator/status")).status_code == 401
    if ending == "sign-out":
        assert (await first.post("/sign-out")).status_code == 403
        await post(first, "/sign-out", {})
    elif ending == "revocation":
        operate(calls, lambda operator: tokens.revoke(operator, "alice"))
        new_token(calls, "alice")
    else:
        calls.pass_time(12 * 3600)
    assert await status(first) == await status(second) == 401


async def test_the_environments_key_signs_in_until_it_is_changed(calls, start, monkeypatch):
    monkeypatch.setenv("SCENECALL_OPERATOR_KEY", "hunter2")
    http = await start()
    reply = await http.post("/sign-in", data={"token": "hunter2"})
    assert re.search("HttpOnly.*SameSite=lax$", reply.headers.get_list("set-cookie")[0])
    cookies = {COOKIE: http.cookies[COOKIE]}
    assert await status(await start(cookies=cookies)) == 200
    with calls.database.transaction() as tx:
        stored = str(tx.execute(sa.select(tables.sign_ins)).all())
    assert not any(s in stored for s in ("hunter2", tokens.hash_of("hunter2"), cookies[COOKIE]))
    monkeypatch.setenv("SCENECALL_OPERATOR_KEY", "another")
    proxied = await start(cookies=cookies, headers={"X-Forwarded-Proto": "https"})
    assert await status(proxied) == 401
    reply = await proxied.post("/sign-in", data={"token": "another"})
    assert "Secure" in reply.headers.get_list("set-cookie")[0]


async def test_scripts_are_asked_for_basic_and_strangers_see_no_notice(calls, start, monkeypatch):
    monkeypatch.setenv("SCENECALL_OPERATOR_KEY", "key")
    operate(calls, lambda operator: operator.pause("ask"))
    http = await start()
    for headers in ({}, BROWSER):
        reply = await http.get("/", headers=headers)
        assert (reply.status_code, reply.headers["www-authenticate"][:5]) == (401, "Basic")
    for path in ("/", "/docs", "/sign-in", "/absent"):
        assert "is paused" not in (await http.get(path, headers=BROWSER)).text
    assert "is paused" in (await http.get("/docs", auth=("", "key"))).text
    await http.post("/sign-in", data={"token": "key"})
    await post(http, "/sign-out", {})
    assert (await http.get("/", headers=BROWSER)).headers["www-authenticate"] == "Bearer"


async def test_a_form_goes_back_only_to_this_server(calls, start):
    token, http = new_token(calls, "alice"), await start()
    for back, expected in [
        ("/calls?q=%E9%80%80", "/calls?q=%E9%80%80"),
        *((bad, "/") for bad in ("//a.example", "/\\a.example", "https://a.example", "/\t/a", "")),
    ]:
        signed_in = await http.post("/sign-in", data={"token": token, "back": back})
        paused = await post(http, "/forms/pause", PAUSE | {"back": back})
        assert signed_in.headers["location"] == paused.headers["location"] == expected


@pytest.mark.parametrize("access", ["open", "basic", "sign-in"])
async def test_only_our_own_forms_are_taken(calls, start, access):
    token = None if access == "open" else new_token(calls, "alice")
    http = await start(auth=("", token) if access == "basic" else None)
    if access == "sign-in":
        await http.post("/sign-in", data={"token": token})
    refused = [
        await http.post("/forms/pause", data=PAUSE),
        await post(http, "/forms/pause", PAUSE | {"form_token": "假"}),
        await post(http, "/forms/pause", PAUSE, Origin="null"),
        await post(http, "/forms/pause", PAUSE, Origin="http://127.0.0.1:3000"),
        await post(http, "/forms/pause", PAUSE, **{"Sec-Fetch-Site": "same-site"}),
    ]
    assert [reply.status_code for reply in refused] == [403] * 5
    assert await calls.database.read(controls.paused) == {}
    await post(http, "/forms/pause", PAUSE, Origin="http://127.0.0.1")
    assert await calls.database.read(controls.paused) == {"ask": "a drill"}


async def test_a_read_only_operator_has_no_forms(calls, start):
    token, http = new_token(calls, "viewer", Role.READ_ONLY), await start()
    await http.post("/sign-in", data={"token": token})
    for path in ("/", "/scenes/ask", "/approvals"):
        reply = await http.get(path)
        assert (reply.status_code, "/forms/" in reply.text) == (200, False)
    for name in ("pause", "pin", "canary", "cap", "tenant-cap", "breaker", "approval"):
        assert "read-only" in (await post(http, f"/forms/{name}", PAUSE)).text
    assert (await post(http, "/sign-out", {})).status_code == 303


async def test_a_wrong_value_changes_nothing_and_says_why(calls, start):
    http = await start()
    for name, fields, problem in [
        ("pause", {"reason": " "}, "Give a reason"),
        ("pause", {"reason": "长" * 1001}, "up to 1,000"),
        ("pause", {"scene": "a\0b"}, "There is no scene"),
        ("pause", {"do": "resume"}, "is not paused"),
        ("pause", {"do": ""}, "pause or resume"),
        ("pin", {"do": "pin"}, "Name the version"),
        ("pin", {"do": "pin", "version": "v9"}, "v9"),
        ("pin", {"do": "pin", "version": "v1 absent"}, "has no variant"),
        ("pin", {"do": "pin", "scene": "vectors", "version": "v1"}, "vectors"),
        ("canary", {"do": "set", "percent": "5"}, "has no `canary`"),
        *(("cap", {"do": "set", "amount": x}, "not an amount") for x in ("", "-1", "NaN", "1e99")),
        ("breaker", {"do": "open", "provider": "q"}, "The providers are: p."),
        ("approval", {"do": "approve"}, "no such approval"),
    ]:
        reply = await post(http, f"/forms/{name}", PAUSE | fields)
        assert reply.status_code == 400, fields
        assert problem in re.search('role="alert">(.*?)</p>', reply.text, re.DOTALL)[1]
        assert f'action="/forms/{name}"' in reply.text
    assert await calls.database.read(controls.latest_actions, 1) == []


@on_both_databases
async def test_the_log_is_paged_with_no_gap(calls, start):
    operate(calls, lambda operator: [operator.record(f"did {n}") for n in range(100)])
    http, seen, address = await start(), [], ["/changes"]
    while address:
        text = (await http.get(address[0])).text
        seen.append([int(n) for n in re.findall(r"did (\d+)", text)])
        address = re.findall(r'href="(/changes\?before=\d+)"', text)
    assert seen == [list(range(99, 49, -1)), list(range(49, -1, -1))]
