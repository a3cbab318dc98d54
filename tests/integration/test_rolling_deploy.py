"""While old and new workers share a task queue, a call finds one that has what it needs."""

import asyncio
import time

import pytest
from temporalio.client import Client
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall import wire
from scenecall.ledger import tables
from scenecall.project import Project
from scenecall.runtime import namespace
from scenecall.testing import Reply, failure
from scenecall.worker.maintenance import Maintenance
from scenecall.worker.running import resident_worker
from scenecall.workflows.passing_on import TIME_TO_TAKE
from tests.deployment import DEEPSEEK, PROMPT

MODEL = """
import pydantic, scenecall

@scenecall.register_schema
class OnlyNew(pydantic.BaseModel):
    city: str
"""


def add_provider(deployment):
    deployment.config["providers"]["added"] = deployment.config["providers"]["other"]


async def join_fleet(deployment, worker):
    """Run the worker, and return a client once the other workers can see it."""
    await deployment.stack.enter_async_context(worker)
    identity = worker.config(active_config=True)["identity"]
    await namespace.wait_until_listed(worker.client, deployment.queue, identity)
    return await deployment.connect()


@pytest.mark.parametrize("mode", ["activity", "local"])
async def test_a_new_scene_on_a_new_provider_is_answered_among_old_workers(deployment, mode):
    for _ in range(3):
        await deployment.start()
    add_provider(deployment)
    deployment.scene("new", routes=["added/flat"], attempt_mode=mode)
    scenes = await join_fleet(deployment, await deployment.worker())

    handles = [await scenes.start("new", {"text": "hi"}) for _ in range(20)]
    await asyncio.gather(*(handle.result() for handle in handles))

    assert deployment.outcomes() == ["ok"] * 20
    deployment.assert_ledger_balances()
    replayer = Replayer(workflows=[], plugins=[scenecall.ScenecallPlugin()])
    for handle in handles[:4]:
        history = await scenes.client.get_workflow_handle(handle.workflow_id).fetch_history()
        await replayer.replay_workflow(history)
    with pytest.raises(scenecall.UnknownScene):
        await scenes.call("typo", {"text": "hi"})
    # Only the call that every worker refused is on record as refused.
    assert [call.scene for call in deployment.select(tables.requests) if call.error] == ["typo"]


async def test_a_new_variant_prompt_and_failover_are_found_too(deployment, simulator):
    await deployment.start()
    add_provider(deployment)
    deployment.write("prompts/ask/v2.txt", PROMPT + "Be kind.\n")
    deployment.write("prompts/ask.short.prompt", "Briefly: {{text}}")
    deployment.scene(version="v2", routes=[DEEPSEEK, "added/flat"])
    project = Project.load(deployment.save())
    # On the client, the plugin is offered to every worker of that client.
    plugin = scenecall.ScenecallPlugin(project, deployment.database)
    client = await Client.connect(deployment.address, plugins=[plugin])
    scenes = await join_fleet(deployment, Worker(client, task_queue=deployment.queue))
    simulator.always(failure("bad_request"), "deepseek")
    line = wire.CallRequest(
        "ask", {"text": "hi"}, prompt_hash=project.scene("ask").prompt.content_hash
    )

    for number in range(4):
        result = await scenes.call("ask", {"text": "hi"}, variant="short")
        answer = await scenes.client.execute_workflow(
            wire.SCENE_CALL, line, id=f"{deployment.queue}-{number}", task_queue=deployment.queue
        )
        assert (result.provider, result.variant) == ("added", "short")
        assert (answer["provider"], answer["prompt_version"]) == ("added", "v2")


async def test_a_new_scene_is_answered_as_soon_as_its_worker_is_ready(deployment, monkeypatch):
    caller = await deployment.start()
    await caller.call("ask", {"text": "The old worker is serving."})
    deployment.scene("new")
    prepare = Maintenance.before_serving

    async def prepare_slowly(self):
        await asyncio.sleep(1)
        await prepare(self)

    monkeypatch.setattr(Maintenance, "before_serving", prepare_slowly)
    monkeypatch.setenv("TEMPORAL_ADDRESS", deployment.address)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    async with resident_worker(deployment.save()):
        await caller.call("new", {"text": "hi"})

    assert deployment.outcomes() == ["ok", "ok"]


@pytest.mark.long
async def test_a_new_registered_schema_is_validated_where_it_is_known(deployment, simulator):
    scenes = await deployment.start()
    deployment.write("only_new.py", MODEL)
    deployment.config["imports"] = ["only_new"]
    deployment.scene("city", output_schema="OnlyNew")
    new_worker = await deployment.spawn()
    simulator.always(Reply('{"city": "杭州"}'))

    results = await asyncio.gather(*(scenes.call("city", {"text": "hi"}) for _ in range(6)))

    assert [result.output for result in results] == [{"city": "杭州"}] * 6

    new_worker.kill()  # It stays listed, so a typo must wait for it.
    await asyncio.to_thread(new_worker.wait)  # Or one of its open polls could take the call.
    async with asyncio.timeout(30):
        with pytest.raises(scenecall.UnknownScene):
            await scenes.call("typo", {"text": "hi"})


async def test_a_typo_waits_for_no_one_once_the_workers_agree(deployment):
    async with await deployment.worker():
        await (await deployment.connect()).call("ask", {"text": "hi"})
    deployment.scene("new")
    await deployment.start()
    scenes = await deployment.start()
    began = time.monotonic()

    with pytest.raises(scenecall.UnknownScene):
        await scenes.call("typo", {"text": "hi"})

    assert time.monotonic() - began < TIME_TO_TAKE.total_seconds()
