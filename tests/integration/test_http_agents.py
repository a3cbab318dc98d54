"""Declared agents over HTTP."""

import asyncio
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest

from scenecall.ledger import erasure, tables
from scenecall.server import hosting
from scenecall.testing import Reply
from tests.agents import sent
from tests.deployment import TOKENS, http_client
from tests.integration import declared_tools
from tests.postgres import on_both_databases
from tests.tools import working

REFUND = {
    "run": f"{declared_tools.__name__}:refund",
    "approval": {"amount": {"exclusiveMinimum": 100}},
}
LARGE = Reply(tool_calls=[("refund", {"amount": 300})])
SESSION = {"scene": "ask", "keep_open": True}


class Api:
    def __init__(self, deployment):
        self.deployment = deployment

    async def start(self):
        stack = self.deployment.stack
        self.scenes = await self.deployment.start()
        listener = stack.enter_context(hosting.listen("127.0.0.1", 0))
        self.url = await stack.enter_async_context(hosting.serving(self.scenes, listener))
        clients = (http_client(f"{self.url}/v1", f"token-{name}") for name in ("a", "b", "op"))
        return [await stack.enter_async_context(client) for client in clients]


@pytest.fixture
def api(deployment, monkeypatch):
    for name, value in (TOKENS | {"SCENECALL_DATABASE_URL": deployment.database_url}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(declared_tools, "refunds", [])
    inner = {"scene": "ask", "description": "x", "tools": [REFUND], "tenant_approves": True}
    deployment.config["agents"] = {
        "support": SESSION | {"tools": [REFUND]},
        "trusting": SESSION | {"tools": [REFUND, {"agent": "inner"}], "tenant_approves": True},
        "inner": inner | {"http": False},
        "once": {"scene": "ask", "flow_budget": 1},
    }
    return Api(deployment)


async def read(http, agent_id, until="end", params=None, **headers):
    events, path = [], f"/agents/{agent_id}/events"
    async with http.stream("GET", path, params=params, headers=headers) as response:
        assert response.status_code == 200
        async for line in response.aiter_lines():
            if line.startswith("data: "):
                events.append(json.loads(line[6:]))
                if events[-1]["kind"] == until:
                    break
    return events


async def state(http, agent_id, status):
    async with asyncio.timeout(60):
        while (found := (await http.get(f"/agents/{agent_id}")).json())["status"] != status:
            await asyncio.sleep(0.05)
    return found


@on_both_databases
async def test_a_session_whose_refund_an_operator_approves(api, deployment, simulator):
    simulator.script(LARGE, Reply("退了 50"), Reply("再见"))
    http, other, operator = await api.start()
    assert [a["name"] for a in (await http.get("/agents")).json()] == [
        "support",
        "trusting",
        "once",
    ]
    new = {"agent": "support", "id": "会话.1", "message": "退款", "user": "u"}
    assert (await http.post("/agents", json=new)).status_code == 202
    events = await read(http, "会话.1", "approval")

    waiting = await state(http, "会话.1", "waiting_for_approval")
    assert waiting["approvals"] == (await http.get("/agents/approvals")).json()
    assert [(a["agent_id"], a["id"]) for a in waiting["approvals"]] == [("会话.1", "1.1")]
    assert (await other.get("/agents/approvals")).json() == []
    own = await http.post("/agents/会话.1/approvals/1.1", json={"approved": True})
    assert (own.status_code, (await http.get("/operator/approvals")).status_code) == (403, 401)

    (listed,) = (await operator.get("/operator/approvals")).json()
    yes = {"agent_id": listed["agent_id"], "id": listed["id"], "approved": True, "by": "Li"}
    wrong = await operator.post("/operator/approvals", json=yes | {"arguments": {"amount": "x"}})
    right = await operator.post("/operator/approvals", json=yes | {"arguments": {"amount": 50}})
    again = await operator.post("/operator/approvals", json=yes)
    assert [r.status_code for r in (wrong, right, again)] == [400, 200, 400]

    resumed = {"Last-Event-ID": str(events[-1]["offset"])}
    events += await read(http, "会话.1", "turn_end", {"after": 0}, **resumed)
    idle = await state(http, "会话.1", "idle")
    assert (idle["result"]["text"], Decimal(idle["cost"])) == ("退了 50", simulator.bill)
    assert events == await read(http, "会话.1", params={"follow": False})
    assert [e["by"] for e in events if e["kind"] == "decision"] == ["the HTTP API (Li)"]
    assert declared_tools.refunds == [(50, "acme", "u")]

    for _ in range(2):
        key = {"Idempotency-Key": "m1"}
        taken = await http.post("/agents/会话.1/messages", json={"text": "谢谢"}, headers=key)
        assert (taken.status_code, taken.json()) == (202, {"id": "m1"})
    await http.post("/agents/会话.1/close")
    assert (await state(http, "会话.1", "succeeded"))["result"]["text"] == "再见"
    transcript = (await http.get("/agents/会话.1/transcript")).json()
    assert [m["content"] for m in transcript if m["role"] == "user"] == ["退款", "谢谢"]
    last = (await read(http, "会话.1"))[-1]["offset"]
    assert (await http.get("/agents/会话.1/events", params={"after": last})).status_code == 204
    assert (await http.post("/agents/会话.1/messages", json={"text": "x"})).status_code == 409
    deployment.assert_ledger_balances()


async def test_a_tenant_decides_for_a_sub_agent_where_that_is_declared(api, simulator):
    simulator.script(Reply(tool_calls=[("inner", {"request": "x"})]), LARGE, Reply("a"), Reply("b"))
    simulator.script(LARGE, Reply("sorry"))
    http, other, _ = await api.start()
    await http.post("/agents", json={"agent": "trusting", "id": "t", "input": {"text": "x"}})
    asked = (await read(http, "t", "approval"))[-1]["id"]
    assert [a["id"] for a in (await http.get("/agents/approvals")).json()] == [asked] == ["1.1/1.1"]

    path, yes = f"/agents/t/approvals/{asked}", {"approved": True}
    assert (await other.post(path, json=yes)).status_code == 404
    assert (await http.post("/agents/t/approvals/1.1", json=yes)).status_code == 400
    assert (await http.post(path, json={"approved": "yes"})).status_code == 400
    assert (await http.post(path, json=yes)).json()["by"] == "tenant acme"
    await state(http, "t", "idle")
    assert declared_tools.refunds == [(300, "acme", None)]

    await http.post("/agents", json={"agent": "support", "id": "s", "message": "x"})
    await read(http, "s", "approval")  # Any tenant may refuse.
    await http.post("/agents/s/approvals/1.1", json={"approved": False, "reason": "No need."})
    await state(http, "s", "idle")
    assert sent(simulator, "tool") == ["Not run: a person refused. No need."]
    assert (await http.post("/agents/s/cancel")).status_code == 202
    assert (await state(http, "s", "cancelled"))["error"]["code"] == "call_cancelled"


async def test_ids_budgets_and_conversations_are_each_tenants_own(api, deployment, simulator):
    http, other, _ = await api.start()
    new = {"agent": "once", "id": "same", "message": "mine"}
    flow = {"Scenecall-Flow": "f", "Scenecall-Flow-Budget": "0"}
    await other.post("/agents", json=new | {"message": "theirs"}, headers=flow)
    assert (await state(other, "same", "failed"))["error"]["code"] == "budget_exceeded"
    assert (await http.get("/agents/same")).status_code == 404

    mine = {"Scenecall-Flow": "f"}
    await asyncio.gather(*(http.post("/agents", json=new, headers=mine) for _ in range(3)))
    done = await state(http, "same", "succeeded")
    assert (await http.post("/agents", json=new)).json() == done and len(simulator.requests) == 1
    for change in ({"message": "another"}, {"agent": "support"}):
        assert (await http.post("/agents", json=new | change)).status_code == 409

    python = await api.scenes.start_declared_agent("once", {"text": "x"}, tenant="acme")
    plain = await api.scenes.call("ask", {"text": "x"}, tenant="acme")
    assert (await http.get(f"/agents/{python.id}")).status_code == 404
    more = {"agent": "once", "message": "more", "conversation": done["conversation"]}
    assert (await other.post("/agents", json=more)).status_code == 400
    for result in (await python.result(), plain):
        refused = await http.post("/agents", json=more | {"conversation": result.conversation})
        assert refused.status_code == 400

    key = {"Idempotency-Key": "k"}
    (later,) = {(await http.post("/agents", json=more, headers=key)).json()["id"] for _ in "12"}
    await state(http, later, "succeeded")
    assert sent(simulator, "user") == ["mine", "more"] and len(simulator.requests) == 4

    for change, status in (
        *(({"id": bad}, 400) for bad in ("a/1.1", "approvals", "", "x" * 101)),
        *(({"input": {}}, 400), ({"message": " "}, 400), ({"tools": []}, 400)),
        ({"agent": "inner"}, 404),
    ):
        assert (await http.post("/agents", json=new | change)).status_code == status, change


@on_both_databases
async def test_erased_text_is_not_served_from_temporal(api, deployment, simulator):
    simulator.script(Reply("secret answer"), LARGE)
    http, _, operator = await api.start()
    new = {"agent": "trusting", "id": "e", "message": "secret", "user": "u"}
    await http.post("/agents", json=new)
    await state(http, "e", "idle")
    await http.post("/agents/e/messages", json={"text": "secret again"})
    await read(http, "e", "approval")

    with deployment.database.transaction() as tx:
        erasure.stop_user(tx, "u", None)
        erasure.erase_user(tx, "u", None)

    erased = {"status": "erased", "result": None, "approvals": [], "conversation": None}
    for response in (await http.get("/agents/e"), await http.post("/agents", json=new)):
        assert response.json().items() >= erased.items()
    for response in (
        *(await http.get("/agents/e/events"), await http.get("/agents/e/transcript")),
        await http.post("/agents/e/messages", json={"text": "x"}),
        await http.post("/agents/e/approvals/2.1", json={"approved": True}),
    ):
        assert response.status_code == 410
    assert (await http.get("/agents/approvals")).json() == []
    (record,) = (await operator.get("/operator/approvals?decided=true")).json()
    assert record["arguments"] is None
    assert (await http.post("/agents/e/cancel")).status_code == 202


@pytest.mark.long
async def test_an_agent_is_read_from_the_ledger_once_temporal_has_dropped_it(api, deployment):
    http, other, _ = await api.start()
    new = {"agent": "once", "id": "old", "message": "x"}
    await http.post("/agents", json=new)
    before, events = await state(http, "old", "succeeded"), await read(http, "old")

    (row,) = deployment.select(tables.agents)
    run = WorkflowExecution(workflow_id=row.agent_id)
    await api.scenes.client.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(namespace="default", workflow_execution=run)
    )
    async with asyncio.timeout(120):
        while (after := (await http.get("/agents/old")).json())["agent"]:
            await asyncio.sleep(0.1)

    assert after == before | {"agent": None} and await read(http, "old") == events
    assert (await http.post("/agents", json=new)).status_code == 409
    assert (await other.get("/agents/old")).status_code == 404


