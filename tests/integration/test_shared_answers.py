"""Shared answers, through Temporal, on two workers."""

import asyncio
import csv
import json
import threading
from decimal import Decimal

import openai
import pytest
from temporalio import activity

import scenecall
from scenecall.calls import waiting_room
from scenecall.testing import Reply, failure
from tests.agents import all_events
from tests.deployment import eventually, http_client
from tests.integration.test_batch import results, write_lines
from tests.postgres import on_both_databases
from tests.two_workers import two_workers

ASKED = {"text": "你好"}


@pytest.fixture(autouse=True)
def sharing(deployment):
    deployment.scene(cache_seconds=3600)


@pytest.fixture
def held():
    """A reply that the provider holds back until `held.set()`."""
    released = threading.Event()
    released.then = lambda reply: lambda _: released.wait(60) and reply
    yield released
    released.set()


@pytest.fixture
def waiting(monkeypatch):
    """Each call that has waited, and its worker. Only the poll wakes it in time."""
    seen, wait = {}, waiting_room.WaitingRoom.wait

    def recording(room, seat, *more):
        seen[seat.call_id] = room
        return wait(room, seat, *more)

    monkeypatch.setattr(waiting_room.WaitingRoom, "wait", recording)
    monkeypatch.setattr(waiting_room, "SHORTEST_RECHECK_SECONDS", 600)
    return seen


@on_both_databases
async def test_a_crowd_on_two_workers_buys_one_answer(deployment, simulator, held, waiting):
    simulator.script(held.then(Reply("共用")))
    scenes = await two_workers(deployment)
    handles = []
    while len(set(waiting.values())) < 2:  # Temporal chooses the worker.
        users = [f"u{len(handles) + number}" for number in range(20)]
        handles.extend(await asyncio.gather(*(scenes.start("ask", ASKED, user=u) for u in users)))
        await eventually(lambda: simulator.requests and len(waiting) >= len(handles) - 1)
    held.set()
    answers = await asyncio.gather(*(handle.result() for handle in handles))

    assert len(simulator.requests) == 1
    assert [(a.call_id, a.text) for a in answers] == [(h.call_id, "共用") for h in handles]
    assert sum(not answer.shared for answer in answers) == 1
    assert len({row.user_id for row in deployment.rows()}) == len(handles)
    deployment.assert_ledger_balances()


@on_both_databases
@pytest.mark.parametrize("ending", ["refused", "cancelled", "deadline"])
async def test_a_buyers_ending_is_its_own(deployment, simulator, held, waiting, ending):
    simulator.script(held.then(failure("moderation")), Reply("第二"))
    scenes = await two_workers(deployment)
    buyer = await scenes.start("ask", ASKED, deadline=4 if ending == "deadline" else None)
    await eventually(lambda: simulator.requests)
    others = asyncio.gather(*(scenes.call("ask", ASKED) for _ in range(4)))
    await eventually(lambda: len(waiting) >= 4 or others.done())

    if ending == "refused":
        held.set()
    elif ending == "cancelled":
        await buyer.cancel()
    with pytest.raises(scenecall.SceneError):
        await buyer.result()

    assert sorted((a.text, a.shared) for a in await others) == [
        ("第二", shared) for shared in (False, True, True, True)
    ]
    assert len(simulator.requests) == 2


async def test_a_waiters_ending_is_its_own(deployment, simulator, held, waiting):
    simulator.script(held.then(Reply("慢")))
    scenes = await two_workers(deployment)
    buyer = await scenes.start("ask", ASKED)
    await eventually(lambda: simulator.requests)
    hurried = await scenes.start("ask", ASKED, deadline=3)
    cancelled = await scenes.start("ask", ASKED)
    streamed = await scenes.start("ask", ASKED, stream=True)
    await eventually(lambda: {cancelled.call_id, streamed.call_id} <= waiting.keys())
    await cancelled.cancel()

    with pytest.raises(scenecall.CallCancelled):
        await cancelled.result()
    with pytest.raises(scenecall.DeadlineExceeded) as late:
        await hurried.result()
    held.set()

    assert (late.value.cost, (await buyer.result()).text) == (0, "慢")
    events = [(event.kind, event.text) async for event in streamed.events()]
    assert events == [("text", "慢"), ("result", "")]
    assert deployment.outcomes() == ["ok", "shared"]


@pytest.mark.long
async def test_waiters_outlive_the_buyers_worker(deployment, simulator, held):
    simulator.script(held.then(Reply("lost")))
    doomed = await deployment.spawn()
    scenes = await deployment.connect()
    buyer = await scenes.start("ask", ASKED)
    await eventually(lambda: simulator.requests)
    doomed.kill()
    await deployment.start()

    answers = await asyncio.gather(buyer.result(), *(scenes.call("ask", ASKED) for _ in range(3)))

    assert (sum(answer.shared for answer in answers), len(simulator.requests)) == (3, 2)


