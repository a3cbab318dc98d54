"""The commands as a new user meets them, on the embedded server."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from scenecall.runtime.locks import FileLock
from tests.deployment import run_cli
from tests.processes import run_python

HELLO = ("summarize", "--input", '{"text": "你好 \\u001b[2J [bold]"}')
RUN_A_FLOW = """
import asyncio, scenecall
async def main():
    async with await scenecall.connect() as s:
        print(await s.client.execute_workflow("Report", "x", id="r", task_queue=s.task_queue))
asyncio.run(main())
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "my project 项目"
    assert run_cli("init", str(root)).returncode == 0
    monkeypatch.chdir(root)
    yield root
    assert not FileLock(root / ".scenecall/temporal/server.lock").held_by_another()


def as_json(*arguments):
    done = run_cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.long
def test_init_then_call_then_read_the_ledger(project, simulator, monkeypatch):
    config = project / "scenecall.yaml"
    pointed = f"kind: deepseek\n    base_url: {simulator.url()}"
    pointed += "\n    models: {deepseek-v4-pro: {price: {input: 9, output: 27}}}"
    config.write_text(config.read_text().replace("kind: deepseek", pointed))
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-test")

    first = as_json("call", *HELLO, "--key", "k")
    again = run_cli("call", *HELLO, "--key", "k")

    assert first.keys() >= {"text", "output", "call_id", "cost", "provider", "model", "attempts"}
    assert first["call_id"] in again.stderr and len(simulator.requests) == 1
    assert again.stderr.count("replaces the whole built-in price") == 1
    assert "\\u001b[2J [bold]" in again.stdout
    assert Decimal(first["cost"]) == simulator.bill
    assert [row["call_id"] for row in as_json("calls")] == [first["call_id"]]
    assert as_json("costs", "--by", "provider,day")["groups"][0]["cost"] == first["cost"]
    assert as_json("status")["budget"]["spent"] == first["cost"]
    for command in ("calls", "costs", "status"):
        assert first["cost"] in run_cli(command).stdout


def test_simulated_calls_at_once_share_a_server_and_a_ledger_of_their_own(project):
    call = ("call", "triage", "--input", '{"text": "x"}', "--simulate")
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda _: as_json(*call), range(3)))

    assert all(r["simulated"] and r["output"]["category"] == "billing" for r in results)
    assert (len(as_json("calls", "--simulate")), as_json("calls")) == (3, [])


def test_a_call_leaves_no_task_to_be_reported_at_the_exit(project):
    # Afresh, since a forked process ends without collecting its garbage.
    command = [sys.executable, "-m", "scenecall", "call", *HELLO, "--simulate"]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0 and "Task was destroyed" not in done.stderr


@pytest.mark.long
def test_dev_serves_calls_and_flows_and_stops_on_ctrl_c(project):
    (project / "workflows/broken.py").write_text("import not_installed")
    (project / "report.py").write_text(RUN_A_FLOW)
    command = [sys.executable, "-m", "scenecall", "dev", "--simulate"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as dev:
        try:
            assert any(line.startswith("Ready") for line in dev.stdout)
            assert as_json("call", *HELLO)["simulated"]
            assert "## " in run_python("report.py").stdout
        finally:
            dev.send_signal(signal.SIGINT)
    assert dev.returncode == 0


@pytest.mark.long
def test_a_script_that_never_closes_its_client_still_exits_cleanly(project):
    script = (
        "import asyncio, scenecall\n"
        "async def main():\n"
        "    scenes = await scenecall.connect(simulate=True)\n"
        "    print((await scenes.call('summarize', {'text': 'hi'})).text)\n"
        "    await scenes.start('summarize', {'text': 'so the worker is busy at the exit'})\n"
        "asyncio.run(main())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert done.stdout.startswith("[simulated]")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("call", *HELLO), 2, "DEEPSEEK_API_KEY is not set"),
        (("chat", "nope"), 2, "agents: assistant"),
        (("agent", "x", "--arguments", "{}"), 2, "goes with --approve"),
        (("worker",), 2, "DEEPSEEK_API_KEY is not set"),
        (("call", "summarize", "--input", "{text}"), 2, "not valid JSON"),
        (("call", "summarize", "--simulate"), 1, "needs a value for: text"),
        (("calls", "nope"), 1, "no call 'nope'"),
        (("costs", "--by", "colour"), 2, "choose from"),
        (("init",), 2, "exist already"),
        (("prompts", "render", "summarize", "v9"), 2, "no version 'v9'"),
    ],
)
def test_a_mistake_gets_a_message_and_an_exit_code(project, arguments, code, words):
    done = run_cli(*arguments)

    assert done.returncode == code and words in done.stderr


def test_an_unreachable_server_is_reported(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = run_cli("call", *HELLO, "--json", env=os.environ | {"TEMPORAL_ADDRESS": address})

    assert done.returncode == 1 and json.loads(done.stdout)["error"] == "Unavailable"
    assert f"Cannot reach Temporal at {address}" in done.stderr


def test_prompts_check_covers_templates_that_no_scene_uses(project):
    assert run_cli("prompts", "check").returncode == 0
    (project / "prompts/summarize/v2.txt").write_text("[system]\nAt 09:30.\n[user]\n{text}")

    done = run_cli("prompts", "check")

    assert done.returncode == 1 and "v2.txt:2: clock time '09:30'" in done.stdout


def test_prompts_render(project):
    system, user = as_json("prompts", "render", "summarize", "v1", "--input", '{"text": "{x}"}')

    assert system["role"] == "system" and user == {"role": "user", "content": "{x}"}


@pytest.mark.slow
def test_the_demo_shows_every_act_and_its_books_balance(tmp_path):
    done = run_cli("demo", cwd=tmp_path)

    assert done.returncode == 0
    for words in (
        *("SIMULATED", "re-ask: ok", "breaker_open", "ProviderNotFiled", "failover: ok"),
        *("VolatilePrefix", "BudgetExceeded", "first: lost", "retry: ok"),
    ):
        assert words in done.stdout
    assert re.search(r"Requests: (\d+) in the ledger, \1 seen", done.stdout)
    assert re.search(r"([\d.]+) CNY in the ledger,\s+\1 CNY on the provider's", done.stdout)
