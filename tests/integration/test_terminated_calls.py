"""A call that someone terminates in Temporal ends in the ledger too."""

import asyncio

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from scenecall.ledger import tables
from scenecall.project import Project
from scenecall.testing import Reply
from scenecall.worker import terminations
from scenecall.workflows.agent import workflow as agent_workflow
from tests.deployment import eventually, histories


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr(terminations, "INTERVAL_SECONDS", 0.2)


def errors(deployment):
    return {row.call_id: row.error for row in deployment.select(tables.requests)}


async def terminate(scenes, call):
    await scenes.client.get_workflow_handle(call.workflow_id).terminate(reason="by hand")


@pytest.mark.long
async def test_a_terminated_call_shows_as_cancelled(deployment, simulator, page, serve_dashboard):
    from playwright.async_api import expect

    deployment.provider("deepseek", max_concurrent=1)
    simulator.always(Reply(delay=120))
    scenes = await deployment.connect()
    async with await deployment.worker():
        out = await scenes.start("ask", {"text": "out"})
        await eventually(lambda: simulator.requests)
        queued = await scenes.start("ask", {"text": "queued"})
        await eventually(lambda: deployment.select(tables.waiters))
        for call in (queued, out):
            await terminate(scenes, call)
        await eventually(lambda: set(errors(deployment).values()) == {"CallCancelled"})
        await eventually(lambda: deployment.outcomes() == ["cancelled"])

    # With no worker, the dashboard's own process records it.
    url = await serve_dashboard()
    untaken = await scenes.start("ask", {"text": "no worker ran"}, tenant="acme")
    await terminate(scenes, untaken)
    await eventually(lambda: errors(deployment).get(untaken.call_id))

    for call in (out, queued, untaken):
        await page.goto(f"{url}/calls/{call.call_id}")
        await expect(page.locator("h1 .badge")).to_contain_text("Cancelled", ignore_case=True)
    await expect(page.locator("main")).to_contain_text("no worker ran")
    await expect(page.locator("main")).to_contain_text("The call was terminated.")
    await page.goto(f"{url}/calls?failed=true")
    await expect(page.locator("tbody .badge")).to_have_count(3)
    assert "CallCancelled" in (await deployment.cli("calls", queued.call_id)).stdout
    assert deployment.select(tables.waiters) == []
    deployment.assert_ledger_balances()


async def test_a_worker_records_what_was_terminated_before_it_started(deployment, simulator):
    scenes = await deployment.connect()
    first = await scenes.start("ask", {"text": "hi"}, key="k", tenant=deployment.tenant)
    await terminate(scenes, first)
    again = await scenes.start("ask", {"text": "hi"}, key="k", tenant=deployment.tenant)

    await deployment.start()
    await again.result()

    await eventually(lambda: len(errors(deployment)) == 2)
    assert errors(deployment) == {first.call_id: "CallCancelled", again.call_id: None}


async def test_a_call_that_is_reset_is_not_taken_for_terminated(deployment):
    scenes = await deployment.connect()
    async with await deployment.worker(no_remote_activities=True):  # So the call stays open.
        call = await scenes.start("ask", {"text": "hi"})
        workflow = scenes.client.get_workflow_handle(call.workflow_id)
        async for event in workflow.fetch_history_events(wait_new_event=True):
            if event.HasField("workflow_task_completed_event_attributes"):
                break
    await scenes.client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=scenes.client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=call.workflow_id),
            workflow_task_finish_event_id=event.event_id,
            request_id=call.call_id,
        )
    )
    terminated = f"TaskQueue = '{deployment.queue}' AND ExecutionStatus = 'Terminated'"
    await histories(scenes.client, terminated)
    project = Project.load(deployment.save())
    ended = terminations.Terminations(scenes.client, deployment.queue, project, deployment.database)

    await ended.record_new()
    assert errors(deployment) == {call.call_id: None}

    await terminate(scenes, call)  # Its second run has no plan, which would name the call.
    deployment.stack.callback(asyncio.create_task(ended.watch()).cancel)
    await eventually(lambda: any(errors(deployment).values()))
    assert errors(deployment) == {call.call_id: "CallCancelled"}


async def test_a_terminated_agent_ends_and_a_later_one_with_its_id_does_not(
    deployment, monkeypatch
):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    monkeypatch.setattr(agent_workflow, "MAX_HISTORY_EVENTS", 10)  # So it ends in a later run.
    scenes = await deployment.start()
    for is_first in (True, False):
        agent = await scenes.start_agent("ask", id=deployment.queue, keep_open=True)
        await agent.ask("hi")
        await agent.ask("again")
        if is_first:
            await scenes.client.get_workflow_handle(agent.id).terminate()

    await eventually(lambda: any(row.ended_at for row in deployment.select(tables.agents)))
    first, later = sorted(deployment.select(tables.agents), key=lambda row: row.started_at)
    assert (first.error, later.ended_at) == ("CallCancelled", None)
