"""Declared agents from Python and from the commands."""

import asyncio
import getpass
import json
import subprocess
import sys

import pytest

import scenecall
from scenecall.testing import Reply, failure
from tests.agents import next_event, sent
from tests.integration import declared_tools

TOOLS = declared_tools.__name__
REFUND = {"run": f"{TOOLS}:refund", "approval": f"{TOOLS}:is_large"}


def refunding(amount):
    return Reply(tool_calls=[("refund", {"amount": amount})])


@pytest.fixture
def support(deployment, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    deployment.config["agents"] = {
        "support": {"scene": "ask", "keep_open": True, "tools": [REFUND]}
    }


async def test_a_worker_serves_every_kind_of_tool(deployment, simulator):
    tools = [
        *(REFUND, f"{TOOLS}:whose", {"agent": "helper"}),
        {"run": f"{TOOLS}:Measure", "activities": [f"{TOOLS}:count"]},
        {"scene": "ask", "name": "lookup", "description": "Look something up."},
    ]
    deployment.config["agents"] = {
        "ask": {"scene": "ask", "tools": tools},
        "helper": {"scene": "ask", "description": "It helps.", "tools": [f"{TOOLS}:whose"]},
    }
    uses = [("refund", {"amount": 1}), ("whose", {}), ("Measure", {"text": "abc"})]
    simulator.script(Reply(tool_calls=[*uses, ("lookup", {"request": "x"})]), Reply("found"))
    simulator.script(Reply(tool_calls=[("helper", {"request": "y"})]), Reply("helped"))
    scenes = await deployment.start(activities=[declared_tools.other_refund])

    await (await scenes.start_declared_agent("ask", {"text": "x"}, user="u")).result()
    assert sent(simulator, "tool") == ["by hand", "u", "3", "found", "helped"]

    await (await scenes.start_agent("ask", {"text": "x"})).result()  # The scene of that name.
    assert "tools" not in simulator.requests[-1].body
    with pytest.raises(scenecall.UnknownScene, match="Its agents are: ask, helper"):
        await scenes.start_declared_agent("nope")


async def test_a_blocking_client(support, deployment, simulator, monkeypatch):
    simulator.script(refunding(300), Reply("done"), Reply("again"))
    await deployment.start()
    monkeypatch.setenv("TEMPORAL_ADDRESS", deployment.address)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)

    def use():
        with scenecall.connect_blocking(deployment.save()) as scenes:
            agent = scenes.start_declared_agent("support", {"text": "x"})
            for event in agent.events():
                if event.kind == "approval":
                    assert [each.agent_id for each in scenes.approvals()] == [agent.id]
                    scenes.agent(agent.id).approve(event.id, arguments={"amount": 5})
                elif event.kind == "turn_end":
                    break
            assert agent.ask("more").text == "again" and agent.progress().idle
            agent.close()
            assert "refunded 5" in str(agent.transcript()) and agent.result().text == "again"
            return scenes.start_agent("ask", {"text": "x"}).result().steps

    assert await asyncio.to_thread(use) == 1


@pytest.mark.long
async def test_the_agent_and_approvals_commands(support, deployment, simulator, monkeypatch):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    simulator.script(refunding(300), Reply("done \x1b[2J"), Reply("bye"))
    scenes = await deployment.start()
    agent = await scenes.start_declared_agent("support", {"text": "x"}, user="u")
    await next_event(agent, "approval")

    async def run(*arguments):
        done = await deployment.cli(*arguments)
        assert done.returncode == 0, done.stderr
        assert "\x1b" not in done.stdout
        return done.stdout

    assert 'refund {"amount": 300}' in await run("approvals")
    wrong = await deployment.cli("agent", agent.id, "--approve", "1.1", "--arguments", '{"x": 1}')
    assert wrong.returncode == 1 and "The arguments are wrong" in wrong.stderr
    await run("agent", agent.id, "--approve", "1.1", "--arguments", '{"amount": 50}')
    end = await next_event(agent, "turn_end")
    (record,) = json.loads(await run("approvals", "--decided", "--json"))
    assert (record["decided_by"], record["edited_arguments"]) == (getpass.getuser(), {"amount": 50})

    lines = (await run("agent", agent.id, "--events", "--json")).splitlines()  # It is still open.
    assert [json.loads(line)["offset"] for line in lines] == list(range(1, end.offset + 1))
    assert "It has ended." in await run("agent", agent.id, "--send", "thanks", "--close")
    assert "[user]\n  thanks\n[assistant]\n  bye" in await run("agent", agent.id, "--transcript")
    assert " end " in await run("agent", agent.id, "--follow", "--after", str(end.offset))

    other = await scenes.start_declared_agent("support")
    await run("agent", other.id, "--cancel")
    with pytest.raises(scenecall.CallCancelled):
        await other.result()


@pytest.mark.long
async def test_chat_with_piped_input(support, deployment, simulator):
    broken = Reply("half an answer " * 20, hang_up=True, chunk_delay=0.05)
    simulator.script(broken, Reply("你好\x1b[2J"), failure("moderation"), refunding(300))
    simulator.script(refunding(400), refunding(500), Reply("done"))
    await deployment.start()

    async def chat(*lines):
        command = [sys.executable, "-m", "scenecall", "chat", "--id", deployment.queue]
        options = {"cwd": deployment.root, "env": deployment.environment(), "text": True}
        return await asyncio.to_thread(
            subprocess.run, command, input="\n".join(lines), capture_output=True, **options
        )

    first = await chat("\ufeffhi", "", "rude", "refund me", "no too much", "yes please")
    assert first.returncode == 1 and first.stdout.endswith("\n你好\\u001b[2J\n"), first.stderr
    assert sent(simulator, "user", 0) == ["hi"]
    for words in ("starts again", "failed] ContentRefused", " CNY]", "3.1 is still waiting"):
        assert words in first.stderr

    del declared_tools.refunds[:]
    second = await chat('edit {"amount": 40}', "y", "/close")
    assert (second.returncode, second.stdout) == (0, "done\n"), second.stderr
    assert [amount for amount, *_ in declared_tools.refunds] == [40, 500]
    assert "Not run: a person refused. too much" in sent(simulator, "tool")
    assert "has ended" in (await chat("hello?")).stderr


@pytest.mark.long
@pytest.mark.parametrize(
    ("reply", "last_shown"), [(Reply("hi"), b"CNY]"), (refunding(300), b"[approval")]
)
async def test_chat_with_a_session_that_ends_while_it_waits_for_a_line(
    support, deployment, simulator, reply, last_shown
):
    simulator.script(reply)
    scenes = await deployment.start()
    chat = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "scenecall", "chat", "--id", deployment.queue),
        cwd=deployment.root,
        env=deployment.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    chat.stdin.write(b"hello\n")
    await chat.stderr.readuntil(last_shown)
    agent = scenes.agent(deployment.queue)
    await agent.cancel()
    with pytest.raises(scenecall.CallCancelled):
        await agent.result()

    _, told = await chat.communicate(b"yes\n")

    assert chat.returncode == 1 and b"has ended" in told and b"stays open" not in told, told


@pytest.mark.long
async def test_a_wrong_declaration_is_reported_by_each_command(deployment):
    deployment.config["agents"] = {"support": {"scene": "ask", "tools": ["nowhere:refund"]}}
    for command in (("doctor",), ("prompts", "check"), ("worker",)):
        done = await deployment.cli(*command)
        assert done.returncode and "agents.support.tools.0.run" in done.stdout + done.stderr
