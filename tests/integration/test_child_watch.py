"""A flow's watch on its calls, as the plugin comes and goes."""

import asyncio

import pytest
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.plugin import SimplePlugin
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall.workflows import child_watch


@workflow.defn(sandboxed=False)
class WatchTwice:
    def __init__(self) -> None:
        self.child = asyncio.Future()

    @workflow.run
    async def run(self) -> None:
        await child_watch.answer_of(asyncio.ensure_future(asyncio.shield(self.child)), "a", "other")
        await child_watch.answer_of(asyncio.ensure_future(asyncio.sleep(2)), "b", "other")

    @workflow.signal
    def answer(self) -> None:
        self.child.set_result(None)

    @workflow.query
    def has_begun(self) -> bool:
        return True


@pytest.mark.parametrize("plugin_first", [False, True])
async def test_a_flow_outlives_adding_or_removing_the_plugin(deployment, monkeypatch, plugin_first):
    client, queue = await Client.connect(deployment.address), deployment.queue
    plugin = [scenecall.ScenecallPlugin(serve=False)]
    first, second = (plugin, []) if plugin_first else ([], plugin)
    options = {"task_queue": queue, "workflows": [WatchTwice], "max_cached_workflows": 0}
    async with asyncio.timeout(20):
        async with Worker(client, plugins=first, **options):
            flow = await client.start_workflow(WatchTwice.run, id=queue, task_queue=queue)
            await flow.query(WatchTwice.has_begun)
        monkeypatch.setattr(child_watch, "FIRST_LOOK_SECONDS", 0.01)
        async with Worker(client, plugins=second, **options):
            await flow.signal(WatchTwice.answer)
            await flow.result()
    history = await flow.fetch_history()
    assert ("unwatched-b" in str(history.events)) == plugin_first
    for plugins in (first, second):
        await Replayer(workflows=[WatchTwice], plugins=plugins).replay_workflow(history)


@activity.defn
async def added() -> None:
    pass


@pytest.mark.filterwarnings("ignore:The same plugin type")
async def test_a_plugin_that_does_not_serve_leaves_room_for_later_ones(deployment):
    client = await Client.connect(
        deployment.address, plugins=[scenecall.ScenecallPlugin(serve=False)]
    )
    for later, polls in [
        ([], False),
        ([scenecall.ScenecallPlugin(serve=False)], False),
        ([SimplePlugin("adds", activities=[added])], True),
    ]:
        worker = Worker(client, task_queue=deployment.queue, workflows=[WatchTwice], plugins=later)
        async with worker:
            assert worker.config(active_config=True)["no_remote_activities"] is not polls
