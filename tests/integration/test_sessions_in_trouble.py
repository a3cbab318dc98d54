"""Sessions and agents in ordinary trouble."""

import asyncio
import contextlib
from datetime import timedelta

import pytest
from temporalio import activity

import scenecall
from scenecall import Tool
from scenecall.ledger import agents
from scenecall.ledger.database import Database
from scenecall.testing import Reply, failure
from tests.agents import all_events, assert_replays, next_event, sent
from tests.integration.test_sessions import looks, set_cap

ran = []


@activity.defn
async def look(n: int) -> str:
    ran.append(n)
    return f"found {n}"


@pytest.fixture(autouse=True)
def client_has_the_ledger(monkeypatch, database_url):
    ran.clear()
    monkeypatch.setenv("SCENECALL_DATABASE_URL", database_url)


def is_summary(body):
    return "about to be shortened" in body["messages"][-1]["content"]


async def outcome(agent, text):
    try:
        return (await asyncio.wait_for(agent.ask(text), 60)).text
    except scenecall.SceneError as error:
        return f"{type(error).__name__}: {error}"


async def test_a_session_outlives_a_summary_that_fails(deployment, simulator):
    deployment.scene(max_input_tokens=400)
    simulator.always(
        lambda body: failure("moderation") if is_summary(body) else Reply("answer " * 60)
    )
    agent = await (await deployment.start()).start_agent("ask", keep_open=True)
    said = [await outcome(agent, f"question {n}") for n in range(5)]
    assert all(each.startswith("answer") for each in said), said
    assert any(is_summary(request.body) for request in simulator.requests)


@pytest.mark.parametrize(
    ("first", "answer"), [("log " * 3050, "word " * 40), ("hi", "word " * 2600)], ids=["q", "a"]
)
async def test_a_session_outlives_one_long_message(deployment, simulator, first, answer):
    deployment.scene(max_output_tokens=8000)
    simulator.script(Reply(answer))
    simulator.always(Reply("fine"))
    agent = await (await deployment.start()).start_agent("ask", keep_open=True)
    await agent.ask(first)
    assert await outcome(agent, "thanks, and then?") == "fine"


def before_each_record(monkeypatch, trouble):
    write = Database.write

    async def troubled(self, work, *args, **options):
        if work is agents.record:
            await trouble()
        return await write(self, work, *args, **options)

    monkeypatch.setattr(Database, "write", troubled)
    monkeypatch.setattr("scenecall.workflows.agent.log.WRITE_TIMEOUT", timedelta(seconds=1))


async def test_an_agent_goes_on_while_its_events_are_refused(deployment, simulator, monkeypatch):
    async def refuse():
        if not is_back.is_set():
            raise scenecall.Unavailable("The ledger is away.")

    is_back = asyncio.Event()
    before_each_record(monkeypatch, refuse)
    simulator.always(Reply("done"))
    agent = await (await deployment.start()).start_agent("ask", {"text": "x"})
    try:
        assert (await asyncio.wait_for(agent.result(), 20)).text == "done"
    finally:
        is_back.set()  # Or the worker could not shut down.


@pytest.mark.parametrize(
    ("first", "error", "said"),
    [(Reply("one"), None, "x one late two"), (failure("moderation"), "ContentRefused", "late")],
    ids=["answered", "failed"],
)
async def test_a_message_that_comes_as_an_agent_ends_in_an_outage_is_recorded(
    deployment, simulator, monkeypatch, first, error, said
):
    async def send_at_the_end(self, work, *args, **options):
        if work is agents.record and not is_back.is_set():
            if any(event.kind == "end" for event in args[0].events):
                is_ending.set()
                await is_sent.wait()
            if is_ending.is_set():
                raise scenecall.Unavailable("The ledger is away.")
        return await write(self, work, *args, **options)

    write = Database.write
    is_ending, is_sent, is_back = asyncio.Event(), asyncio.Event(), asyncio.Event()
    monkeypatch.setattr(Database, "write", send_at_the_end)
    monkeypatch.setattr("scenecall.workflows.agent.log.WRITE_TIMEOUT", timedelta(seconds=1))
    simulator.script(first, Reply("two"))
    scenes = await deployment.start()
    agent = await scenes.start_agent("ask", {"text": "x"})
    try:
        await asyncio.wait_for(is_ending.wait(), 60)
        await agent.send("late")
        is_sent.set()
        with contextlib.suppress(scenecall.ContentRefused):
            await asyncio.wait_for(agent.result(), 60)
    finally:
        is_sent.set()
        is_back.set()
    assert (await all_events(agent))[-1].error == error
    assert [message["content"].strip() for message in await agent.transcript()] == said.split()
    await assert_replays(scenes.client, agent.id)


async def test_a_tool_that_finished_in_an_outage_is_not_repeated(
    deployment, simulator, monkeypatch
):
    async def hang_after_the_tool():
        if ran and not is_back.is_set():
            set_cap(deployment, 0)
            await asyncio.sleep(2)

    is_back = asyncio.Event()
    before_each_record(monkeypatch, hang_after_the_tool)
    simulator.script(looks(1), Reply("done"))
    scenes = await deployment.start(activities=[look])
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[look])
    asyncio.get_running_loop().call_later(8, is_back.set)
    with pytest.raises(scenecall.BudgetExceeded) as spent:
        await agent.result()
    is_back.set()
    set_cap(deployment, None)
    again = await scenes.start_agent("ask", tools=[look], conversation=spent.value.conversation)
    await again.result()
    assert (ran, (await all_events(agent))[-1].error) == ([1], "BudgetExceeded")


async def test_messages_that_each_fit_are_not_dropped_together(deployment, simulator):
    simulator.always(Reply("fine"))
    agent = await (await deployment.start()).start_agent("ask", keep_open=True)
    await agent.ask("hi")
    set_cap(deployment, 0)
    for character in "一二":
        await outcome(agent, character * 2100)
    set_cap(deployment, None)
    assert await outcome(agent, "三" * 2100) == "fine"
    said = [message["content"][0] for message in await agent.transcript()]
    assert said == list("hf一f二f三f")


async def test_a_message_that_is_too_long_costs_no_tool_its_result(deployment, simulator):
    simulator.script(looks(1))
    simulator.always(Reply("fine"))
    scenes = await deployment.start(activities=[look])
    tools = [Tool(look, approval=True)]
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools, keep_open=True)
    await next_event(agent, "approval")
    await agent.send("log " * 5000)
    await agent.approve("1.1")
    await next_event(agent, "turn_end")
    await agent.ask("did it work?")
    assert sent(simulator, "tool") == ["found 1"]


async def test_a_bad_message_does_not_cost_an_agent_its_answer(deployment, simulator):
    simulator.script(looks(1), Reply("fine"))
    scenes = await deployment.start(activities=[look])
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[Tool(look, approval=True)])
    await next_event(agent, "approval")
    message_id = await agent.send("log " * 5000)
    await agent.approve("1.1")
    assert (await agent.result()).text == "fine"
    assert (await next_event(agent, "refused")).id == message_id
