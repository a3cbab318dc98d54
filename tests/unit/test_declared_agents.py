"""What is wrong in a declared agent is told with its line. And what `dev` finds to serve."""

import itertools
import sys

import pytest

from scenecall import ConfigError
from scenecall.client.declared_agents import load_agents
from scenecall.contract.agents import build_agent_request
from scenecall.project import Project
from scenecall.worker.project_flows import find_flows

TOOLS = "tests.integration.declared_tools"
CONFIG = """\
budget: {daily: 1}
providers: {deepseek: {kind: deepseek}}
default_routes: [deepseek/deepseek-flash]
scenes: {ask: {prompt: ask, version: v1}, pair: {prompt: pair, version: v1}}
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    for name, text in (("ask", "{text}"), ("pair", "{a} {b}")):
        (tmp_path / "prompts" / name).mkdir(parents=True)
        (tmp_path / "prompts" / name / "v1.txt").write_text(f"[user]\n{text}")

    def load(text):
        (tmp_path / "scenecall.yaml").write_text(CONFIG + text.replace("TOOLS", TOOLS))
        return Project.load(tmp_path / "scenecall.yaml")

    return load


def with_tool(tool):
    """The tool is on line 10."""
    head = "agents:\n  a:\n    scene: ask\n    tools:\n      - TOOLS:refund\n"
    return f"{head}      - {tool}\n  b: {{scene: ask, description: B, tools: [TOOLS:count]}}\n"


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("refund", "write it as module:function"),
        ("{approval: true}", "a mapping with one of: run, scene, agent"),
        ("{scene: ask, agent: b}", "a mapping with one of"),
        ("{run: TOOLS:count, aproval: true}", "tools.1.aproval: unknown key. Did you mean"),
        ("{run: TOOLS:count, approval: yes}", "tools.1.approval: give true, false"),
        ("{run: TOOLS:count, approval: {}}", "give true, false"),
        ("{run: TOOLS:count, attempts: 0}", "tools.1.attempts"),
        ("{run: TOOLS:count, approval: {sum: {minimum: 1}}}", "reads 'sum'"),
        ("{run: TOOLS:count, approval: {text: 100}}", "JSON Schemas"),
        ("{run: TOOLS:count, approval: TOOLS:is_large}", "reads 'amount'"),
        ("{run: TOOLS:count, approval: TOOLS:Measure}", "@activity.defn"),
        ("{run: TOOLS:Measure, attempts: 2}", "a workflow runs once"),
        ("nowhere.at_all:f", "ModuleNotFoundError"),
        ("TOOLS:absent", "has no attribute 'absent'"),
        ("TOOLS:plain", "neither @activity.defn nor @workflow.defn"),
        ("{scene: nope, description: x}", "no chat scene 'nope'"),
        ("{scene: ask}", "description: Field required"),
        ("{scene: pair, description: x}", "Give the tool `input`"),
        ("{scene: ask, description: x, name: 问}", "is not a name"),
        ("{mcp: nope}", "has no server 'nope'"),
        ("{agent: c}", "there is no agent 'c'"),
        ("{agent: a}", "a description"),
        ("{agent: a, description: x}", "cannot be its own tool: a > a"),
        ("{agent: b, approval: true}", "could start 'b' itself"),
    ],
)
def test_a_wrong_tool_is_told_with_its_line(load, tool, words):
    with pytest.raises(ConfigError, match=r"scenecall\.yaml:10: agents\.a\.tools\.1") as caught:
        load_agents(load(with_tool(tool)))
    assert words in str(caught.value)


def chain(*names, **more):
    lines = (
        f"  {name}: {{scene: ask, description: x, tools: [{{agent: {below}}}]{more.get(name, '')}}}"
        for name, below in itertools.pairwise(names)
    )
    return "agents:\n" + "\n".join(lines) + "\n"


LEAF = "  z: {scene: ask, description: x, tools: [{run: TOOLS:refund, approval: true}]}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (chain(*"abca"), "its own tool"),
        (chain(*"abcdefz") + LEAF, "nest only 5 deep: a > b > c > d > e > f > z"),
        (chain(*"abz", a=", tenant_approves: true") + LEAF, "Set it on both"),
        ("agents: {a: {scene: nope}}", "agents.a.scene: `scenes` has no chat scene"),
        ("agents: {a: {scene: ask, keep_open: true}}\nprivacy: {store_messages: false}", "privacy"),
        ("agents: {a: {scene: ask, tools: [TOOLS:count, TOOLS:count]}}", "a name of its own"),
        (with_tool("TOOLS:whose").replace(":count", ":other_refund"), "another activity named"),
    ],
)
def test_a_wrong_agent_is_refused(load, text, words):
    with pytest.raises(ConfigError, match=r"scenecall\.yaml:\d+: agents\.") as caught:
        load_agents(load(text))
    assert words in str(caught.value)


def test_agents_may_nest_to_the_limit(load):
    assert load_agents(load(chain(*"abcdez") + LEAF)).tools("a")[0].name == "b"


def test_each_setting_reaches_the_request(load):
    tool = "{run: TOOLS:count, timeout_seconds: 5, attempts: 1, task_queue: q, approval: true}"
    limits = "max_steps: 3, approval_timeout_seconds: 7, idle_timeout_seconds: 9, flow_budget: 0.5"
    project = load(f"agents: {{a: {{scene: ask, keep_open: true, {limits}, tools: [{tool}]}}}}")

    request = build_agent_request("ask", None, None, load_agents(project).options("a"))

    (run,) = request.tools
    assert (run.timeout_seconds, run.attempts, run.task_queue, run.approval) == (5, 1, "q", True)
    assert (request.approval_timeout_seconds, request.idle_timeout_seconds) == (7, 9)
    assert (request.keep_open, request.max_steps, float(request.call.flow_budget)) == (True, 3, 0.5)


FLOW = """
from temporalio import workflow
{}
@workflow.defn
class {}:
    @workflow.run
    async def run(self) -> None: ...
