"""The plain words that calls, agents and batches give the Temporal UI."""

import asyncio
import contextlib
import json

import pytest
from temporalio import activity
from temporalio.api.sdk.v1 import WorkflowMetadata

import scenecall
from scenecall import Tool, wire
from scenecall.activities import batches
from scenecall.ledger import tables
from scenecall.server.dashboard.temporal_links import agent_link
from scenecall.server.service import Service
from scenecall.testing import Reply, failure
from tests.agents import assert_replays, next_event
from tests.deployment import histories

MARKUP = "`x` [link](http://a.example) ![i](http://a.example/i.png)\n\n# <b>退款</b>"

gates = {}


@activity.defn
async def refund(why: str) -> str:
    """Refund an order."""
    gates["started"].set()
    await gates["may_end"].wait()
    return "done"


async def details(scenes, workflow_id):
    workflow = scenes.client.get_workflow_handle(workflow_id)
    said = await workflow.query("__temporal_workflow_metadata", result_type=WorkflowMetadata)
    return said.current_details


async def ending_of(scenes, *arguments, **options):
    try:
        call_id = (await scenes.call(*arguments, **options)).call_id
    except scenecall.SceneError as error:
        call_id = error.call_id
    return await details(scenes, wire.workflow_id_of(call_id))


def child_labels(history):
    return [
        json.loads(event.user_metadata.summary.data)
        for event in history.events
        if event.HasField("start_child_workflow_execution_initiated_event_attributes")
    ]


async def test_a_calls_details_say_how_it_ended(deployment, simulator):
    deployment.scene("cached", cache_seconds=60)
    simulator.script(Reply(usage={}), Reply(finish_reason="length"), Reply("no"), Reply("no"))
    deployment.scene("strict", output_schema={"type": "object"}, reasks=1)
    scenes = await deployment.start()
    hi = {"text": "hi"}

    assert "an estimate" in await ending_of(scenes, "ask", hi)
    cut = await ending_of(scenes, "ask", hi)
    assert "truncated" in cut and "Answered" not in cut and "estimate" not in cut
    failed = await ending_of(scenes, "strict", hi)
    cost = sum(row.cost_nanos for row in deployment.rows() if row.scene == "strict") / 1e9
    assert "RoutesExhausted" in failed and float(failed.split("Cost: ")[1].split()[0]) == cost
    assert "Answered" in await ending_of(scenes, "cached", hi)
    assert "Shared" in await ending_of(scenes, "cached", hi)
    refused = await ending_of(scenes, "ask", {})
    assert "Refused" in refused and "InvalidInput" in refused and "scenecall calls" in refused


async def test_an_agents_details_follow_it(deployment, simulator, monkeypatch):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    gates.update(started=asyncio.Event(), may_end=asyncio.Event())
    simulator.script(Reply(tool_calls=[("refund", {"why": "late"})]), Reply("ok"))
    scenes = await deployment.start(activities=[refund])
    tools = [Tool(refund, approval=True)]
    agent = await scenes.start_agent(
        "ask", {"text": "hi"}, tools=tools, keep_open=True, tenant=deployment.tenant
    )

    await next_event(agent, "approval")
    waiting = await details(scenes, agent.id)
    assert 'to approve use 1.1: `refund` with `{"why": "late"}`' in waiting
    assert f"Cost so far: {deployment.total} CNY" in waiting
    await agent.approve("1.1")
    await gates["started"].wait()
    assert 'Running use 1.1: `refund` with `{"why": "late"}`' in await details(scenes, agent.id)
    gates["may_end"].set()
    await next_event(agent, "turn_end")
    assert "Idle" in await details(scenes, agent.id)
    await agent.close()
    await agent.result()

    assert "Ended with an answer" in await details(scenes, agent.id)
    history = await scenes.client.get_workflow_handle(agent.id).fetch_history()
    assert child_labels(history) == ["Step 1: Scene ask", "Step 2: Scene ask"]
    await assert_replays(scenes.client, agent.id)
    query = f"SceneFlow = '{agent.id}' AND SceneTenant = '{deployment.tenant}'"
    while len(found := await histories(scenes.client, query)) < 3:
        pass
    assert len(found) == 3  # The agent and its steps.


async def test_a_batchs_details_add_up_its_runs(deployment, simulator, monkeypatch):
    monkeypatch.setattr(batches, "PAGE_LINES", 2)
    simulator.script(failure("moderation"))
    deployment.write("in.jsonl", "\n".join(json.dumps({"text": text}) for text in "abc"))
    scenes = await deployment.start()

    await deployment.cli("batch", "ask", "in.jsonl", "--concurrency", "1")

    query = f"WorkflowType = 'SceneBatch' AND TaskQueue = '{deployment.queue}'"
    while len(runs := await histories(scenes.client, query)) < 3:
        pass
    labels = sorted(label for run in runs for label in child_labels(run))
    assert labels == [f"Line {number}: Scene ask" for number in (1, 2, 3)]
    said = await details(scenes, runs[0].workflow_id)
    assert "Finished" in said and "Lines answered: 2. Failed: 1." in said
    assert f"Cost so far: {deployment.total} CNY" in said


@pytest.mark.slow
async def test_the_dashboard_links_to_words_that_stay_text(
    deployment, simulator, page, serve_dashboard, tmp_path_factory
):
    from playwright.async_api import expect

    (info,) = tmp_path_factory.getbasetemp().glob("temporal[0-9]/server.json")
    ui = json.loads(info.read_text())["ui_url"]
    simulator.script(Reply(usage={}, finish_reason="length"))
    simulator.script(Reply(tool_calls=[("refund", {"why": MARKUP})]))
    scenes = await deployment.start(activities=[refund])
    url = await serve_dashboard(SCENECALL_TEMPORAL_UI_URL=ui)
    result = await scenes.call("ask", {"text": "hi"}, tenant="acme", flow="ticket-1")
    agent = await scenes.start_agent("ask", {"text": "hi"}, tools=[Tool(refund, approval=True)])
    await next_event(agent, "approval")

    await page.goto(f"{url}/calls/{result.call_id}")
    await page.get_by_role("link", name="Open in the Temporal UI").click()
    await expect(await words_with(page, "truncated")).to_contain_text("an estimate")

    (row,) = deployment.select(tables.agents)
    await page.goto(await agent_link(Service(scenes, None, None, ui), row.agent_key))
    words = await words_with(page, "Waiting for a person")
    await expect(words).to_contain_text("[link](http://a.example)")
    await expect(words.locator("a, img, b, h1")).to_have_count(0)


async def words_with(page, text):
    """The UI renders each piece of Markdown in a frame of its own."""
    from playwright.async_api import Error

    async with asyncio.timeout(120):
        while True:
            for index in range(await page.locator("iframe").count()):
                body = page.locator("iframe").nth(index).content_frame.locator("body")
                with contextlib.suppress(Error):  # The UI replaces its frames as it loads.
                    if text in await body.inner_text(timeout=2000):
                        return body
            await asyncio.sleep(0.2)
