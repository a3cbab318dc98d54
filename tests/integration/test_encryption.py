"""With a codec, Temporal holds no text that a stranger could read."""

import asyncio
import json
import sys
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from temporalio.client import Client, WorkflowFailureError
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall import Tool, wire
from scenecall.client import call_watch
from scenecall.client.history import read_progress
from scenecall.project import Project
from scenecall.simulator.script import error_reply
from scenecall.testing import Reply
from tests.ciphers import EXAMPLE, BoundToContext, client_with, example_codec
from tests.deployment import DEEPSEEK, histories, http_client
from tests.integration.test_agent import awaited_approval

WORKER = """
import asyncio
from datetime import date

from temporalio import activity

import scenecall


@activity.defn
async def refund(order: str, day: date) -> str:
    activity.heartbeat("private-heartbeat")
    raise LookupError(f"private-tool-error in {day.year}") from OSError("private-cause")


if __name__ == "__main__":
    asyncio.run(scenecall.run_worker(activities=[refund]))
"""
MARKERS = {
    *("private-input", "private-answer", "private-refusal", "private-tenant", "private-line"),
    *("private-argument", "private-tool-error", "private-cause", "private-reason"),
}
CHINESE = "场景" * 35
KEY, OTHER_KEY = (Fernet.generate_key().decode() for _ in range(2))


def reply_to(body):
    last = body["messages"][-1]
    if "fail" in last["content"]:
        return error_reply(400, "invalid_request_error", "private-refusal")
    if "tools" in body and last["role"] != "tool":
        return Reply(
            tool_calls=[("refund", {"order": "private-argument", "day": "2026-01-02"})] * 2
        )
    return Reply("private-answer")


async def use_everything(deployment, simulator, scenes):
    """Make a call, a failing call and an agent whose tool fails and is refused."""
    assert (await scenes.call(CHINESE, {"text": "private-input"})).text == "private-answer"
    with pytest.raises(scenecall.RoutesExhausted, match="private-refusal") as failed:
        await scenes.call("ask", {"text": "fail"}, tenant="private-tenant")
    cause = failed.value.causes[DEEPSEEK]
    assert (type(cause), failed.value.cost) == (scenecall.ProviderError, 0)
    assert "private-refusal" in str(cause)
    assert await scenes.handle(failed.value.call_id).tenant() == "private-tenant"

    tool = Tool(tool_of(WORKER), approval=True, attempts=1)
    agent = await scenes.start_agent("ask", {"text": "private-input"}, tools=[tool])
    await awaited_approval(agent)
    await agent.approve("1.1")
    await agent.reject("1.2", "private-reason")
    assert (await agent.result()).text == "private-answer"
    told = json.dumps(simulator.requests[-1].body["messages"])
    assert "private-tool-error in 2026" in told and "private-reason" in told


def tool_of(code):
    names = {"__name__": "tools"}
    exec(code, names)
    return names["refund"]


async def all_histories(deployment, client, count):
    while len(found := await histories(client, f"TaskQueue = '{deployment.queue}'")) < count:
        await asyncio.sleep(0.2)
    return found


def readable_in(found):
    raw = b"".join(event.SerializeToString() for history in found for event in history.events)
    return {marker for marker in MARKERS if marker.encode() in raw}


@pytest.fixture
def project(deployment, simulator, monkeypatch):
    monkeypatch.setenv("HISTORY_KEYS", KEY)
    monkeypatch.setenv("TEMPORAL_ADDRESS", deployment.address)
    monkeypatch.setattr("sys.path", list(sys.path))
    simulator.always(reply_to)
    deployment.scene(CHINESE)
    deployment.write("myapp/temporal.py", EXAMPLE)
    deployment.write("serve_all.py", WORKER)
    deployment.write("in.jsonl", '{"text": "private-line"}\n{"text": "fail"}\n')


@pytest.mark.long
@pytest.mark.parametrize("encrypted", [True, False])
async def test_the_manuals_factory_hides_every_text(project, deployment, simulator, encrypted):
    if encrypted:
        deployment.config["client_factory"] = "myapp.temporal:connect"
    worker = await deployment.spawn("serve_all.py")
    scenes = await scenecall.connect(deployment.save())
    await use_everything(deployment, simulator, scenes)
    await deployment.cli("batch", "ask", "in.jsonl")
    lines = next(deployment.root.glob("in.*.jsonl")).read_text("utf-8")
    assert "private-answer" in lines and "private-refusal" in lines
    if not encrypted:  # The search finds each text when nothing hides it.
        assert readable_in(await all_histories(deployment, scenes.client, 9)) == MARKERS
        return

    call = ("call", "ask", "--input", '{"text": "private-input"}')
    server, called, checked, other_key, checked_other = await asyncio.gather(
        deployment.serve(),
        deployment.cli(*call),
        deployment.cli("doctor"),
        deployment.cli(*call, HISTORY_KEYS=OTHER_KEY),
        deployment.cli("doctor", HISTORY_KEYS=OTHER_KEY),
    )
    async with http_client(server.url) as http:
        asked = {"model": "ask", "messages": [{"role": "user", "content": "private-input"}]}
        assert "private-answer" in (await http.post("/v1/chat/completions", json=asked)).text
    assert "private-answer" in called.stdout
    assert "ok       codec" in checked.stdout
    assert (other_key.returncode, "client_factory" in other_key.stderr) == (2, True)
    assert (checked_other.returncode, "failed   codec" in checked_other.stdout) == (1, True)

    found = await all_histories(deployment, scenes.client, 11)
    assert (len(found), readable_in(found)) == (11, set())
    assert 0 < max(e.user_metadata.summary.ByteSize() for h in found for e in h.events) <= 400
    assert KEY not in worker.log.read_text()
    deployment.assert_ledger_balances()


