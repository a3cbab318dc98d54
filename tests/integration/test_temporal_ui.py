"""What a call leaves in Temporal for a stranger to read."""

import asyncio

import pytest
from cryptography.fernet import Fernet
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.common import SearchAttributePair, TypedSearchAttributes
from temporalio.converter import DataConverter
from temporalio.service import RPCError
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall.contract import search_attributes
from scenecall.project import Project
from scenecall.runtime import namespace
from scenecall.testing import Reply, failure
from tests.ciphers import example_codec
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


async def new_namespace(deployment):
    client = await Client.connect(deployment.address, namespace=deployment.queue)
    request = RegisterNamespaceRequest(namespace=deployment.queue)
    request.workflow_execution_retention_period.seconds = 86_400
    await client.workflow_service.register_namespace(request)
    await until_no_error(client.count_workflows)
    return client


async def test_a_namespace_with_the_first_three_attributes_keeps_them(deployment):
    deployment.config["register_search_attributes"] = False
    client = await new_namespace(deployment)
    await namespace.register_search_attributes(client)
    named = TypedSearchAttributes([SearchAttributePair(search_attributes.SCENE, "probe")])
    await until_no_error(lambda: client.count_workflows("SceneName = 'ask'"))
    await until_no_error(
        lambda: client.start_workflow(
            "Probe", id="probe", task_queue="none", search_attributes=named
        )
    )
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)

    async with Worker(client, task_queue=deployment.queue, plugins=[plugin]):
        scenes = await scenecall.connect(deployment.save(), client=client)
        found = await attributes_of(scenes, tenant="acme", flow="f")

    assert found == {"SceneName": "ask", "SceneProvider": "deepseek", "SceneOutcome": "ok"}


async def test_flow_and_tenant_are_searchable_unless_too_long_or_encrypted(deployment):
    scenes = await deployment.connect()
    async with await deployment.worker():
        found = await attributes_of(scenes, tenant="别家", flow="ticket-1")
        assert (found["SceneTenant"], found["SceneFlow"]) == ("别家", "ticket-1")
        assert "SceneFlow" not in await attributes_of(scenes, flow="流" * 1000)

    converter = DataConverter(payload_codec=example_codec(Fernet.generate_key()))
    client = await Client.connect(deployment.address, data_converter=converter)
    deployment.config["task_queue"] = queue = f"{deployment.queue}-encrypted"
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)
    async with Worker(client, task_queue=queue, plugins=[plugin]):
        scenes = await scenecall.connect(deployment.save(), client=client)
        found = await attributes_of(scenes, tenant="acme", flow="ticket-1")
    assert found.keys() == {"SceneName", "SceneProvider", "SceneOutcome"}


async def attributes_of(scenes, **options):
    """Make a call, and return its search attributes. It must set them only once."""
    handle = await scenes.start("ask", {"text": "hi"}, **options)
    await handle.result()
    workflow = scenes.client.get_workflow_handle(handle.workflow_id)
    events = (await workflow.fetch_history()).events
    assert (
        sum(e.HasField("upsert_workflow_search_attributes_event_attributes") for e in events) == 1
    )
    pairs = (await workflow.describe()).typed_search_attributes
    return {pair.key.name: pair.value for pair in pairs if pair.key.name.startswith("Scene")}


@pytest.mark.parametrize("register", [True, False])
async def test_a_namespace_without_search_attributes_works(deployment, register):
    deployment.config["register_search_attributes"] = register
    client = await new_namespace(deployment)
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
