"""A flow may gather any number of calls: they start as Temporal's limits allow."""

import json
import os
import threading
from collections import Counter
from pathlib import Path

import pytest
from temporalio.client import Client, WorkflowFailureError, WorkflowHistory
from temporalio.exceptions import CancelledError
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall import wire
from scenecall.ledger import batches
from scenecall.testing import Reply, failure
from scenecall.workflows import pacing
from tests.deployment import eventually, history_bytes
from tests.paced_flows import CleanUp, EchoNumber, Gather, Many

FLOWS = [Gather, CleanUp]
UNPACED = Path(__file__).with_name("unpaced_flow.json")

HUGE = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(
        not os.environ.get("SCENECALL_TEST_HUGE"), reason="SCENECALL_TEST_HUGE is not set"
    ),
]


@pytest.fixture
def database_url(tmp_path):
    """Use SQLite alone, since pacing does not depend on the database."""
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
async def stand_in(deployment):
    """Serve flows whose calls only echo. Temporal's default converter writes the most bytes."""
    client = await Client.connect(deployment.address)
    plugins = [scenecall.ScenecallPlugin(serve=False)]
    workflows = [*FLOWS, EchoNumber]
    async with Worker(client, task_queue=deployment.queue, workflows=workflows, plugins=plugins):
        yield await deployment.connect()


@pytest.fixture
def two_at_once(monkeypatch):
    monkeypatch.setattr(pacing, "MAX_RUNNING", 2)


@pytest.fixture
def held(simulator):
    """Hold the provider's replies until this is set."""
    release = threading.Event()
    simulator.always(lambda _: release.wait(60) and Reply("ok"))
    yield release
    release.set()


def numbers(count):
    return [str(number) for number in range(count)]


def events(history, kind):
    field = f"{kind}_event_attributes"
    return [getattr(event, field) for event in history.events if event.HasField(field)]


def started(history):
    initiated = events(history, "start_child_workflow_execution_initiated")
    requests = (json.loads(event.input.payloads[0].data) for event in initiated)
    return [request.get("call", request)["input"]["text"].split()[0] for request in requests]


def most_at_once(history):
    running = most = 0
    for event in history.events:
        running += event.HasField("start_child_workflow_execution_initiated_event_attributes")
        running -= event.HasField("child_workflow_execution_completed_event_attributes")
        most = max(most, running)
    return most


async def replay(history):
    replayer = Replayer(workflows=FLOWS, plugins=[scenecall.ScenecallPlugin(serve=False)])
    await replayer.replay_workflow(history)


@pytest.mark.parametrize(
    "many",
    [
        Many(3, "x", 1_490_000),
        Many(20, "汉", 50_000),
        pytest.param(Many(300, "汉", 5000), marks=pytest.mark.slow),
        pytest.param(Many(3000), marks=HUGE),
    ],
    ids=lambda many: str(many.count),
)
async def test_a_large_fan_out_is_answered_in_order_with_no_timer(deployment, stand_in, many):
    flow = await deployment.run_flow(stand_in, Gather, many)
    assert await flow.result() == numbers(many.count)

    history = await flow.fetch_history()
    assert (started(history), events(history, "timer_started")) == (numbers(many.count), [])
    assert most_at_once(history) <= pacing.MAX_RUNNING
    await replay(history)


async def test_a_small_flow_has_the_commands_that_it_always_had(deployment, stand_in):
    flow = await deployment.run_flow(stand_in, Gather, Many(5))
    await flow.result()
    assert events(await flow.fetch_history(), "marker_recorded") == []


async def test_a_flow_that_started_its_children_before_there_was_pacing_replays():
    history = WorkflowHistory.from_json("unpaced", UNPACED.read_text("utf-8"))
    assert most_at_once(history) > pacing.MAX_STARTING
    await replay(history)


async def test_a_workflow_task_starts_only_so_many(deployment, stand_in, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_STARTING", 2)
    flow = await deployment.run_flow(stand_in, Gather, Many(5))
    await flow.result()
    initiated = events(await flow.fetch_history(), "start_child_workflow_execution_initiated")
    assert max(Counter(e.workflow_task_completed_event_id for e in initiated).values()) == 2


@pytest.mark.usefixtures("two_at_once")
async def test_each_run_has_limits_of_its_own(deployment, stand_in):
    await deployment.run_flow(stand_in, Gather, Many(3, task_queue=f"{deployment.queue}-idle"))
    flow = await deployment.run_flow(stand_in, Gather, Many(5))
    assert await flow.result() == numbers(5)
    assert most_at_once(await flow.fetch_history()) == 2


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_HISTORY_BYTES", 500_000), ("MAX_HISTORY_EVENTS", 80)]
)
async def test_a_flow_that_cannot_fit_is_told(deployment, stand_in, monkeypatch, limit, value):
    monkeypatch.setattr(pacing, limit, value)
    flow = await deployment.run_flow(stand_in, Gather, Many(40, "x", 40_000, keep_errors=True))
    results = await flow.result()

    fitted = results.index("FlowTooLarge")
    assert (fitted > 5, results) == (True, numbers(fitted) + ["FlowTooLarge"] * (40 - fitted))
    history = await flow.fetch_history()
    assert (history_bytes(history) if "BYTES" in limit else len(history.events)) <= value
    await replay(history)


