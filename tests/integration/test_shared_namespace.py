"""Deployments on one namespace share nothing, and keys from 0.1.0 still work."""

import asyncio

import pytest

import scenecall
from scenecall import wire
from scenecall.contract import requests
from scenecall.helpers.text import digest
from scenecall.operations.batching import Batch
from scenecall.project import Project
from scenecall.testing import Reply
from tests.deployment import Deployment, eventually


@pytest.fixture
async def staging(deployment, tmp_path, simulator):
    ledger = f"sqlite:///{tmp_path / 'staging.db'}"
    staging = Deployment(tmp_path / "staging", deployment.address, ledger, simulator)
    async with staging.stack:
        yield staging


async def test_two_deployments_do_not_share_a_key(deployment, staging):
    keyed = {"key": "order-17", "tenant": deployment.tenant}
    queued = await (await staging.connect()).start("ask", {"text": "hi"}, **keyed)
    scenes = await deployment.start()

    handle = await scenes.start("ask", {"text": "hi"}, **keyed)

    assert handle.workflow_id != queued.workflow_id
    assert [(await handle.result()).call_id] == [row.call_id for row in deployment.rows()]


async def test_a_duplicate_of_a_running_call_of_0_1_0_shares_its_answer(deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply("the first", delay=1))
    request = wire.CallRequest("ask", {"text": "hi"}, key="k", tenant=deployment.tenant)
    released_id = "ask-" + digest(requests.key_hash(request) + requests.fingerprint(request))[:24]
    await scenes.client.start_workflow(
        wire.SCENE_CALL, request, id=released_id, task_queue=deployment.queue
    )
    await eventually(lambda: simulator.requests)

    result = await scenes.call("ask", {"text": "hi"}, key="k", tenant=deployment.tenant)

    assert (result.text, len(simulator.requests)) == ("the first", 1)


async def test_two_deployments_do_not_share_a_batch(deployment, staging):
    def batch(of):
        of.write("in.jsonl", '{"text": "a line"}')
        project = Project.load(of.save())
        return Batch(project, project.scene("ask"), of.root / "in.jsonl", "in", {}, of.queue)

    assert batch(deployment).id == batch(deployment).id != batch(staging).id
    assert batch(deployment).lines == batch(staging).lines  # So stored keys stay valid.


async def test_an_agent_of_another_deployment_is_not_joined(deployment, staging):
    ours, theirs = await asyncio.gather(deployment.connect(), staging.connect())
    for _ in range(2):
        await theirs.start_agent("ask", {"text": "hi"}, tools=[], id=staging.tenant)

    with pytest.raises(scenecall.InvalidInput, match=staging.queue):
        await ours.start_agent("ask", {"text": "hi"}, tools=[], id=staging.tenant)
