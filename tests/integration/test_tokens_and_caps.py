"""Tokens and caps, changed while two servers or two workers run."""

import asyncio
import json
from collections import Counter
from datetime import UTC, datetime
from functools import partial

import pytest

import scenecall
from scenecall.helpers.money import from_nanos
from scenecall.ledger import tokens
from scenecall.ledger.controls import Operator
from scenecall.server.token_cache import TRUSTED_SECONDS
from scenecall.testing import Reply
from tests.deployment import FLAT, http_client
from tests.integration.test_budget import FULL_LENGTH, WORST_CASE
from tests.postgres import on_both_databases_slowly

HI = {"text": "hi"}
CHAT = {"model": "ask", "input": HI}
NO_TOKENS = {"SCENECALL_API_KEYS": "", "SCENECALL_OPERATOR_KEY": ""}


async def test_tokens_are_created_rotated_and_revoked_on_two_servers(deployment):
    async def create(*arguments):
        done = await deployment.cli("tokens", "create", *arguments, "--json")
        return json.loads(done.stdout)["token"]

    async def statuses(token, **changes):
        found = []
        for server in servers:
            async with http_client(server.url, token) as http:
                reply = await http.post("/v1/chat/completions", json=CHAT | changes)
                found.append(reply.status_code)
        return found

    deployment.scene("other")
    await deployment.start()
    servers = await asyncio.gather(*(deployment.serve(**NO_TOKENS) for _ in range(2)))
    old = await create("acme", "--scenes", "ask", "--expires", "1h")
    assert await statuses(old) == [200, 200]
    assert await statuses(old, model="other") == [403, 403]
    assert await statuses(None) == [401, 401]

    async with http_client(servers[0].url, await create("alice", "--operator")) as alice:
        made = await alice.post("/v1/operator/tokens", json={"name": "acme-2", "tenant": "acme"})
        new = made.json()["token"]
        assert await statuses(new) == await statuses(old) == [200, 200]
        await alice.post("/v1/operator/tokens/acme/revoke", json={"reason": "rotated"})
    await asyncio.sleep(TRUSTED_SECONDS)
    assert (await statuses(old), await statuses(new)) == ([401, 401], [200, 200])
    await deployment.cli("tokens", "revoke", "acme-2")
    await asyncio.sleep(TRUSTED_SECONDS)
    assert await statuses(new) == [401, 401]

    assert {row.tenant for row in deployment.rows()} == {"acme"}
    listed = json.loads((await deployment.cli("tokens", "list", "--json")).stdout)
    assert [token["state"] for token in listed] == ["revoked", "active", "revoked"]
    rotated = json.loads((await deployment.cli("actions", "--json")).stdout)[1]
    assert (rotated["operator"], rotated["reason"]) == ("alice", "rotated")
    assert not any(token in server.log.read_text() for server in servers for token in (old, new))


async def test_a_limited_token_cannot_touch_other_scenes_calls_and_a_revoked_ones_stream_ends(
    deployment, simulator
):
    deployment.scene("other")
    url = (await deployment.serve()).url
    with deployment.database.transaction() as tx:
        grant = tokens.Grant("limited", tenant="acme", scenes=["ask"])
        tokens.create(Operator(tx, "me", ""), token := tokens.new_token(), grant)

    async def start(scene):
        reply = await whole.post("/v1/calls", json={"scene": scene, "input": HI})
        return f"/v1/calls/{reply.json()['call_id']}"

    async def statuses(path, *ends):
        gets = (limited.get(path + end) for end in ("", "/attempts", *ends))
        return {reply.status_code for reply in await asyncio.gather(*gets)}

    async with http_client(url) as whole, http_client(url, token) as limited:
        own, other = await start("ask"), await start("other")
        for stored in (False, True):
            if stored:
                await deployment.start()
                await asyncio.gather(whole.get(f"{own}/events"), whole.get(f"{other}/events"))
            assert (await statuses(own), await statuses(other, "/events")) == ({200}, {404})
            assert (await limited.post(f"{other}/cancel")).status_code == 404
        for path, status in [(own, 200), (other, 400)]:
            continued = CHAT | {"conversation": path.rpartition("/")[2]}
            reply = await limited.post("/v1/chat/completions", json=continued)
            assert reply.status_code == status

        simulator.script(Reply(delay=60))
        slow = await start("ask")
        async with limited.stream("GET", f"{slow}/events") as stream:
            with deployment.database.transaction() as tx:
                tokens.revoke(Operator(tx, "me", ""), "limited")
            assert b"The token was revoked" in await stream.aread()
        assert (await whole.get(slow)).json()["status"] == "running"


