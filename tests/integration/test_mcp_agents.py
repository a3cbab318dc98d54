"""Agents whose tools are those of real MCP servers."""

import asyncio
import json
import sys
from datetime import timedelta

import pytest
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

import scenecall
from scenecall import McpTools, wire
from scenecall.contract.agents import build_agent_request
from scenecall.project import Project
from scenecall.testing import Reply
from scenecall.workflows.agent import tool_mcp
from scenecall.workflows.agent import workflow as agent_workflow
from tests.agents import all_events, assert_replays, next_event, sent
from tests.deployment import eventually
from tests.integration.mcp_flow import Refunder
from tests.mcp_server import TOKEN
from tests.mcp_servers import SCRIPT, Shop, is_running

QUESTION = {"text": "x"}


@activity.defn
async def fail() -> str:
    return "our own"


@pytest.fixture
def shop(deployment, tmp_path, monkeypatch):
    deployment.scene(max_input_tokens=100_000)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    shop = Shop(tmp_path, monkeypatch)
    deployment.config["mcp_servers"] = {"shop": shop.over_stdio()}
    yield shop
    shop.stop()


def offered(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


async def test_calls_approvals_errors_and_timeouts(shop, deployment, simulator):
    over_100 = {"orders.refund": {"amount": {"exclusiveMinimum": 100}}}
    tools = [
        fail,
        McpTools("shop", only=["orders.refund", "fail", "whose"], prefix="s_", approval=over_100),
        McpTools("shop", only=["hang"], timeout=timedelta(seconds=1), attempts=2),
    ]
    refunds = [("s_orders_refund", {"amount": amount}) for amount in (5, 500)]
    calls = [*refunds, ("s_fail", {}), ("fail", {}), ("s_whose", {}), ("hang", {})]
    simulator.script(Reply(tool_calls=calls), Reply("done"))
    async with await deployment.worker(activities=[fail]):
        scenes = await deployment.connect()
        agent = await scenes.start_agent("ask", QUESTION, tools=tools, user="ann")
        asked = await next_event(agent, "approval")
        with pytest.raises(scenecall.InvalidInput, match="not of type 'integer'"):
            await agent.approve(asked.id, arguments={"amount": "all"})
        await agent.approve(asked.id, arguments={"amount": 120})
        await agent.result()
        await eventually(lambda: len(shop.notes("cancelled")) == 2)

    small, edited, failed, own, whose, hung = sent(simulator, "tool")
    assert (small, own, whose) == ("refunded 5", "our own", "null")
    assert edited.startswith("A person changed") and edited.endswith("refunded 120")
    assert failed.startswith("Error: ") and "no such order" in failed
    assert hung.startswith("Error: ")
    assert (sorted(shop.notes("refund")), len(shop.notes("fail"))) == (["120", "5"], 1)
    assert offered(simulator.requests[0]) == sorted({name for name, _ in calls})
    started = [event.tool for event in await all_events(agent) if event.kind == "tool_start"]
    assert sorted(started) == sorted(name for name, _ in calls)
    assert [is_running(pid) for pid in shop.notes("pid")] == [False]

    history = await scenes.client.get_workflow_handle(agent.id).fetch_history()
    stored = b"".join(event.SerializeToString() for event in history.events)
    assert b"orders.refund" in stored
    assert not [text for text in (TOKEN, SCRIPT, sys.executable) if text.encode() in stored]
    await assert_replays(scenes.client, agent.id)


async def test_a_session_outlives_an_outage_and_keeps_its_list_from_run_to_run(
    shop, deployment, simulator, monkeypatch
):
    monkeypatch.setattr(agent_workflow, "MAX_HISTORY_EVENTS", 10)
    deployment.config["mcp_servers"] = {"shop": await shop.over_http() | {"send_context": True}}
    shop.stop()
    scenes = await deployment.start()
    owner = {"tenant": deployment.tenant, "user": "ann"}
    agent = await scenes.start_agent("ask", tools=[McpTools("shop")], keep_open=True, **owner)
    with pytest.raises(scenecall.Unavailable, match="MCP server 'shop' failed: the connection"):
        await agent.ask("first")
    assert (await agent.progress()).turn == 2 and not simulator.requests

    await shop.over_http()
    simulator.script(Reply(tool_calls=[("whose", {})]), Reply("you"), Reply("still here"))
    assert (await agent.ask("second")).text == "you"
    assert [text.strip() for text in sent(simulator, "user")] == ["first", "second"]
    context = json.loads(sent(simulator, "tool")[0])
    assert context.items() >= (owner | {"agent_id": agent.id}).items()

    shop.stop()  # So the next turn would fail if it listed the tools again.
    assert (await agent.ask("third")).text == "still here"
    assert len({json.dumps(request.body["tools"]) for request in simulator.requests}) == 1
    await agent.close()
    assert await assert_replays(scenes.client, agent.id) > 2


async def test_a_flows_sub_agent_loses_no_attempt_to_a_worker_without_the_server(
    shop, deployment, simulator, monkeypatch
):
    project = Project.load(deployment.save())
    with monkeypatch.context() as patch:
        patch.delenv("SHOP_TOKEN")
        scenes = await deployment.start(workflows=[Refunder])
    refunds = [("orders_refund", {"amount": amount}) for amount in range(8)]
    simulator.script(
        Reply(tool_calls=[("clerk", {"request": "refund"})]),
        *(Reply(tool_calls=refunds), Reply("refunded"), Reply("done")),
    )
    client, plugin = await Client.connect(deployment.address), scenecall.ScenecallPlugin
    async with Worker(
        client,
        task_queue=deployment.queue,
        plugins=[plugin(project, deployment.database)],
        workflows=[Refunder],
    ):
        assert await (await deployment.run_flow(scenes, Refunder)).result() == "done"
    assert sent(simulator, "tool", -2) == [f"refunded {amount}" for amount in range(8)]
    assert len(shop.notes("refund")) == 8


async def test_mistakes_end_even_a_session_before_anything_is_spent(
    shop, deployment, simulator, monkeypatch
):
    monkeypatch.setattr(tool_mcp, "WAIT_FOR_WORKER", timedelta(seconds=0.2))
    project, queue = Project.load(deployment.save()), f"{deployment.queue}-tools"
    del deployment.config["mcp_servers"]
    scenes = await deployment.start()
    many = [McpTools("shop", prefix=f"p{n}", task_queue=queue) for n in range(17)]
    mistakes = {
        "no tool 'refund', which `approval`": [
            McpTools("shop", approval=["refund"], task_queue=queue)
        ],
        "'fail' .* has another tool's name": [fail, McpTools("shop", task_queue=queue)],
        "136 tools; the limit is 128": many,
    }

    async def refused(cause, tools):
        agent = await scenes.start_agent("ask", tools=tools, keep_open=True)
        await agent.send("hello")
        with pytest.raises(scenecall.InvalidInput, match=cause):
            await agent.result()

    only_tools = scenecall.ScenecallPlugin(project, serve=False)
    async with Worker(
        await Client.connect(deployment.address), task_queue=queue, plugins=[only_tools]
    ):
        await asyncio.gather(*map(refused, mistakes, mistakes.values()))

    agent = await scenes.start_agent("ask", QUESTION, tools=[McpTools("shop")])
    with pytest.raises(scenecall.Unavailable, match=r"No worker .* has the MCP server 'shop'"):
        await agent.result()

    # The step that a worker of release 0.1.0 would make, having dropped the servers.
    step = build_agent_request("ask", QUESTION, None, {"tools": many}).call
    with pytest.raises(Exception) as raised:
        await scenes.client.execute_workflow(
            wire.SCENE_CALL, wire.without_defaults(step), id=queue, task_queue=deployment.queue
        )
    assert raised.value.cause.type == "PromptRefused"
    assert not simulator.requests


async def test_cancelling_an_agent_cancels_its_call(shop, deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply(tool_calls=[("hang", {})]))
    tools = [McpTools("shop", timeout=timedelta(hours=1))]
    agent = await scenes.start_agent("ask", QUESTION, tools=tools)
    await eventually(lambda: shop.notes("hanging"), 90)
    await agent.cancel()
    await eventually(lambda: shop.notes("cancelled"))
    with pytest.raises(scenecall.CallCancelled):
        await agent.result()


async def test_the_doctor_checks_each_server(shop, deployment):
    deployment.config["mcp_servers"] |= {
        "gone": {"command": "./absent-program"},
        "locked": {"command": "true", "env": {"KEY": "${UNSET_KEY}"}},
    }
    report = json.loads((await deployment.cli("doctor", "--json")).stdout)
    works, gone, locked = [check for check in report if check["name"] == "mcp"]
    assert [works["state"], gone["state"], locked["state"]] == ["ok", "failed", "failed"]
    assert "orders.refund" in works["detail"] and "UNSET_KEY is not set" in locked["detail"]
    assert [is_running(pid) for pid in shop.notes("pid")] == [False]
