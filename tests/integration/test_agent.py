import asyncio
import json
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest
from pydantic import BaseModel
from temporalio import activity
from temporalio.api.enums.v1 import EventType
from temporalio.exceptions import ApplicationError

import scenecall
from scenecall import Tool
from scenecall.testing import Reply
from scenecall.wire import Decision
from tests.agents import sent
from tests.deployment import eventually, histories, history_bytes

ran = []
meeting = {}


@activity.defn
async def add(a: int, b: int = 10) -> int:
    """Add two numbers."""
    ran.append((a, b))
    return a + b


@activity.defn
async def meet() -> str:
    await asyncio.wait_for(meeting["point"].wait(), 20)
    return "met"


@activity.defn
async def explode() -> None:
    raise ApplicationError("no such order", non_retryable=True)


@activity.defn
async def flood() -> str:
    return "水" * 200_000


TOOLS = [add, meet, explode, flood]


class Total(BaseModel):
    total: int


@pytest.fixture
async def scenes(deployment):
    ran.clear()
    deployment.scene(max_input_tokens=1_000_000)
    return await deployment.start(activities=TOOLS)


def tool_results(simulator):
    return [m["content"] for m in simulator.requests[-1].body["messages"] if m["role"] == "tool"]


async def awaited_approval(agent):
    while not (approvals := (await agent.progress()).approvals):
        await asyncio.sleep(0.05)
    return approvals[0]


async def test_tools_run_in_parallel_and_the_answer_is_typed(scenes, deployment, simulator):
    meeting["point"] = asyncio.Barrier(2)
    calls = [("meet", {}), ("add", {"a": 1}), ("meet", "")]
    simulator.script(Reply(tool_calls=calls), Reply("eleven"), Reply('{"total": 11}'))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=TOOLS, output_type=Total)
    result = await agent.result()

    assert (result.output, result.steps, result.cost) == (Total(total=11), 2, simulator.bill)
    assert tool_results(simulator) == ["met", "11", "met"]
    offered = simulator.requests[0].body["tools"][0]["function"]
    assert (offered["description"], offered["parameters"]["required"]) == (
        "Add two numbers.",
        ["a"],
    )
    assert {row.root_flow for row in deployment.rows()} == {agent.id}


async def test_what_goes_wrong_with_a_tool_goes_back_to_the_model(scenes, simulator):
    calls = [
        ("add", {"a": "one"}),
        ("add", '{"a": '),
        ("absent", {}),
        ("explode", {}),
        ("flood", {}),
    ]
    simulator.script(Reply(tool_calls=calls), Reply("sorry"))
    await (await scenes.start_agent("ask", {"text": "x"}, tools=TOOLS)).result()

    expected = [
        "not of type 'integer'",
        "not valid JSON",
        "no tool 'absent'",
        "no such order",
        "cut from",
    ]
    assert all(part in told for part, told in zip(expected, tool_results(simulator), strict=True))
    assert ran == []


async def test_the_step_limit_ends_an_agent_that_never_answers(scenes, simulator):
    simulator.always(Reply(tool_calls=[("add", {"a": 1})]))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=TOOLS, max_steps=3)
    with pytest.raises(scenecall.StepLimitReached) as stopped:
        await agent.result()
    assert (len(simulator.requests), len(ran), stopped.value.cost) == (3, 2, simulator.bill)


async def test_approval_by_update_by_signal_and_by_command(scenes, deployment, simulator):
    simulator.script(*(Reply(tool_calls=[("add", {"a": a})]) for a in (1, 2, 3)), Reply("done"))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[Tool(add, approval=True)])
    workflow = scenes.client.get_workflow_handle(agent.id)

    first = await awaited_approval(agent)
    assert (first.tool, first.arguments, ran) == ("add", {"a": 1, "b": 10}, [])
    await workflow.signal("decide", Decision("2.1", True))  # Too early, so it counts for nothing.
    with pytest.raises(scenecall.InvalidInput, match="not waiting"):
        await agent.approve("2.1")
    await agent.approve(first.id)

    second = await awaited_approval(agent)
    shown = await deployment.cli("agent", agent.id, "--json")
    assert json.loads(shown.stdout)["approvals"][0]["id"] == second.id
    await deployment.cli("agent", agent.id, "--reject", second.id, "--reason", "too much")

    await workflow.signal("decide", {"id": (await awaited_approval(agent)).id, "approved": True})
    await agent.result()
    assert tool_results(simulator) == ["11", "Not run: a person refused. too much", "13"]


async def test_an_approval_that_no_one_gives_times_out(scenes, simulator):
    simulator.script(Reply(tool_calls=[("add", {"a": 1})]), Reply("done"))
    tools = [Tool(add, approval=True)]
    await (
        await scenes.start_agent("ask", {"text": "x"}, tools=tools, approval_timeout=0.2)
    ).result()
    assert (tool_results(simulator), ran) == (["Not run: no one approved this in time."], [])


async def test_an_agent_can_be_cancelled(scenes, deployment, simulator):
    simulator.script(Reply(delay=60))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=TOOLS)
    await eventually(lambda: simulator.requests)
    await agent.cancel()
    with pytest.raises(scenecall.CallCancelled):
        await agent.result()
    assert deployment.outcomes() == ["cancelled"]


