"""An agent's steps as they are planned, with no Temporal."""

import json
import random
from dataclasses import replace
from itertools import pairwise

import pytest

from scenecall import wire
from scenecall.content import compaction
from scenecall.content.messages import estimate_tokens, texts
from scenecall.contract.options import build_request
from scenecall.ledger import conversations
from scenecall.testing import Reply

LIMIT = 4000
AS_DEEPSEEK = {"kind": "deepseek"}
TOOL = {"name": "look", "parameters": {"type": "object"}}
SYSTEM = "You are terse. " * 20


class Steps:
    """Makes the requests that an agent's workflow would."""

    def __init__(self, calls, simulator):
        self.calls, self.simulator, self.summaries = calls, simulator, 0
        first = build_request("ask", {"text": "the task"}, None, {"tools": [TOOL]})
        self.request = replace(first, agent_key="agent.1")

    async def take(self, reply, results=(), follow_ups=()):
        self.simulator.always(lambda b: reply if "tools" in b else Reply("the notes"), "deepseek")
        request = replace(self.request, follow_ups=list(follow_ups))
        answer = await self.calls.attempt(await self.calls.plan_request(request))
        if answer.prompt_id == wire.SUMMARY:
            self.summaries += 1
            request = replace(request, summary=answer.call_id)
            answer = await self.calls.attempt(await self.calls.plan_request(request))
        messages = [
            {"role": "tool", "tool_call_id": call.id, "content": result}
            for call, result in zip(answer.tool_calls, results, strict=True)
        ]
        self.request = replace(
            self.request, input={}, tools=None, conversation=answer.call_id, messages=messages
        )

    @property
    def sent(self):
        return [r.body["messages"] for r in self.simulator.requests if "tools" in r.body]

    @property
    def compactions(self):
        return sum(later[: len(earlier)] != earlier for earlier, later in pairwise(self.sent))


def write_prompt(root, system):
    (root / "prompts" / "ask.prompt").write_text(
        f'{{{{role "system"}}}}{system}{{{{role "user"}}}}{{{{text}}}}'
    )


@pytest.fixture
def steps(calls, simulator, tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "test")
    write_prompt(tmp_path, SYSTEM)
    calls.configure(AS_DEEPSEEK, scene={"max_total_input_tokens": LIMIT})
    return Steps(calls, simulator)


def looks(count=1, text=None):
    return Reply(text, tool_calls=[("look", {})] * count)


async def test_old_results_go_first_and_seldom(steps):
    for number in range(18):
        await steps.take(looks(), [f"result {number} " + "x" * 800])

    results = [m["content"] for m in steps.sent[-1] if m["role"] == "tool"]
    assert (steps.summaries, len(results), results[0]) == (0, 17, compaction.DROPPED)
    assert results[-2].startswith("result 15") and steps.compactions in (1, 2)


async def test_a_summary_keeps_the_task_and_the_question_in_hand(steps):
    await steps.take(Reply("an answer"))
    await steps.take(looks(), ["ok"], ["the second question"])
    for _ in range(24):
        await steps.take(looks(text="想" * 400), ["ok"])

    _, task, notes, question, *latest = steps.sent[-1]
    assert (task["content"], question["content"]) == ("the task", "the second question")
    assert notes["content"].endswith("the notes") and latest[0]["tool_calls"]
    assert steps.summaries == steps.compactions == 2
    asked = [r.body["messages"][-1] for r in steps.simulator.requests if "tools" not in r.body]
    assert "the notes" in asked[1]["content"]
    whole = await steps.calls.database.read(conversations.whole, steps.request.conversation)
    assert sum(message["role"] == "assistant" for message in whole) == 26


@pytest.mark.parametrize("seed", range(2))
async def test_any_conversation_stays_whole_and_under_the_limit(steps, seed):
    chance, due = random.Random(seed), False
    for _ in range(30):
        said = ["问" * chance.choice([3, 300])] * (due or chance.random() < 0.1)
        results = [
            chance.choice("x水") * chance.choice([1, 200, 2000, 50_000])
            for _ in range(chance.choice([0, 1, 1, 3]))
        ]
        await steps.take(looks(len(results), "a" * chance.choice([5, 1500])), results, said)
        due = not results

    assert steps.summaries
    for request in steps.simulator.requests:
        messages, tools = request.body["messages"], request.body.get("tools")
        listed = json.dumps(tools, separators=(",", ":")) if tools else ""
        assert estimate_tokens("".join([*texts(messages), listed])) <= LIMIT
        assert messages[0]["content"].strip() == SYSTEM.strip()
        assert "the task" in messages[1]["content"]
        asked = [call["id"] for message in messages for call in message.get("tool_calls", ())]
        assert asked == [m["tool_call_id"] for m in messages if m["role"] == "tool"]


@pytest.mark.parametrize("text", ["好", "请问台灯现在还有货吗？", "ok", "x" * 5000])
def test_the_request_for_a_summary_fits_however_short_the_messages(text):
    chat = [{"role": role, "content": text} for role in ("user", "assistant")] * 2000
    asked = compaction.ask_for_summary(compaction.divide(chat, LIMIT), LIMIT, 500)
    assert LIMIT / 2 < estimate_tokens(asked["content"]) <= LIMIT


async def test_a_long_question_is_not_summarised_at_every_step(steps):
    await steps.take(Reply("hello"))
    await steps.take(looks(), ["ok"], ["字" * 5500])
    for _ in range(7):
        await steps.take(looks(), ["ok"])
    assert steps.summaries <= 1 and steps.compactions <= 2


async def test_a_step_of_too_many_calls_is_dropped_with_its_results(steps):
    await steps.take(looks(130), ["ok"] * 130)
    await steps.take(Reply("an answer"))
    assert [m["role"] for m in steps.sent[-1]] == ["system", "user", "assistant", "user"]
    assert compaction.NO_SUMMARY in steps.sent[-1][2]["content"]


async def test_a_new_version_of_the_prompt_serves_from_the_next_turn(steps, calls, tmp_path):
    await steps.take(looks(), ["ok"])
    write_prompt(tmp_path, "Be kind.")
    calls.configure(AS_DEEPSEEK)
    await steps.take(Reply("an answer"))
    await steps.take(Reply("another"), follow_ups=["more"])
    assert [messages[0]["content"][:7] for messages in steps.sent] == ["You are"] * 2 + ["Be kind"]
