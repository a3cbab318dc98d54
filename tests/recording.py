"""Use all that a release stores, so that its ledger and its histories can be kept as fixtures."""

import asyncio
from dataclasses import replace

import pytest
from temporalio.client import Client
from temporalio.worker import Worker

import scenecall
from scenecall.ledger import agents
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.testing import Reply, failure
from scenecall.workflows.agent.workflow import MAX_HISTORY_EVENTS
from tests.agents import next_event
from tests.deployment import CITY, DEEPSEEK, FLAT, GLM, eventually, histories
from tests.flows import Ask, FanOut
from tests.integration.embedding_flow import Index
from tests.integration.mcp_flow import Refunder
from tests.integration.test_agent import add, awaited_approval, explode
from tests.integration.tool_flows import Inner, Outer
from tests.mcp_servers import Shop

FLOWS = [FanOut, Index, Refunder, Outer, Inner]
"""Recorded histories replay against these, so their commands may not change."""


async def use_everything(deployment, simulator, monkeypatch):
    """Return the histories. The ledger, the prompts and the lock are the deployment's."""
    await write_project(deployment, simulator, monkeypatch)
    client = await Client.connect(deployment.address, identity="recorder")
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)
    without_ledger = await scenecall.connect(deployment.save(), client=client)
    served = {"workflows": FLOWS, "activities": [add, explode], "plugins": [plugin]}
    async with Worker(client, task_queue=deployment.queue, **served):
        await use_what_the_first_release_had(deployment, without_ledger, simulator)
        await make_newer_kinds_of_call(deployment, without_ledger, simulator)
        monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
        scenes = await scenecall.connect(deployment.save(), client=client)
        await run_agents(deployment, scenes, simulator, monkeypatch)
        await operate(deployment, scenes, simulator)
        await asyncio.sleep(2)  # For the server's index.
        return await histories(client, f"TaskQueue = '{deployment.queue}'")


async def write_project(deployment, simulator, monkeypatch):
    deployment.config["mcp_servers"] = {"shop": Shop(deployment.root, monkeypatch).over_stdio()}
    deployment.scene("billed", routes=[FLAT])
    deployment.scene("short", max_input_tokens=1000)
    deployment.scene("trial", canary={"version": "v2", "percent": 5})
    deployment.write("prompts/ask/v2.txt", "[system]\nBe brief.\n[user]\n{text}")
    deployment.scene("city", routes=[GLM, DEEPSEEK, FLAT], output_schema=CITY, reasks=1)
    deployment.scene("quick", attempt_mode="local", cache_seconds=3600)
    qwen = {"kind": "qwen", "base_url": simulator.url("qwen"), "api_key_env": None}
    deployment.config["providers"]["qwen"] = qwen
    deployment.config["scenes"]["vectors"] = {
        "kind": "embedding",
        "routes": ["qwen/text-embedding-v4"],
    }
    deployment.config["budget"] |= {"per_user_daily": 5, "per_tenant_monthly": 500}
    deployment.write("prompts/greet.prompt", "---\nmodel: other/flat\n---\n{{> hello}} {{name}}")
    deployment.write("prompts/_hello.prompt", "你好")
    for prompt in ("ask", "greet"):
        await deployment.cli("prompts", "release", prompt)


async def use_what_the_first_release_had(deployment, scenes, simulator):
    simulator.script(Reply("an answer to keep"))
    for _ in range(2):
        await scenes.call("ask", {"text": "kept"}, key="kept")
    simulator.script(failure("overloaded"), Reply("no"), Reply("still no"))
    await scenes.call("city", {"text": "a retry, a re-ask and a failover"})
    simulator.script(failure("bad_request"))
    for scene in ("ask", "absent"):
        with pytest.raises(scenecall.SceneError):
            await scenes.call(scene, {"text": "a failure"})

    seen = len(simulator.requests)
    simulator.script(Reply(delay=60))
    tight = {"flow": "tight", "flow_budget": deployment.rows()[0].hold_nanos * 1.5e-9}
    cancelled = await scenes.start("ask", {"text": "out"}, **tight)
    await eventually(lambda: len(simulator.requests) > seen)
    with pytest.raises(scenecall.DeadlineExceeded):
        await scenes.call("ask", {"text": "waits"}, deadline=1, **tight)
    await cancelled.cancel()

    simulator.script(Reply(tool_calls=[("add", {"a": 1}), ("explode", {}), ("absent", {})]))
    tools = [scenecall.Tool(add, approval=True), explode]
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools)
    approval = await awaited_approval(agent)
    await agent.approve(approval.id)
    await agent.result()

    await (await deployment.run_flow(scenes, FanOut, [Ask(), Ask()])).result()
    deployment.write("in.jsonl", '{"text": "a line"}')
    await deployment.cli("batch", "ask", "in.jsonl")