@pytest.mark.long
@on_both_databases_slowly
async def test_one_users_burst_and_a_tenants_changed_caps_on_two_workers(
    deployment, simulator, connect_for_a_crowd
):
    async def burst(count, **who):
        calls = (scenes.call("ask", HI, **who) for _ in range(count))
        results = await asyncio.gather(*calls, return_exceptions=True)
        return Counter(
            r.cap if isinstance(r, scenecall.BudgetExceeded) else r.text for r in results
        )

    deployment.config["budget"]["per_user_daily"] = float(3 * WORST_CASE)
    deployment.scene(routes=[FLAT])
    simulator.always(Reply(FULL_LENGTH, delay=0.3), "openai")
    await asyncio.gather(deployment.spawn(), deployment.spawn())
    server, scenes = await deployment.serve(), await connect_for_a_crowd()

    greedy, neighbour, namesake = await asyncio.gather(
        burst(40, tenant="acme", user="u"),
        burst(2, tenant="acme", user="v"),
        burst(2, tenant="else", user="u"),
    )
    assert greedy == {FULL_LENGTH: 3, "per_user_daily": 37}
    assert neighbour == namesake == {FULL_LENGTH: 2}

    spent = from_nanos(sum(row.cost_nanos for row in deployment.rows() if row.tenant == "acme"))
    await deployment.cli("cap", str(spent + WORST_CASE), "--tenant", "acme", "--monthly")
    assert await burst(4, tenant="acme") == {FULL_LENGTH: 1, "per_tenant_monthly": 3}
    async with http_client(server.url, "token-op") as operator, http_client(server.url) as acme:
        change = partial(operator.put, "/v1/operator/cap")
        assert (await change(json={"amount": 1, "monthly": True})).status_code == 400
        await change(json={"amount": None, "tenant": "acme", "monthly": True})
        await change(json={"amount": 0, "tenant": "acme"})
        assert await burst(4, tenant="acme") == {"per_tenant_daily": 4}
        (shown,) = (await operator.get("/v1/operator/status")).json()["tenant_caps"]
        assert (shown["tenant"], shown["period"], shown["cap"]) == ("acme", "daily", "0")
        refused = await acme.post("/v1/chat/completions", json=CHAT)
    resets_at = scenecall.BudgetExceeded(refused.json()["error"]["message"]).resets_at
    seconds = (resets_at - datetime.now(UTC)).total_seconds()
    assert (refused.status_code, seconds <= int(refused.headers["retry-after"])) == (429, True)
    await deployment.cli("cap", "reset", "--tenant", "acme")
    assert await burst(2, tenant="acme") == {FULL_LENGTH: 2}

    assert (await deployment.cli("audit")).returncode == 0
    deployment.assert_ledger_balances()


async def test_changing_a_cap_names_the_tenants_other_cap(deployment):
    await deployment.start()
    first = await deployment.cli("cap", "0", "--tenant", "acme", "--monthly")
    assert "still applies" not in first.stderr
    for change in (["reset"], ["5", "--user", "ann"]):
        done = await deployment.cli("cap", *change, "--tenant", "acme")
        assert "monthly cap of 0 still applies" in done.stderr
        assert "scenecall cap reset --tenant acme --monthly" in done.stderr
    assert "still applies" not in (await deployment.cli("cap", "1", "--tenant", "else")).stderr


async def test_a_users_cap_does_not_stop_a_batch(deployment):
    deployment.config["budget"]["per_user_daily"] = 0
    lines = [{"input": {"text": "a"}, "user": "u"}, {"input": {"text": "b"}}]
    deployment.write("in.jsonl", "\n".join(map(json.dumps, lines)))
    await deployment.start()
    done = await deployment.cli("batch", "ask", "in.jsonl", "--concurrency", "1", "--json")
    summary = json.loads(done.stdout)
    assert (summary["answered"], summary["errors"]) == (1, {"BudgetExceeded": 1})
