"""Agents that stay open, their events, and agents that go on from where another stopped."""

import asyncio
from datetime import timedelta

import pytest
from temporalio import activity

import scenecall
from scenecall import Tool
from scenecall.ledger import erasure, tables
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Database
from scenecall.project.budget_config import BudgetConfig
from scenecall.testing import Reply, failure
from tests.agents import all_events, assert_replays, next_event, sent
from tests.deployment import eventually

ran = []


@activity.defn
async def look(n: int) -> str:
    ran.append(n)
    return f"found {n}"


def looks(n, **more):
    return Reply(tool_calls=[("look", {"n": n})], **more)


@pytest.fixture
async def scenes(deployment):
    ran.clear()
    deployment.scene(attempts_per_route=1)
    return await deployment.start(activities=[look])


def set_cap(deployment, nanos):
    with deployment.database.transaction() as tx:
        day = BudgetConfig(daily=1).day(tx.now)
        Operator(tx, "test", "").set_cap(day, nanos)


@pytest.fixture(autouse=True)
def client_has_the_ledger(monkeypatch, database_url):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", database_url)


async def test_a_session_answers_turn_after_turn_and_can_be_read_later(
    scenes, deployment, simulator
):
    long = "第一个回答。" * 20
    simulator.script(looks(1, text="I will look."), Reply(long, chunk_delay=0.02), Reply("two"))
    agent = await scenes.start_agent("ask", {"text": "one?"}, tools=[look], keep_open=True)
    first = await next_event(agent, "turn_end")
    assert (await agent.progress()).idle
    second = await agent.ask("two?")
    await agent.close()
    with pytest.raises(scenecall.AgentEnded):
        await agent.send("too late")
    for approval_id in ("1.1", "1.1/1.1"):
        with pytest.raises(scenecall.AgentEnded, match="the decision was not taken"):
            await agent.approve(approval_id)
    result = await agent.result()

    assert (first.text, first.steps, second.text, second.steps) == (long, 2, "two", 1)
    assert (result.text, result.steps) == ("two", 3)
    assert first.cost + second.cost == result.cost == simulator.bill
    earlier, later = (request.body for request in simulator.requests[1:])
    assert later["messages"][:-2] == earlier["messages"] and later["tools"] == earlier["tools"]

    elsewhere = (await deployment.connect()).agent(agent.id)
    events = await all_events(elsewhere)
    assert [event.offset for event in events] == list(range(1, len(events) + 1))
    assert [event.kind for event in events if event.kind != "text"] == [
        *("step", "tool_start", "tool_result", "step", "turn_end"),
        *("message", "step", "turn_end", "end"),
    ]
    texts = [event.text for event in events if event.kind == "text"]
    assert "".join(texts) == f"I will look.{long}two" and len(texts) > 3
    assert events[-1].cost == result.cost
    assert await all_events(elsewhere, first.offset) == events[first.offset :]
    assert await all_events(elsewhere, events[-1].offset) == []
    assert [(m["role"], m["content"]) for m in await elsewhere.transcript()] == [
        *(("user", "one?"), ("assistant", "I will look."), ("tool", "found 1")),
        *(("assistant", long), ("user", "two?"), ("assistant", "two")),
    ]
    await assert_replays(scenes.client, agent.id)
    deployment.assert_ledger_balances()


async def test_a_reset_voids_the_text_of_an_attempt_that_broke(deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply("wrong " * 60, chunk_delay=0.01, hang_up=True), Reply("right"))
    events = await all_events(await scenes.start_agent("ask", {"text": "x"}))
    kinds = [event.kind for event in events]
    after_reset = events[kinds.index("reset") :]
    assert (kinds[0], "".join(e.text for e in after_reset if e.kind == "text")) == ("text", "right")


async def test_each_message_is_used_once_across_runs(scenes, simulator, monkeypatch):
    monkeypatch.setattr("scenecall.workflows.agent.workflow.MAX_HISTORY_EVENTS", 8)
    simulator.always(lambda body: Reply("ok") if len(ran) > 3 else looks(len(ran)))
    same = {"id": scenes.task_queue, "tools": [look], "keep_open": True}
    agent = await scenes.start_agent("ask", **same)
    texts = [f"message {n}" for n in range(20)]
    for text in texts:
        for _ in range(2):
            await agent.send(text, key=text)
    await agent.send(texts[0], key=texts[0])
    assert (await agent.ask(texts[-1], key=texts[-1])).text == "ok"
    await (await scenes.start_agent("ask", **same)).close()

    assert (await agent.result()).text == "ok"
    assert sent(simulator, "user") == texts and ran == [0, 1, 2, 3]
    events = await all_events(agent)
    assert [event.text for event in events if event.kind == "message"] == texts
    assert [key for event in events for key in event.message_ids] == texts
    assert await assert_replays(scenes.client, agent.id) > 3


