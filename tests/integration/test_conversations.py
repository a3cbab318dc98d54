import pytest

from scenecall import InvalidInput, RouteLeftOut, RoutesExhausted
from scenecall.ledger import tables
from scenecall.testing import Reply, failure
from tests.deployment import DEEPSEEK, FLAT, GLM, histories, history_bytes
from tests.flows import LongTalk
from tests.postgres import on_both_databases

WEATHER = {
    "name": "weather",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}
CLOCK = {"type": "function", "function": {"name": "clock"}}
ASKS = Reply(tool_calls=[("weather", {"city": "杭州"})])


def said(request):
    return [message["content"] for message in request.body["messages"][1:]]


def results_for(result, content="晴"):
    return [{"role": "tool", "tool_call_id": c.id, "content": content} for c in result.tool_calls]


@on_both_databases
async def test_a_conversation_is_continued_or_forked_by_its_own_tenant_only(deployment, simulator):
    simulator.always(lambda body: Reply(body["messages"][-1]["content"].upper()))
    scenes = await deployment.start()

    async def say(text, after=None, tenant="a"):
        reference = after and after.conversation
        return await scenes.call("ask", {"text": text}, conversation=reference, tenant=tenant)

    first = await say("one")
    await say("three", await say("two", first))
    await say("fork", first)
    assert said(simulator.requests[2]) == ["one", "ONE", "two", "TWO", "three"]
    assert said(simulator.requests[3]) == ["one", "ONE", "fork"]
    assert {len(row.messages) for row in deployment.select(tables.requests)} == {1}
    for stranger in ("b", None):
        with pytest.raises(InvalidInput, match="no conversation"):
            await say("x", first, stranger)


async def test_examples_are_sent_once_and_every_request_extends_the_last(deployment, simulator):
    shots = '{{role "user"}}Q{{role "model"}}A{{role "user"}}{{text}}'
    deployment.write("prompts/ask/v2.prompt", f"---\noutput: {{format: json}}\n---\n{shots}")
    deployment.scene(version="v2")
    scenes = await deployment.start()
    first = await scenes.call("ask", {"text": "one"})
    await scenes.call("ask", {"text": "two"}, conversation=first.conversation)

    before, after = (request.body["messages"] for request in simulator.requests)
    assert (after[:3], len(after)) == (before, 5)


@pytest.mark.slow
async def test_100_turns_on_800_kb_keep_histories_small(deployment, simulator):
    simulator.always(Reply("a" * 2500))
    deployment.scene(max_input_tokens=1_000_000)
    scenes = await deployment.start(workflows=[LongTalk])
    flow = await deployment.run_flow(scenes, LongTalk, "d" * 800_000, 100)
    await flow.result()

    found = await histories(scenes.client, f"TaskQueue = '{deployment.queue}'")
    assert len(found) == 101
    print("history bytes:", total := sum(map(history_bytes, found)))
    assert total < 5_000_000
    last = deployment.rows()[-1]
    assert sum(map(len, said(simulator.requests[-1]))) > 1_290_000
    assert last.cached_input_tokens > 0.99 * last.input_tokens


@pytest.mark.parametrize("route", [DEEPSEEK, GLM, FLAT])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_tool_call_and_its_result(deployment, simulator, glm_filed, route, stream):
    kind = {"other": "openai"}.get(name := route.partition("/")[0], name)
    simulator.script(ASKS, Reply("晴天"), kind=kind)
    deployment.scene(routes=[route])
    scenes = await deployment.start()

    asked = await scenes.call("ask", {"text": "天气"}, tools=[WEATHER, CLOCK], stream=stream)
    (call,) = asked.tool_calls
    assert (call.name, call.arguments, call.problem) == ("weather", '{"city": "杭州"}', None)
    done = await scenes.call("ask", conversation=asked.conversation, messages=results_for(asked))

    assert (done.text, done.tool_calls) == ("晴天", [])
    first, second = simulator.requests
    assert said(second) == ["天气", "", "晴"]
    assert first.body["tools"] == second.body["tools"]
    deployment.assert_ledger_balances()


async def test_reasoning_goes_back_and_a_foreign_turn_gets_filler(deployment, simulator, glm_filed):
    simulator.script(failure("bad_request"), ASKS, Reply("done"))
    simulator.script(ASKS, kind="glm")
    deployment.scene(routes=[DEEPSEEK, GLM], thinking=True)
    deployment.provider("deepseek", reasoning_filler="…")
    scenes = await deployment.start()

    result, providers = await scenes.call("ask", {"text": "x"}, tools=[WEATHER]), []
    while providers.append(result.provider) or result.tool_calls:
        result = await scenes.call(
            "ask", conversation=result.conversation, messages=results_for(result)
        )

    assert providers == ["glm", "deepseek", "deepseek"]
    turns = [m for m in simulator.requests[-1].body["messages"] if m["role"] == "assistant"]
    assert [turn["reasoning_content"] for turn in turns] == ["…", "[simulated reasoning]"]
    assert not any("provider" in turn for turn in turns)


async def test_tools_are_the_same_bytes_in_any_order(deployment, simulator):
    scenes = await deployment.start()
    for tools in ([WEATHER, CLOCK], [CLOCK, dict(reversed(WEATHER.items()))]):
        await scenes.call("ask", {"text": "x"}, tools=tools)
    assert len({str(request.body["tools"]) for request in simulator.requests}) == 1


async def test_a_tool_is_forced_only_on_a_route_that_can(deployment, glm_filed):
    deployment.scene(routes=[GLM, DEEPSEEK])
    scenes = await deployment.start()
    forced = {"tools": [WEATHER, CLOCK], "tool_choice": "weather"}
    result = await scenes.call("ask", {"text": "x"}, **forced)
    assert (result.provider, result.attempts, result.tool_calls[0].name) == (
        "deepseek",
        1,
        "weather",
    )
    with pytest.raises(InvalidInput, match="cannot force"):
        await scenes.call("ask", {"text": "x"}, model=GLM, **forced)

    deployment.simulator.always(failure("bad_request"))
    with pytest.raises(RoutesExhausted, match=f"{GLM}: RouteLeftOut: .* cannot force") as raised:
        await scenes.call("ask", {"text": "x"}, **forced)
    assert isinstance(raised.value.causes[GLM], RouteLeftOut)


async def test_results_must_match_the_calls_before_anything_is_sent(deployment, simulator):
    scenes = await deployment.start()
    asked = await scenes.call("ask", {"text": "x"}, tools=[WEATHER])
    with pytest.raises(InvalidInput, match="has no result"):
        await scenes.call("ask", {"text": "y"}, conversation=asked.conversation)
    wrong = [{"role": "tool", "tool_call_id": "other", "content": ""}]
    with pytest.raises(InvalidInput, match="follows no tool call"):
        await scenes.call("ask", conversation=asked.conversation, messages=wrong)
    assert len(simulator.requests) == 1
