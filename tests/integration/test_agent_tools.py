"""Approvals, a tool's context, tools that some workers lack, and children as tools."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from temporalio import activity
from temporalio.exceptions import ApplicationError

import scenecall
from scenecall import SceneTool, SubAgent, Tool
from scenecall.ledger import tables
from scenecall.testing import Reply
from tests.agents import all_events, assert_replays, next_event, sent
from tests.deployment import eventually
from tests.integration.tool_flows import Inner, Outer, Recurse

ran = []


@activity.defn
async def refund(order: str, amount: int) -> str:
    ran.append((order, amount))
    return f"refunded {amount}"


@activity.defn
async def is_large(amount: int) -> bool:
    return amount > 100


@activity.defn
def who() -> str:
    ran.append(scenecall.tool_context())
    if activity.info().attempt == 1:
        raise ApplicationError("once", next_retry_delay=timedelta(milliseconds=10))
    return "them"


@activity.defn
async def broken(kind: str) -> str:
    ran.append(kind)
    raise ApplicationError("broken", type=kind, next_retry_delay=timedelta(milliseconds=10))


def refunds(*amounts):
    return Reply(tool_calls=[("refund", {"order": "A", "amount": amount}) for amount in amounts])


@pytest.fixture(autouse=True)
def prepared(monkeypatch, database_url):
    ran.clear()
    monkeypatch.setenv("SCENECALL_DATABASE_URL", database_url)


@pytest.fixture
async def scenes(deployment):
    return await deployment.start(
        activities=[refund, is_large, who],
        workflows=[Outer, Inner, Recurse],
        activity_executor=deployment.stack.enter_context(ThreadPoolExecutor(1000)),
    )


@pytest.mark.parametrize("rule", [{"amount": {"exclusiveMinimum": 100}}, is_large])
async def test_only_a_large_refund_waits_and_a_person_may_edit_it(
    scenes, deployment, simulator, rule
):
    simulator.script(refunds(100, 500), Reply("done"))
    tools = [Tool(refund, approval=rule)]
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools, tenant="t", user="u")
    asked = await next_event(agent, "approval")
    (waiting,) = await scenes.approvals()
    assert (waiting.agent_id, waiting.id, waiting.tenant) == (agent.id, asked.id, "t")
    assert waiting.arguments == asked.arguments == {"order": "A", "amount": 500}
    assert await scenes.approvals(tenant="other") == []
    for wrong, why in [({"amount": "much"}, "integer"), ({"amuont": 5}, "amuont")]:
        with pytest.raises(scenecall.InvalidInput, match=why):
            await agent.approve(asked.id, arguments=wrong)
    await agent.approve(asked.id, arguments={"amount": 50}, by="finance")
    await agent.result()

    assert sorted(ran) == [("A", 50), ("A", 100)]
    small, edited = sent(simulator, "tool")
    assert small == "refunded 100" and '"amount": 50}' in edited and edited.endswith("refunded 50")
    (decided,) = await scenes.approvals(decided=True)
    assert (decided.approved, decided.decided_by) == (True, "finance")
    assert (decided.edited_arguments["amount"], await scenes.approvals()) == (50, [])
    (alert,) = deployment.select(tables.alerts)
    assert alert.body["event"] == "approval_waiting" and "arguments" not in alert.body
    await assert_replays(scenes.client, agent.id)


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        (lambda amount: amount > 100, "activity.defn"),
        ({"amuont": {"minimum": 1}}, "amuont"),
        ({"amount": 100}, "JSON Schemas"),
        (broken, "kind"),
    ],
)
def test_an_approval_rule_that_cannot_work_is_refused(rule, why):
    from scenecall.contract.agent_tools import agent_tool

    with pytest.raises(scenecall.InvalidInput, match=why):
        agent_tool(Tool(refund, approval=rule))


async def test_a_tool_knows_whose_work_it_does_and_the_model_does_not(scenes, simulator):
    simulator.script(Reply(tool_calls=[("who", {}), ("who", {"tenant": "x"}), ("who", {})]))
    owner = {"tenant": "tenant-7", "user": "user-7", "flow": "flow-7"}
    await (await scenes.start_agent("ask", {"text": "x"}, tools=[who], **owner)).result()

    assert {(each.tenant, each.user, each.flow) for each in ran} == {tuple(owner.values())}
    assert (len(ran), len({each.id for each in ran})) == (4, 2)
    assert not any(value in str(simulator.requests[-1].body) for value in owner.values())
    with pytest.raises(scenecall.ConfigError):
        scenecall.tool_context()
    with scenecall.testing.as_tool(user="tester"):
        assert scenecall.tool_context().user == "tester"


async def test_a_worker_that_lacks_a_tool_uses_none_of_its_attempts(
    deployment, simulator, monkeypatch
):
    monkeypatch.setattr("scenecall.workflows.agent.tool_activity.TELL_AFTER", timedelta(0))
    scenes = await deployment.start()  # It runs the agent, and has no tool.
    calls = [("refund", {"order": "A", "amount": n}) for n in range(4)]
    calls += [("broken", {"kind": kind}) for kind in ("ValueError", "NotFoundError")]
    simulator.script(Reply(tool_calls=calls), Reply("done"))
    tools = [Tool(refund, attempts=1), Tool(broken, attempts=4)]
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools)
    assert "No worker" in (await next_event(agent, "tool_missing")).text

    await deployment.start(activities=[refund, broken])
    await agent.result()
    assert sorted(each for each in ran if isinstance(each, tuple)) == [("A", n) for n in range(4)]
    assert (ran.count("ValueError"), ran.count("NotFoundError")) == (4, 4)
    assert sent(simulator, "tool")[:4] == [f"refunded {n}" for n in range(4)]
    await assert_replays(scenes.client, agent.id)


async def test_an_agent_whose_tool_no_worker_has_fails_and_can_go_on(
    deployment, simulator, monkeypatch
):
    monkeypatch.setattr("scenecall.workflows.agent.tool_activity.WAIT_FOR_WORKER", timedelta(0))
    scenes = await deployment.start()
    simulator.script(refunds(1), Reply("done"))
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=[refund])
    with pytest.raises(scenecall.Unavailable, match="'refund'") as stopped:
        await agent.result()
    monkeypatch.setattr("scenecall.workflows.agent.tool_activity.WAIT_FOR_WORKER", timedelta(1))
    await deployment.start(activities=[refund])
    agent = await scenes.start_agent("ask", tools=[refund], conversation=stopped.value.conversation)
    assert ((await agent.result()).text, ran) == ("done", [("A", 1)])


async def test_a_model_that_repeats_itself_is_told_so(scenes, simulator):
    reordered = Reply(tool_calls=[("refund", '{"amount": 1,  "order": "A"}')])
    simulator.script(refunds(1), refunds(2), refunds(1), reordered, Reply("done"))
    await (await scenes.start_agent("ask", {"text": "x"}, tools=[refund])).result()
    assert ["repeated this call 3" in told for told in sent(simulator, "tool")] == [0, 0, 0, 1]


def by_question(**replies):
    """Reply to the first user's message as given, and then with its tools' results."""

    def model(body):
        question = next(m["content"] for m in body["messages"] if m["role"] == "user")
        results = [m["content"] for m in body["messages"] if m["role"] == "tool"]
        return Reply(" + ".join(results)) if results else replies[question]

    return model


async def test_a_scene_an_agent_and_a_workflow_are_tools_of_one_flow(scenes, deployment, simulator):
    calls = [("once", {"request": "a"}), ("helper", {"request": "b"}), ("Outer", {"text": "c"})]
    simulator.always(
        by_question(x=Reply(tool_calls=calls), a=Reply("A"), b=refunds(5), c=Reply("C"))
    )
    tools = [
        SceneTool("ask", "Ask once.", name="once"),
        SubAgent("ask", "Delegate.", name="helper", tools=[Tool(refund, approval=True)]),
        Outer,
    ]
    owner = {"tenant": "t", "user": "u", "flow": deployment.queue}
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools, **owner)
    assert (await next_event(agent, "approval")).id == "1.2/1.1"
    await agent.approve("1.2/1.1")
    result = await agent.result()

    assert result.text == "A + refunded 5 + C for u"
    rows = deployment.rows()
    assert {(row.tenant, row.user_id, row.root_flow) for row in rows} == {tuple(owner.values())}
    assert len(rows) == 6 and result.cost == deployment.total
    offered = simulator.requests[0].body["tools"][0]["function"]
    assert (offered["name"], offered["description"]) == ("Outer", "Ask through another workflow.")
    await assert_replays(scenes.client, agent.id)


async def test_cancelling_an_agent_cancels_all_below_it(scenes, deployment, simulator):
    calls = [("helper", {"request": "a"}), ("Outer", {"text": "a"})]
    simulator.always(by_question(x=Reply(tool_calls=calls), a=Reply(delay=60)))
    tools = [SubAgent("ask", "Delegate.", name="helper"), Outer]
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools, keep_open=True)
    await eventually(lambda: len(simulator.requests) == 3)
    await agent.cancel()
    with pytest.raises(scenecall.CallCancelled):
        await asyncio.wait_for(agent.result(), 30)

    await eventually(lambda: deployment.outcomes() == ["ok", "cancelled", "cancelled"])
    assert (await all_events(agent))[-1].error == "CallCancelled"
    await assert_replays(scenes.client, agent.id)


async def test_agents_are_nested_only_so_deep(scenes, simulator):
    simulator.always(by_question(x=Reply(tool_calls=[("Recurse", {})])))
    result = await (await scenes.start_agent("ask", {"text": "x"}, tools=[Recurse])).result()
    assert "nested only 5 deep" in result.text and len(simulator.requests) == 12

    tools = []
    for _ in range(6):
        tools = [SubAgent("ask", "Delegate.", tools=tools)]
    with pytest.raises(scenecall.InvalidInput, match="nested 6 deep"):
        await scenes.start_agent("ask", {"text": "x"}, tools=tools)