async def test_a_message_joins_the_next_step_of_an_agent_that_is_not_kept_open(scenes, simulator):
    simulator.script(looks(1), Reply("first", delay=1), Reply("second"))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[Tool(look, approval=True)])
    await next_event(agent, "approval")
    await agent.send("also this")
    await agent.approve("1.1")
    await eventually(lambda: len(simulator.requests) == 2)
    await agent.send("and this")

    assert (await agent.result()).text == "second"
    roles = [message["role"] for message in simulator.requests[1].body["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "user"]
    assert sent(simulator, "user") == ["x", "also this", "and this"]


async def test_a_failed_turn_leaves_the_session_open(scenes, deployment, simulator):
    agent = await scenes.start_agent("ask", tools=[look], keep_open=True, max_steps=2)
    set_cap(deployment, 0)
    with pytest.raises(scenecall.BudgetExceeded):
        await agent.ask("no money", key="a")
    assert await agent.transcript() == [{"role": "user", "content": "no money"}]
    set_cap(deployment, None)

    simulator.script(looks(1), failure("bad_request"))
    with pytest.raises(scenecall.RoutesExhausted):
        await agent.ask("outage", key="b")
    simulator.script(Reply("mended"))
    for _ in range(2):
        assert (await agent.ask("outage", key="b")).text == "mended"

    simulator.script(failure("moderation"))
    with pytest.raises(scenecall.ContentRefused):
        await agent.ask("forbidden")
    with pytest.raises(scenecall.InvalidInput, match="max_input_tokens"):
        await agent.ask("long " * 10_000)
    simulator.script(looks(2), looks(3), Reply("fine"))
    with pytest.raises(scenecall.StepLimitReached):
        await agent.ask("loop")
    await agent.ask("stop")
    await agent.close()

    assert sent(simulator, "user") == ["no money", "outage", "loop", "stop"]
    assert ran == [1, 2] and sent(simulator, "tool")[-1].startswith("Not run")
    assert (await agent.result()).cost == deployment.total
    await assert_replays(scenes.client, agent.id)


async def test_a_session_ends_when_it_is_idle_or_can_never_begin(scenes):
    idle = await scenes.start_agent("ask", {"text": "x"}, keep_open=True, idle_timeout=0.2)
    unasked = await scenes.start_agent("ask", keep_open=True, idle_timeout=0.2)
    wrong = await scenes.start_agent("ask", {"txet": "x"}, keep_open=True)
    assert (await idle.result()).steps == 1
    with pytest.raises(scenecall.CallCancelled, match="before any answer"):
        await unasked.result()
    with pytest.raises(scenecall.InvalidInput):
        await wrong.result()
    assert (await all_events(wrong))[-1].error == "InvalidInput"


async def test_a_handle_never_reaches_the_next_agent_of_its_id(scenes, simulator):
    simulator.script(Reply("for a"), Reply("for b"))
    options = {"id": scenes.task_queue, "keep_open": True}
    first = await scenes.start_agent("ask", {"text": "a"}, tenant="a", **options)
    await first.close()
    await first.result()
    second = await scenes.start_agent("ask", {"text": "b"}, tenant="b", **options)
    await next_event(second, "turn_end")

    with pytest.raises(scenecall.AgentEnded):
        await first.send("x")
    await first.cancel()
    await first.close()
    assert (await first.result()).text == (await first.transcript())[-1]["content"] == "for a"
    assert (await second.progress()).idle


@pytest.mark.parametrize("question", [None, {"text": "go on"}])
async def test_an_agent_goes_on_from_its_step_limit_and_its_budget(
    scenes, deployment, simulator, question
):
    def spend_the_budget(body):
        set_cap(deployment, 0)
        return looks(3)

    simulator.script(looks(1), looks(2), spend_the_budget, Reply("done"))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[look], max_steps=2)
    with pytest.raises(scenecall.StepLimitReached) as stopped:
        await agent.result()
    agent = await scenes.start_agent("ask", tools=[look], conversation=stopped.value.conversation)
    with pytest.raises(scenecall.BudgetExceeded) as spent:
        await agent.result()
    assert ran == [1, 2, 3]
    set_cap(deployment, None)
    from_where = {"conversation": spent.value.conversation if question else spent.value.call_id}
    agent = await scenes.start_agent("ask", question, tools=[look], **from_where)

    assert ((await agent.result()).text, ran) == ("done", [1, 2, 3])
    assert sent(simulator, "tool") == ["found 1", "found 2", "found 3"]
    assert simulator.requests[-1].body["messages"][-1]["role"] == ("user" if question else "tool")


async def test_a_left_over_call_is_checked_against_the_new_agents_tools(scenes, simulator):
    simulator.script(Reply(tool_calls=[("look", {"m": 1})]), Reply("done"))
    loose = {"name": "look", "parameters": {"type": "object"}}
    asked = await scenes.call("ask", {"text": "x"}, tools=[loose])
    await (await scenes.start_agent("ask", tools=[look], conversation=asked.conversation)).result()
    assert ran == [] and "arguments are wrong" in sent(simulator, "tool")[0]


async def test_erasure_and_retention_reach_an_agent(scenes, deployment, simulator):
    simulator.always(looks(7, text="SECRET"))
    agents = {}
    for user in ("erased", "old"):
        tools = [Tool(look, approval=True)]
        agent = await scenes.start_agent("ask", tools=tools, user=user, keep_open=True)
        await agent.send("SECRET")
        await next_event(agent, "approval")
        agents[user] = agent
    await agents["old"].send("SECRET, waiting")
    await next_event(agents["old"], "message", after=1)

    assert (await deployment.cli("erase", "--user", "erased")).returncode == 0
    assert [event.kind for event in await all_events(agents["erased"])] == ["end"]
    assert await agents["erased"].transcript() == []
    assert [approval.user for approval in await scenes.approvals()] == ["old"]
    await agents["erased"].approve("1.1")
    with pytest.raises(scenecall.CallCancelled, match="erased"):
        await agents["erased"].result()
    assert ran == []

    later = deployment.rows()[-1].started_at + timedelta(days=31)
    database = Database(deployment.database_url, clock=lambda: later)
    deployment.stack.callback(database.close)
    await database.write(erasure.erase_expired, timedelta(days=30))
    stored = [deployment.select(table) for table in tables.metadata.tables.values()]
    assert "SECRET" not in str(stored)
    assert [row.arguments for row in deployment.select(tables.approvals)] == [None, None]


async def test_readers_learn_of_an_agent_that_was_terminated(scenes, simulator):
    simulator.script(looks(1))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[Tool(look, approval=True)])
    await next_event(agent, "approval")
    reading = asyncio.create_task(all_events(agent))
    await scenes.client.get_workflow_handle(agent.id).terminate()

    last = (await reading)[-1]
    assert (last.kind, last.error, await scenes.approvals()) == ("end", "CallCancelled", [])


async def test_a_long_run_is_compacted_and_its_transcript_is_whole(deployment, simulator):
    def model(body):
        if "tools" not in body:
            return Reply("what has happened")
        return Reply("done") if len(ran) == 12 else looks(len(ran), text="thought " * 60)

    ran.clear()
    simulator.always(model)
    deployment.scene(max_input_tokens=1000)
    scenes = await deployment.start(activities=[look])
    agent = await scenes.start_agent("ask", {"text": "the task"}, tools=[look])
    result = await agent.result()

    summaries = [row for row in deployment.rows() if row.prompt_id == "scenecall.summary"]
    assert summaries and len(deployment.rows()) == 13 + len(summaries)
    assert (result.text, result.steps, result.cost) == ("done", 13, simulator.bill)
    assert ran == list(range(12)) and sent(simulator, "user")[0] == "the task"
    assert "what has happened" in sent(simulator, "assistant")[0]
    assert len(await agent.transcript()) == 26
    events = await all_events(agent)
    assert sum(event.kind == "compaction" for event in events) == len(summaries)
    assert not any("what has happened" in event.text for event in events)