async def test_invalid_requests_are_not_all_built_in_one_workflow_task(deployment, stand_in):
    many = Many(2 * pacing.MAX_STARTING + 1, deadline=-1, keep_errors=True)
    flow = await deployment.run_flow(stand_in, Gather, many)
    assert set(await flow.result()) == {"InvalidInput"}
    assert len(events(await flow.fetch_history(), "timer_started")) == 2


@pytest.mark.usefixtures("two_at_once")
async def test_a_cancelled_flow_starts_no_more(deployment, simulator, held):
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, Gather, Many(6))
    await eventually(lambda: len(deployment.rows()) == 2)
    await flow.cancel()
    with pytest.raises(WorkflowFailureError) as ended:
        await flow.result()
    assert isinstance(ended.value.cause, CancelledError)
    assert started(await flow.fetch_history()) == numbers(2)


@pytest.mark.usefixtures("two_at_once")
async def test_a_cancelled_flow_may_still_clean_up(deployment, held):
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, CleanUp, Many(6))
    await eventually(lambda: len(deployment.rows()) == 2)
    await flow.cancel()
    held.set()
    assert await flow.result() == "ok"
    assert started(await flow.fetch_history()) == ["0", "1", "-1"]


@pytest.mark.parametrize("agents", [False, True])
async def test_a_failed_child_frees_its_slot(deployment, simulator, monkeypatch, agents):
    monkeypatch.setattr(pacing, "MAX_RUNNING", 1)
    simulator.script(failure("moderation"), Reply("a"), Reply("b"))
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, Gather, Many(3, agents=agents, keep_errors=True))
    assert await flow.result() == ["ContentRefused", "a", "b"]


async def test_a_flow_that_fails_buys_no_more(deployment, simulator, monkeypatch):
    monkeypatch.setattr(pacing, "MAX_RUNNING", 1)
    simulator.script(failure("moderation"))
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, Gather, Many(3))
    with pytest.raises(WorkflowFailureError):
        await flow.result()
    # The failing task may ask for the next child, but Temporal starts none for a closed parent.
    await scenes.call("ask", {"text": "afterwards"})
    assert [r.body["messages"][-1]["content"] for r in simulator.requests] == ["0 x", "afterwards"]


@pytest.mark.usefixtures("two_at_once")
async def test_a_deadline_counts_from_the_calls_turn(deployment, stand_in):
    flow = await deployment.run_flow(stand_in, Gather, Many(4, "slow", deadline=0.4))
    assert await flow.result() == numbers(4)
    initiated = events(await flow.fetch_history(), "start_child_workflow_execution_initiated")
    assert {json.loads(e.input.payloads[0].data)["deadline_seconds"] for e in initiated} == {0.4}


@pytest.mark.usefixtures("two_at_once")
async def test_erasing_a_user_ends_their_waiting_calls(deployment, simulator, held):
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, Gather, Many(4, keep_errors=True))
    await eventually(lambda: len(deployment.rows()) == 2)
    assert (await deployment.cli("erase", "--user", "u")).returncode == 0
    held.set()
    assert (await flow.result())[2:] == ["CallCancelled"] * 2


@pytest.mark.usefixtures("two_at_once")
async def test_a_batch_that_is_stopped_starts_no_waiting_line(deployment, simulator, held):
    scenes = await deployment.start()
    lines = {number: wire.CallRequest("ask", {"text": "x"}) for number in range(6)}
    await deployment.database.write(batches.store, "b", lines)
    batch = await scenes.client.start_workflow(
        wire.SCENE_BATCH,
        wire.BatchRequest("b", 6),
        id=deployment.queue,
        task_queue=deployment.queue,
    )
    await eventually(lambda: len(deployment.rows()) == 2)
    await batch.signal(wire.STOP)
    held.set()
    await batch.result()
    assert len(simulator.requests) == await deployment.database.read(batches.count_done, "b") == 2