async def start_worker(deployment, codec, **options):
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)
    client = await client_with(codec, deployment.address)
    options["graceful_shutdown_timeout"] = timedelta(seconds=1)
    worker = Worker(client, task_queue=deployment.queue, plugins=[plugin], **options)
    await deployment.stack.enter_async_context(worker)
    return await scenecall.connect(deployment.save(), client=client)


async def test_a_codec_may_depend_on_the_context(project, deployment, simulator):
    scenes = await start_worker(deployment, BoundToContext(), activities=[typed_tool()])
    await use_everything(deployment, simulator, scenes)

    result = await scenes.call("ask", {"text": "private-input"})
    workflow = scenes.client.get_workflow_handle(wire.workflow_id_of(result.call_id))
    progress = await read_progress(scenes.client, workflow)
    assert progress.request.input == {"text": "private-input"}
    assert (progress.plan.scene, progress.answer.text) == ("ask", "private-answer")

    found = await all_histories(deployment, scenes.client, 6)
    assert readable_in(found) == set()
    replayer = Replayer(
        workflows=[],
        plugins=[scenecall.ScenecallPlugin()],
        data_converter=scenes.client.data_converter,
        namespace=scenes.client.namespace,
    )
    for history in found:
        await replayer.replay_workflow(history)

    for codec in (None, BoundToContext(b"x" * 32)):
        client = await client_with(codec, deployment.address)
        stranger = await scenecall.connect(deployment.save(), client=client)
        with pytest.raises(scenecall.ConfigError, match=r"Nothing was sent.*client_factory"):
            await stranger.call("ask", {"text": "x"})
        for call_id in (result.call_id, deployment.rows()[1].call_id):  # An answer, and an error.
            with pytest.raises(scenecall.ConfigError, match="client_factory"):
                await stranger.handle(call_id).result()


def typed_tool():
    """For Temporal's default converter, which carries no dates."""
    return tool_of(WORKER.replace("day: date", "day: str").replace("day.year", "day[:4]"))


async def test_nothing_is_paid_for_that_cannot_be_carried(
    project, deployment, simulator, monkeypatch
):
    monkeypatch.setattr(call_watch, "FIRST_LOOK_SECONDS", 0.5)
    deployment.config["client_factory"] = "myapp.temporal:connect"
    deployment.config["privacy"] = {"store_messages": False}  # Then the plan holds the messages.
    deployment.scene(max_input_tokens=2_000_000, max_output_tokens=400_000)
    queued = await (await deployment.connect()).start("ask", {"text": "before any worker"})
    scenes = await start_worker(deployment, example_codec(KEY))
    with pytest.raises(scenecall.ConfigError, match="client_factory"):
        await queued.result()
    with pytest.raises(scenecall.ConfigError, match="came without the workers' codec"):
        await scenes.handle(queued.call_id).result()

    # This caller reads the workers' key, but writes with one that they lack.
    client = await client_with(example_codec(OTHER_KEY, KEY), deployment.address)
    ahead = await scenecall.connect(deployment.save(), client=client)
    with pytest.raises(scenecall.ConfigError, match=r"cannot decode the request.*client_factory"):
        await ahead.call("ask", {"text": "x"})
    assert simulator.requests == []

    longest = "a" * (wire.MAX_PAYLOAD_BYTES - 2000)
    simulator.always(Reply(longest, usage={"prompt_tokens": 1, "completion_tokens": 1}))
    assert len((await scenes.call("ask", {"text": longest})).text) == len(longest)


async def test_a_list_that_came_unencrypted_is_not_paid_for(project, deployment, simulator):
    deployment.config["client_factory"] = "myapp.temporal:connect"
    deployment.provider("glm", filed_models=["embedding-3"], api_key_env=None)
    deployment.config["scenes"]["vectors"] = {"kind": "embedding", "routes": ["glm/embedding-3"]}
    scenes = await start_worker(deployment, example_codec(KEY))
    request = {"call": {"scene": "vectors", "texts": ["甲", "乙"]}}
    plain, options = await Client.connect(deployment.address), {"task_queue": deployment.queue}

    await plain.start_workflow(wire.SCENE_EMBEDDING, request, id=deployment.queue, **options)

    with pytest.raises(WorkflowFailureError) as failed:
        await scenes.client.get_workflow_handle(deployment.queue).result()
    assert "without the workers' codec" in str(failed.value.cause) and not simulator.requests