COUNTING_WORKER = """\
import asyncio, logging
from temporalio import activity
import scenecall

@activity.defn
async def count(n: int) -> str:
    with open("tool.log", "a") as log:
        print(n, activity.info().attempt, file=log)
    return "r" * 1000

logging.basicConfig(level=logging.INFO)
asyncio.run(scenecall.run_worker(activities=[count]))
"""


@activity.defn
async def count(n: int) -> str:
    raise NotImplementedError("the worker process has the real one")


async def collect(events):
    return [event async for event in events]


@pytest.mark.timeout(600)
@pytest.mark.slow
async def test_a_session_of_120_steps_through_3_kills(deployment, simulator, monkeypatch):
    def model(body):
        step = sum(message["role"] == "assistant" for message in body["messages"]) + 1
        return (
            Reply(f"done {step}") if step % 30 == 0 else Reply(tool_calls=[("count", {"n": step})])
        )

    simulator.always(model)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    deployment.scene(max_input_tokens=1_000_000)
    deployment.write("counting.py", COUNTING_WORKER)
    worker, scenes = await deployment.spawn("counting.py"), await deployment.connect()
    tools = [Tool(count, timeout=timedelta(seconds=5))]
    agent = await scenes.start_agent("ask", tools=tools, max_steps=30, keep_open=True)
    reading = asyncio.create_task(collect(agent.events()))
    said = []
    for turn in range(4):
        said.append(f"question {turn}")
        asking = asyncio.create_task(agent.ask(said[-1]))
        if turn < 3:
            await eventually(lambda turn=turn: len(simulator.requests) >= 30 * turn + 10, 300)
            worker.kill()
            said.append(f"sent while no worker ran {turn}")
            await agent.send(said[-1])
            worker = await deployment.spawn("counting.py")
        await asking
    await agent.close()
    result, events = await agent.result(), await reading

    assert (result.text, result.steps, sent(simulator, "user")) == ("done 120", 120, said)
    assert [event.text for event in events if event.kind == "message"] == said
    kinds = Counter(event.kind for event in events)
    assert (kinds["step"], kinds["tool_start"], kinds["tool_result"]) == (120, 116, 116)
    outcomes = Counter(deployment.outcomes())
    assert outcomes["ok"] == 120 and outcomes.total() - 120 == outcomes["lost"] <= 3
    assert len(simulator.requests) <= outcomes.total()

    runs = await histories(scenes.client, f"WorkflowId = '{agent.id}'")
    completed = EventType.EVENT_TYPE_ACTIVITY_TASK_COMPLETED
    assert sum(event.event_type == completed for run in runs for event in run.events) == 116
    # A tool runs again only as a further attempt, which Temporal starts only if none completed.
    executions = (deployment.root / "tool.log").read_text().splitlines()
    assert len(set(executions)) == len(executions) <= 116 + 3
    largest = max(map(history_bytes, runs))
    print(f"{outcomes}, {len(executions)} tool runs, {len(runs)} runs, largest {largest} bytes")
    assert len(runs) > 1 and largest < 5_000_000


@activity.defn
async def refund(on: date, amount: Decimal, padding: int) -> dict:
    ran.append((on, amount))
    return {"on": on, "amount": amount, "padding": "x" * padding}


@pytest.mark.parametrize("padding", [0, 3_000_000])
async def test_a_tool_runs_once_whatever_it_takes_and_returns(scene_env, padding):
    ran.clear()
    arguments = {"on": "2026-01-02", "amount": "1.10", "padding": padding}
    scene_env.provider.script(Reply(tool_calls=[("refund", arguments)]), Reply("done"))
    async with scene_env.worker(activities=[refund]) as scenes:
        await (await scenes.start_agent("assistant", {"question": "x"}, tools=[refund])).result()
    assert ran == [(date(2026, 1, 2), Decimal("1.10"))]
    assert tool_results(scene_env.provider)[0].startswith('{"on": "2026-01-02", "amount": "1.10"')


async def test_only_the_same_request_joins_a_running_agent(
    scenes, deployment, simulator, monkeypatch
):
    monkeypatch.setattr("scenecall.workflows.agent.workflow._history_is_long", lambda: True)
    simulator.script(Reply(tool_calls=[("explode", {})]), Reply(tool_calls=[("add", {"a": 1})]))
    same = {"id": deployment.queue, "tenant": "a", "tools": [explode, Tool(add, approval=True)]}
    approval = await awaited_approval(await scenes.start_agent("ask", {"text": "mine"}, **same))

    for text, other in [
        ("mine", {"tenant": "b"}),
        ("yours", {}),
        ("mine", {"tools": [explode, add]}),
    ]:
        with pytest.raises(scenecall.IdempotencyConflict):
            await scenes.start_agent("ask", {"text": text}, **same | other)
    joined = await scenes.start_agent("ask", {"text": "mine"}, **same)

    await joined.approve(approval.id)
    assert ((await joined.result()).steps, len(simulator.requests)) == (3, 3)
