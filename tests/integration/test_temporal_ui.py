"""What a call leaves in Temporal for a stranger to read."""

import asyncio

import pytest
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall.project import Project
from scenecall.testing import Reply, failure
from tests.deployment import CITY, DEEPSEEK, FLAT


async def test_a_call_is_labelled_searchable_and_replays(deployment, simulator):
    deployment.scene(routes=[DEEPSEEK, FLAT], output_schema=CITY)
    simulator.script(Reply("no"), failure("bad_request"))
    scenes = await deployment.start()
    handle = await scenes.start("ask", {"text": "hi"})
    await handle.result()

    workflow = scenes.client.get_workflow_handle(handle.workflow_id)
    described, history = await workflow.describe(), await workflow.fetch_history()

    assert await described.static_summary() == "Scene ask, prompt ask v1"
    assert {pair.key.name: pair.value for pair in described.typed_search_attributes}.items() >= {
        ("SceneName", "ask"),
        ("SceneProvider", "other"),
        ("SceneOutcome", "ok"),
    }
    assert [
        event.user_metadata.summary.data.decode().strip('"')
        for event in history.events
        if event.HasField("activity_task_scheduled_event_attributes")
    ] == [
        f"{DEEPSEEK}: first try",
        f"{DEEPSEEK}: re-ask 1 after an invalid answer",
        f"{FLAT}: failover",
    ]
    await Replayer(workflows=[], plugins=[scenecall.ScenecallPlugin()]).replay_workflow(history)


@pytest.mark.parametrize("register", [True, False])
async def test_a_namespace_without_search_attributes_works(deployment, register):
    deployment.config["register_search_attributes"] = register
    client = await Client.connect(deployment.address, namespace=deployment.queue)
    request = RegisterNamespaceRequest(namespace=deployment.queue)
    request.workflow_execution_retention_period.seconds = 86_400
    await client.workflow_service.register_namespace(request)
    await until_no_error(client.count_workflows)
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)

    async with Worker(client, task_queue=deployment.queue, plugins=[plugin]):
        scenes = await scenecall.connect(deployment.save(), client=client)
        assert (await scenes.call("ask", {"text": "hi"})).attempts == 1

    if register:
        await until_no_error(lambda: client.count_workflows("SceneName = 'ask'"))
    else:
        with pytest.raises(RPCError, match="SceneName"):
            await client.count_workflows("SceneName = 'ask'")


async def until_no_error(request):
    async with asyncio.timeout(90):
        while True:
            try:
                return await request()
            except RPCError:
                await asyncio.sleep(0.2)
