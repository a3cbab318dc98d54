"""Who gets in, on an app that has a ledger but no Temporal."""

import asyncio
import contextlib
import re
import time
from datetime import timedelta

import httpx2
import pytest
import sqlalchemy as sa

from scenecall import ConfigError
from scenecall.ledger import controls, tables, tokens
from scenecall.ledger.controls import Operator
from scenecall.ledger.tokens import Grant, Role
from scenecall.server import hosting, sse, token_cache
from scenecall.server.access import Access, tokens_from_environment
from scenecall.server.app import create_app
from scenecall.server.changes import CurrentChanges
from scenecall.server.service import Service

TOKENS = "/v1/operator/tokens"


class Server:
    def __init__(self, calls, stack):
        self.calls, self.database, self._stack = calls, calls.database, stack

    async def start(self, host="127.0.0.1"):
        cache = await token_cache.TokenCache.load(self.database)
        self._stack.push_async_callback(cache.close)
        service = Service(None, self.calls.context.project, self.database, None)
        self.app = create_app(service, Access(host, tokens_from_environment(), cache))
        transport = httpx2.ASGITransport(self.app)
        client = httpx2.AsyncClient(transport=transport, base_url="http://localhost")
        self._http = await self._stack.enter_async_context(client)

    async def ask(self, token, path="/v1/models", body=None, method=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        method = method or ("GET" if body is None else "POST")
        return await self._http.request(method, path, json=body, headers=headers)

    async def status(self, *request):
        return (await self.ask(*request)).status_code

    def create(self, name, **terms):
        with self.database.transaction() as tx:
            tokens.create(Operator(tx, "me", ""), token := tokens.new_token(), Grant(name, **terms))
        return token

    def execute(self, statement):
        with self.database.transaction() as tx:
            tx.execute(sa.text(statement))

    def revoke(self, name):
        with self.database.transaction() as tx:
            tokens.revoke(Operator(tx, "me", ""), name)


@pytest.fixture
async def server(calls):
    async with contextlib.AsyncExitStack() as stack:
        yield Server(calls, stack)


@pytest.fixture
def nothing_cached(monkeypatch):
    monkeypatch.setattr(token_cache, "TRUSTED_SECONDS", 0)
    monkeypatch.setattr(token_cache, "SECONDS_BETWEEN_READS", 0)


async def test_the_first_token_closes_an_open_server_for_good(server, monkeypatch):
    monkeypatch.setattr(token_cache, "SECONDS_BETWEEN_READS", 0)
    await server.start()
    assert await server.status("anything") == await server.status(None, TOKENS) == 200
    server.create("acme")
    assert await server.status("anything") == await server.status(None, TOKENS) == 401
    server.revoke("acme")
    assert await server.status(None) == 401
    await server.start()
    assert await server.status(None) == 401


async def test_another_host_needs_a_token_and_is_never_open(
    server, monkeypatch, tmp_path, database_url
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", database_url)
    with pytest.raises(ConfigError, match="tokens create"):
        hosting.require_tokens("api.example", simulate=False)
    await server.start("api.example")  # Only its name: this app has no socket.
    assert await server.status(None) == 401

    token = server.create("acme")
    hosting.require_tokens("api.example", simulate=False)
    assert await server.status(token) == 200


async def test_a_limited_token_reaches_only_its_scenes_on_every_route(server):
    token = server.create("acme", scenes=["spare", "retired"])
    await server.start()
    assert [model["id"] for model in (await server.ask(token)).json()["data"]] == ["spare"]
    assert await server.status(token, "/v1/models/spare") == 200
    for scene in ("ask", "vectors", "absent"):
        for path, body in [
            (f"/v1/models/{scene}", None),
            ("/v1/calls", {"scene": scene}),
            ("/v1/chat/completions", {"model": scene, "input": {"text": "x"}}),
            ("/v1/responses", {"model": scene, "input": "x"}),
            ("/v1/embeddings", {"model": scene, "input": "x"}),
        ]:
            assert await server.status(token, path, body) == 403, path
    retired = await server.ask(token, "/v1/models/retired")
    assert (retired.status_code, "vectors" in retired.text) == (404, False)


async def test_a_limited_token_scores_and_continues_only_the_calls_of_its_scenes(server):
    token, calls = server.create("acme", scenes=["spare"]), server.calls
    own, other = [
        (await calls.attempt(await calls.plan(scene, tenant="acme"))).call_id
        for scene in ("spare", "ask")
    ]
    await server.start()
    for call_id, status in [(own, 200), (other, 404)]:
        assert await server.status(token, f"/v1/calls/{call_id}/feedback", {"score": 1}) == status
    for path, body in [
        ("/v1/calls", {"scene": "spare", "input": {"text": "x"}, "conversation": other}),
        ("/v1/chat/completions", {"model": "spare", "input": {"text": "x"}, "conversation": other}),
        (
            "/v1/responses",
            {"model": "spare", "input": "x", "previous_response_id": f"resp_{other}"},
        ),
    ]:
        refused = await server.ask(token, path, body)
        assert (refused.status_code, "no conversation" in refused.text) == (400, True), path


async def test_a_stream_outlasts_the_ledger_but_not_its_token(server, nothing_cached, monkeypatch):
    monkeypatch.setattr(sse, "SECONDS_BETWEEN_TOKEN_CHECKS", 0.01)
    monkeypatch.setattr(token_cache, "PATIENCE_SECONDS", 0.02)
    token = server.create("acme", expires_at=server.calls.now + timedelta(hours=1))
    await server.start()
    closed = asyncio.Event()

    async def events():
        try:
            server.execute("ALTER TABLE ob_ai_token RENAME TO away")
            await asyncio.sleep(0.2)
            server.execute("ALTER TABLE away RENAME TO ob_ai_token")
            yield sse.event("first")
            server.calls.pass_time(3600)
            await asyncio.Event().wait()
        finally:
            closed.set()

    server.app.get("/endless")(lambda: sse.response(events(), {}))
    async with asyncio.timeout(30):
        text = (await server.ask(token, "/endless")).text
        await closed.wait()
    assert text.startswith('data: "first"\n\nevent: error\n') and "has expired" in text


async def test_no_operators_route_takes_a_tenant_or_a_read_only_change(server):
    tenant, viewer = server.create("acme"), server.create("viewer", role=Role.READ_ONLY)
    await server.start()
    paths = server.app.openapi()["paths"]
    routes = [(m.upper(), p) for p in paths for m in paths[p] if p.startswith("/v1/operator")]
    assert len(routes) >= 14
    for method, template in routes:
        path = re.sub(r"\{.*?\}", "ask", template)
        assert await server.status(tenant, path, {}, method) == 401, path
        assert method == "GET" or await server.status(viewer, path, {}, method) == 403, path


async def test_a_token_expires_by_the_ledgers_clock(server, nothing_cached):
    token = server.create("acme", expires_at=server.calls.now + timedelta(hours=1))
    await server.start()
    server.calls.pass_time(3599)
    assert await server.status(token) == 200
    server.calls.pass_time(1)
    assert await server.status(token) == 401
    assert (await server.database.read(tokens.describe_all))[0]["state"] == "expired"


async def test_each_role_opens_its_own_routes_and_changes_say_who(server, monkeypatch):
    monkeypatch.setenv("SCENECALL_API_KEYS", "old:token-a")
    monkeypatch.setenv("SCENECALL_OPERATOR_KEY", "token-op")
    tenant, alice = server.create("acme"), server.create("alice", role=Role.OPERATOR)
    viewer = server.create("viewer", role=Role.READ_ONLY)
    await server.start()

    @server.app.get("/careless")
    async def careless(changes: CurrentChanges):
        return changes.operator_name

    pause = ("/v1/operator/scenes/ask", {"paused": True}, "PUT")
    requests = [("/v1/models",), ("/v1/operator/status",), pause, ("/careless",)]
    for token, expected in [
        (tenant, [200, 401, 401, 401]),
        ("token-a", [200, 401, 401, 401]),
        (viewer, [401, 200, 403, 403]),
        (alice, [401, 200, 200, 200]),
        ("token-op", [401, 200, 200, 200]),
        (tokens.hash_of(alice), [401] * 4),
    ]:
        assert [await server.status(token, *request) for request in requests] == expected
    actions = await server.database.read(controls.latest_actions, 2)
    assert [action.operator for action in actions] == ["the HTTP API", "alice"]


async def test_the_routes_refuse_bad_terms_and_store_no_secret(server):
    alice = server.create("alice", role=Role.OPERATOR)
    await server.start()
    token = (await server.ask(alice, TOKENS, {"name": "研发", "scenes": ["ask"]})).json()["token"]
    for body, status in [
        ({"name": "研发"}, 409),
        ({"name": "a b"}, 400),
        ({"name": token}, 400),
        ({"name": "x", "scenes": []}, 400),
        ({"name": "x", "scenes": ["absent"]}, 404),
        ({"name": "x", "tenant": ""}, 400),
        ({"name": "x", "tenant": "a\0"}, 400),
        ({"name": "x", "role": "operator", "scenes": ["ask"]}, 400),
        ({"name": "x", "expires_at": "2020-01-01T00:00:00Z"}, 400),
        ({"name": "x", "expires_at": "9999-12-31T23:00:00-08:00"}, 400),
    ]:
        assert await server.status(alice, TOKENS, body) == status, body
    by_secret = await server.ask(alice, f"{TOKENS}/{token}/revoke", {})
    assert (by_secret.status_code, token in by_secret.text) == (404, False)
    revoke = (alice, f"{TOKENS}/研发/revoke", None, "POST")
    assert [await server.status(*revoke) for _ in range(2)] == [200, 404]
    assert await server.status(alice, TOKENS, {"name": "研发"}) == 201

    listed = await server.ask(alice, TOKENS)
    assert sorted(t["state"] for t in listed.json()) == ["active", "active", "revoked"]
    assert tokens.hash_of(token) not in listed.text
    with server.database.transaction() as tx:
        stored = [tx.execute(sa.select(table)).all() for table in tables.metadata.tables.values()]
    assert token not in str([tuple(row) for rows in stored for row in rows])


async def test_while_the_ledger_is_away_only_the_environments_tokens_work(
    server, nothing_cached, monkeypatch, caplog
):
    monkeypatch.setenv("SCENECALL_API_KEYS", "old:token-a")
    token = server.create("acme")
    await server.start()
    server.execute("ALTER TABLE ob_ai_token RENAME TO away")
    with monkeypatch.context() as impatient:
        impatient.setattr(token_cache, "PATIENCE_SECONDS", 0.2)
        refused = await server.ask(token)
    assert (refused.status_code, refused.headers["x-should-retry"]) == (503, "true")
    assert str(server.database) not in refused.text
    assert await server.status("token-a") == 200

    waiting = asyncio.create_task(server.status(token))
    assert not (await asyncio.wait([waiting], timeout=0.2))[0]
    server.execute("ALTER TABLE away RENAME TO ob_ai_token")
    assert await waiting == 200
    assert caplog.text.count("Tokens cannot be checked") == 1


async def test_a_flood_of_wrong_tokens_shares_its_reads(server, monkeypatch):
    token = server.create("acme")
    await server.start()
    reads, version, started = [], tokens.version, time.monotonic()
    monkeypatch.setattr(tokens, "version", lambda tx: reads.append(1) or version(tx))

    assert (await server.status("not-ours"), reads) == (401, [])
    flood = [server.status(tokens.new_token()) for _ in range(200)]
    assert await asyncio.gather(*flood, server.status(token)) == [401] * 200 + [200]
    assert 0 < len(reads) <= 1 + (time.monotonic() - started) / token_cache.SECONDS_BETWEEN_READS