async def test_a_crowd_that_overflows_the_workers_slots_still_buys_once(deployment, simulator):
    simulator.script(failure("server_error"), Reply("一次", delay=1))
    scenes = await deployment.start(max_concurrent_activities=4)

    answers = await asyncio.gather(*(scenes.call("ask", ASKED) for _ in range(10)))

    assert ({answer.text for answer in answers}, len(simulator.requests)) == ({"一次"}, 2)


async def test_hits_over_http_and_in_a_batch_and_what_they_saved(deployment, simulator):
    scenes = await deployment.start()
    url = (await deployment.serve()).url
    bought = await scenes.call("ask", ASKED, tenant="acme", user="ann")
    chat = {"model": "ask", "messages": [{"role": "user", "content": ASKED["text"]}]}

    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="token-a") as client:
        whole = await client.chat.completions.create(**chat)
        assert (whole.scenecall["shared"], whole.usage.total_tokens) == (True, 0)
        chunks = await client.chat.completions.create(**chat, stream=True)
        assert "".join([c.choices[0].delta.content or "" async for c in chunks]) == bought.text
        response = await client.responses.create(model="ask", input=ASKED["text"])
        assert len(simulator.requests) == 1
        await client.responses.create(model="ask", input="再说", previous_response_id=response.id)
        assert simulator.requests[-1].body["messages"][-2]["content"] == bought.text
    async with http_client(url) as http:
        http.headers["Idempotency-Key"] = deployment.queue
        first, again = [
            (await http.post("/v1/calls", json={"scene": "ask", "input": ASKED})).json()
            for _ in range(2)
        ]
        assert again["call_id"] == first["call_id"] != bought.call_id
    write_lines(deployment, [ASKED] * 3)
    await deployment.cli("batch", "ask", "in.jsonl")
    assert sum(line.get("shared", 0) for line in results(deployment)) == 2  # It has no tenant.

    saved = 4 * bought.cost + 2 * max(Decimal(line["cost"]) for line in results(deployment))
    total = json.loads((await deployment.cli("costs", "--json")).stdout)["total"]
    assert (total["calls"], total["requests"], total["shared"]) == (9, 3, 6)
    (row,) = csv.DictReader((await deployment.cli("costs", "--csv")).stdout.splitlines())
    assert Decimal(total["saved"]) == Decimal(row["saved"]) == saved
    assert row["saved"] in (await deployment.cli("costs")).stdout
    compared = (await deployment.cli("prompts", "compare", "ask")).stdout.splitlines()
    (figures,) = (line.split() for line in compared if line.startswith("v1 "))
    assert (figures[4:6], figures[10:12]) == (["3", "100%"], ["6", "0"])
    assert bought.call_id in (await deployment.cli("calls", first["call_id"])).stdout
    assert (await deployment.cli("audit")).returncode == 0
    async with http_client(url, "token-op") as http:
        assert "Saved" in (await http.get("/spend")).text
        assert 'data-label="Shared">6<' in (await http.get("/scenes/ask")).text
        assert bought.call_id in (await http.get(f"/calls/{first['call_id']}")).text
        lines = (await http.get("/metrics")).text.splitlines()
        metric = [line.split()[-1] for line in lines if line.startswith("scenecall_saved_total")]
        assert sum(map(float, metric)) == pytest.approx(float(saved))

    await deployment.cli("erase", "--user", "ann")
    assert not (await scenes.call("ask", ASKED, tenant="acme")).shared
    deployment.assert_ledger_balances()


async def test_agents_share_their_steps_and_each_runs_its_own_tools(
    deployment, simulator, monkeypatch, database_url
):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", database_url)
    ran = []

    @activity.defn
    async def look(n: int) -> str:
        ran.append(scenecall.tool_context().id)
        return "found"

    simulator.script(Reply(tool_calls=[("look", {"n": 1})]), Reply("done"))
    scenes = await deployment.start(activities=[look])
    results = []
    for user in ("ann", "bo"):
        agent = await scenes.start_agent("ask", ASKED, tools=[look], user=user)
        results.append(await agent.result())
        assert [e.text for e in await all_events(agent) if e.kind == "text"] == ["done"]

    assert [(result.text, result.shared) for result in results] == [("done", False), ("done", True)]
    assert (results[1].cost, len(simulator.requests), len(set(ran))) == (0, 2, 2)


async def test_a_list_to_embed_shares_its_equal_parts(deployment, simulator):
    qwen = {"kind": "qwen", "base_url": simulator.url("qwen"), "api_key_env": None}
    deployment.config["providers"]["qwen"] = qwen
    scene = {"kind": "embedding", "routes": ["qwen/text-embedding-v4"], "cache_seconds": 60}
    deployment.config["scenes"]["vectors"] = scene
    scenes, texts = await deployment.start(), [f"第{number}" for number in range(12)]

    first, again = [await scenes.embed("vectors", texts) for _ in range(2)]
    longer = await scenes.embed("vectors", [*texts, "more"])

    assert (again.shared, again.cost, longer.shared) == (True, 0, False)
    assert first.vectors == again.vectors == longer.vectors[:12]
    assert len(simulator.requests) == 3  # Parts of ten texts.