async def make_newer_kinds_of_call(deployment, scenes, simulator):
    owner = {"tenant": "acme", "user": "user-1"}
    for _ in range(2):  # The second shares the answer of the first.
        result = await scenes.call("quick", {"text": "a local try"}, **owner)
    simulator.script(replace(failure("overloaded"), headers={"Retry-After": "1"}))
    await scenes.call("quick", {"text": "a local try, a wait and an activity"})
    await scenes.feedback(result.call_id, score=1, comment="好")
    embedded = await scenes.embed("vectors", [f"t{n}" for n in range(12)], dimensions=64)
    assert len(embedded.vectors) == 12
    await (await deployment.run_flow(scenes, Index, 12, 64)).result()


async def operate(deployment, scenes, simulator):
    simulator.script(Reply(usage={}), kind="openai")
    await scenes.call("billed", {"text": "an estimate that the bill lowers"})
    (deployment.root / "bill.zip").write_bytes(simulator.export_bill("openai"))
    for command in (
        "reconcile other bill.zip --apply",
        "tokens create acme",
        "cap 50 --tenant acme",
        "pin city --version v1",
        "canary trial 50",
        "pause trial",
        "erase --user absent",
    ):
        ran = await deployment.cli(*command.split(), "--reason", "recorded", LOGNAME="recorder")
        assert ran.returncode == 0, ran.stderr


async def run_agents(deployment, scenes, simulator, monkeypatch):
    owner = {"tenant": "acme", "user": "user-1"}
    tools = [
        scenecall.SceneTool("ask", "Ask once.", name="once"),
        scenecall.SubAgent("ask", "Delegate.", name="helper"),
        scenecall.Tool(add, approval=True),
        Outer,
    ]
    calls = [(name, {"request": "x"}) for name in ("once", "helper")]
    calls += [("Outer", {"text": "x"}), ("add", {"a": 1})]
    simulator.script(Reply(tool_calls=calls))
    session = await scenes.start_agent("ask", {"text": "x"}, tools=tools, keep_open=True, **owner)
    await session.approve((await next_event(session, "approval")).id, arguments={"a": 2})
    await next_event(session, "turn_end")
    for _ in range(MAX_HISTORY_EVENTS // 4):  # Each fills the history, and only the first is used.
        await session.send("one more thing", key="again")
        await session.progress()
    await session.ask("in the next run")
    await session.close()
    await session.result()

    simulator.script(
        Reply(tool_calls=[("clerk", {"request": "x"})]),
        Reply(tool_calls=[("orders_refund", {"amount": 5})]),
    )
    await (await deployment.run_flow(scenes, Refunder)).result()

    talk = await scenes.start_agent("short", keep_open=True)
    for turn in range(6):
        await talk.ask(f"{turn} " + "words " * 150)
    await next_event(talk, "compaction")
    await talk.cancel()

    async def refuse_the_end(self, work, *args, **options):
        if work is agents.record and any(event.kind == "end" for event in args[0].events):
            raise scenecall.Unavailable("The ledger is away.")
        return await write(self, work, *args, **options)

    write = Database.write
    with monkeypatch.context() as outage:
        outage.setattr(Database, "write", refuse_the_end)
        await (await scenes.start_agent("ask", {"text": "ends in an outage"})).result()