async def test_the_answer_is_served_when_no_text_is_stored(api, deployment, simulator):
    deployment.config |= {"privacy": {"store_messages": False}, "agents": {"a": {"scene": "ask"}}}
    simulator.script(Reply("answer"))
    http, *_ = await api.start()
    await http.post("/agents", json={"agent": "a", "id": "a", "message": "x"})
    assert (await state(http, "a", "succeeded"))["result"]["text"] == "answer"


async def test_from_node(api, simulator):
    working("Node", ["node", "--eval", "new TextDecoderStream(); fetch"])
    simulator.script(LARGE, Reply("已退款。" * 9, chunk_delay=0.02), Reply("不客气"))
    await api.start()
    command = ["node", str(Path(__file__).parents[1] / "node" / "agent.js"), api.url, "token-a"]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == ["已退款。" * 9, "不客气"], done.stderr


async def test_a_limited_token_reaches_only_the_agents_of_its_scenes(api, deployment, simulator):
    simulator.script(LARGE)
    deployment.scene("other")
    deployment.config["agents"]["elsewhere"] = {"scene": "other"}
    whole, _, operator = await api.start()
    terms = {"name": "limited", "tenant": "acme", "scenes": ["other"]}
    token = (await operator.post("/operator/tokens", json=terms)).json()["token"]
    await whole.post("/agents", json={"agent": "support", "id": "a", "message": "x"})
    await read(whole, "a", until="approval")

    async with http_client(f"{api.url}/v1", token) as limited:
        assert [agent["name"] for agent in (await limited.get("/agents")).json()] == ["elsewhere"]
        assert (await limited.post("/agents", json={"agent": "support"})).status_code == 404
        assert (await limited.get("/agents/a/transcript")).status_code == 404
        assert (await limited.get("/agents/approvals")).json() == []
    assert len((await whole.get("/agents/approvals")).json()) == 1
