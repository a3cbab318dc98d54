"""The manual's examples, run in a new project whose provider is the simulator."""

import asyncio
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from scenecall import PromptRegistry
from scenecall.project.config_file import load_config
from tests import manual
from tests.deployment import run_cli
from tests.processes import run_python


def run(*command, cwd, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | environment
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(*arguments, cwd):
    """Quicker than `run`, which leaves the real entry point to the first guide."""
    done = run_python(*arguments, cwd=cwd, env=os.environ | {"DEEPSEEK_API_KEY": "k"})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_script(code, cwd):
    (cwd / "example.py").write_text(code, "utf-8")
    return python("example.py", cwd=cwd)


@pytest.fixture
def starter(tmp_path, simulator):
    run_cli("init", cwd=tmp_path)
    config = tmp_path / "scenecall.yaml"
    pointed = f"kind: deepseek\n    base_url: {simulator.url()}"
    config.write_text(config.read_text("utf-8").replace("kind: deepseek", pointed), "utf-8")
    return tmp_path


@pytest.mark.slow
def test_the_first_guide(starter, simulator):
    script = "".join(manual.blocks("first-call", "sh")).replace("pip install .\n", "")
    script = script.replace("cd myproject\n", "cd myproject\ncp ../scenecall.yaml .\n")

    printed = run("bash", "-ec", script, cwd=starter)

    assert len(simulator.requests) == 2
    assert len(re.findall(r"商品：台灯 0\.\d+", printed)) == 2


def test_the_readmes_example(starter, simulator):
    (code,) = manual.blocks("README", "python")
    printed = run_script(code, starter)
    assert "billing" in printed and f"{simulator.bill.normalize():f}" in printed


def test_calling_scenes(starter, simulator):
    connecting, *rest = manual.blocks("calls", "python")
    body = connecting + textwrap.indent("".join(rest), "    ")
    code = "import asyncio, scenecall\nfrom typing import Literal\nfrom pydantic import BaseModel\n"
    code += f"async def main():\n{textwrap.indent(body, '    ')}\nasyncio.run(main())"

    printed = run_script(code, starter)

    assert len(simulator.requests) == 6 and "result 1" in printed


@pytest.mark.long
def test_flows_and_agents(starter):
    (starter / "test_guide.py").write_text("\n".join(manual.blocks("flows", "python")), "utf-8")
    assert "2 passed" in python("-m", "pytest", "-o", "asyncio_mode=auto", cwd=starter)


AGENT_EXAMPLES = """
import asyncio
from scenecall.testing import Reply


async def test_the_examples(scene_env):
    script = scene_env.provider.script
    async with scene_env.worker([Digest], [stock, refund]) as scenes:
        assert "simulated" in await ask_once(scenes)
        assert "simulated" in await first_answer(scenes)
        await support(scenes)
        await watch(scenes.agent("chat-7"))
        agent = await scenes.start_agent("assistant", {"question": "x"}, tools=[stock], max_steps=1)
        assert "simulated" in await with_more_steps(scenes, agent)

        large = Reply(tool_calls=[("refund", {"order_id": "A", "amount": 300})])
        script(Reply(tool_calls=[("billing", {"request": "x"})]), large, Reply("a"), Reply("b"))
        await (await scenes.start_agent("assistant", {"question": "x"}, tools=children)).result()
        script(large)
        agent = await scenes.start_agent("assistant", {"question": "x"}, tools=tools)
        while not await scenes.approvals():
            await asyncio.sleep(0.05)
        await halve_each_refund(scenes)
        assert "Refunded 150.0" in (await agent.result()).text + str(await agent.transcript())
"""


@pytest.mark.long
def test_agents_and_tools(starter):
    code = [*manual.blocks("agents", "python"), *manual.blocks("tools", "python"), AGENT_EXAMPLES]
    code[:0] = manual.blocks("agents-http", "python")
    (starter / "test_guide.py").write_text("\n".join(code), "utf-8")
    assert "1 passed" in python("-m", "pytest", "-o", "asyncio_mode=auto", cwd=starter)


async def test_an_openai_client(deployment, simulator):
    deployment.scene("summarize")
    await deployment.start()
    server = await deployment.serve(SCENECALL_API_KEYS="you:your-token")
    code = "".join(manual.blocks("http", "python")).replace("http://127.0.0.1:8400", server.url)

    printed = await asyncio.to_thread(run, "python", "-c", code, cwd=deployment.root)

    assert printed.splitlines()[0].split()[-1] == f"{simulator.requests[0].cost.normalize():f}"
    assert [row.root_flow for row in deployment.rows()] == [None, None, None, "report-17"]


def test_prompt_files(starter):
    (starter / "prompts/triage/v2.txt").write_text(*manual.blocks("prompts", ""), "utf-8")
    (starter / "prompts/guide.prompt").write_text(
        *manual.blocks("dotprompt", "handlebars"), "utf-8"
    )
    registry, values = PromptRegistry(starter / "prompts"), {"text": "灯", "glossary": ["LED"]}

    assert registry.get("triage", "v2").render(values)[1]["content"] == "工单内容：\n灯"
    assert "Keep LED." in registry.get("guide").render(values)[1]["content"]


def test_prompts_from_code(starter):
    (starter / "definitions.py").write_text(*manual.blocks("dotprompt", "python"), "utf-8")
    with (starter / "scenecall.yaml").open("a") as config:
        config.write("imports: [definitions]\n")

    command = ("prompts", "render", "shout", "v1", "--input", '{"text": "hi"}', "--json")

    assert json.loads(run_cli(*command, cwd=starter).stdout)[0]["content"] == "HI 语气友好。"


def test_the_configs(tmp_path):
    (whole,) = manual.blocks("configuration", "yaml")
    _, filed, price = manual.blocks("providers", "yaml")
    whole = whole.replace("filed_models: []", filed.strip())
    other = "  other:\n    kind: openai\n    base_url: https://example.com\n    models:\n      m:\n"
    whole = whole.replace("scenes:", other + textwrap.indent(price, " " * 8) + "scenes:")
    (path := tmp_path / "scenecall.yaml").write_text(whole + manual.blocks("dotprompt", "yaml")[1])

    config, _ = load_config(path)

    assert config.route("glm/glm-5.3-flash").filed and config.route("other/m").price
    assert len(config.prompt_sources) == 2