"""
ACTIVITY = "from temporalio import activity\n@activity.defn\nasync def {}() -> None: ...\n"


async def test_dev_serves_what_it_can_and_says_what_it_cannot(load, tmp_path, caplog):
    method = "class Tools:\n    @activity.defn\n    async def method(self) -> None: ...\n"
    files = {
        "good.py": FLOW.format("from own_flows.deep.tools import tool", "Good"),
        "deep/tools.py": ACTIVITY.format("tool") + method,
        "broken.py": "x = 1\nimport not_installed",
        "exits.py": "raise SystemExit(3)",
        "typo.py": "def (",
        "clock.py": FLOW.format("import datetime; NOW = datetime.datetime.now()", "Clock"),
        "one.py": ACTIVITY.format("twice"),
        "two.py": ACTIVITY.format("twice"),
        "test_good.py": ACTIVITY.format("fake"),
    }
    for name, text in files.items():
        (path := tmp_path / "own_flows" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    flows = find_flows(load("dev_modules: [own_flows, absent]"))

    assert [each.__name__ for each in (*flows.workflows, *flows.activities)] == ["Good", "tool"]
    for words in (
        *("not_installed", "broken.py:2", "SystemExit", "SyntaxError", "named 'absent'"),
        *("Clock is not served", "both own_flows.one and own_flows.two", "needs an instance"),
    ):
        assert words in caplog.text


def test_an_mcp_server_is_a_declared_tool(load):
    tool = "{mcp: files, only: [write], approval: {write: TOOLS:is_large}, timeout_seconds: 5}"
    agents = load_agents(load("mcp_servers: {files: {command: x}}\n" + with_tool(tool)))
    (source,) = build_agent_request("ask", {}, None, agents.options("a")).mcp
    assert (source.server, source.only, source.timeout_seconds) == ("files", ["write"], 5)
    assert source.rules[0].approval_activity == "is_large"
