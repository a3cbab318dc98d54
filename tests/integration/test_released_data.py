"""What each release stored must open, whole, in this one.

`tests/released/<version>/` holds a release's workflow histories, ledgers, lock and public names.
To add a new version's, run this file with SCENECALL_TEST_RECORD=1. Never change an older one's.
"""

import asyncio
import contextlib
import importlib.metadata
import json
import os
import re
import shutil
import sqlite3
import subprocess
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from temporalio import workflow
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall.ledger import agents
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.testing import Reply, failure
from scenecall.worker.plugin import WORKFLOWS
from tests.agents import next_event
from tests.deployment import CITY, DEEPSEEK, FLAT, GLM, eventually, histories
from tests.flows import Ask, FanOut
from tests.integration.test_agent import add, awaited_approval, explode
from tests.postgres import find_postgres, on_both_databases
from tests.surface import public_surface

RELEASED = Path(__file__).parents[1] / "released"
RELEASES = sorted(path for path in RELEASED.iterdir() if path.is_dir())
HISTORIES = sorted(RELEASED.glob("*/histories/*.json"))


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
async def test_a_history_replays(path):
    history = WorkflowHistory.from_json(path.stem, path.read_text("utf-8"))
    replayer = Replayer(workflows=[FanOut], plugins=[scenecall.ScenecallPlugin()])
    assert (await replayer.replay_workflow(history)).replay_failure is None


def test_every_workflow_of_the_first_release_has_a_history():
    kinds = {path.stem.partition("-")[0] for path in RELEASES[0].glob("histories/*.json")}
    assert kinds == {"SceneCall", "SceneAgent", "SceneBatch", "FanOut"}


async def test_commands_leave_an_older_ledger_as_it_is(deployment, database_url):
    restore(RELEASES[0], database_url)
    deployment.write("golden/ask.jsonl", '{"input": {"text": "x"}, "contains": "x"}')
    client = await Client.connect(deployment.address, identity="old ledger:0123456789ab")
    async with Worker(client, task_queue=deployment.queue, workflows=[FanOut]):
        evaluated, doctor = await asyncio.gather(
            deployment.cli("eval", "ask"), deployment.cli("doctor", "--json")
        )

    checks = {check["name"]: check["detail"] for check in json.loads(doctor.stdout)}
    assert "older schema" in evaluated.stderr
    assert checks["database"].endswith("Start a worker first.")
    assert "runs release 0.1.0" in checks["workers"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@on_both_databases
async def test_a_ledger_and_a_lock_open_and_carry_on(release, deployment, simulator):
    shutil.copytree(release / "project", deployment.root, dirs_exist_ok=True)
    restore(release, deployment.database_url)
    with deployment.database.transaction() as tx:
        stored = tx.execute(sa.text("SELECT count(*), sum(cost_nanos) FROM ob_ai_call")).one()
        tx.execute(sa.text("UPDATE ob_ai_key SET expires_at = '2999-01-01 00:00:00.000000'"))
    deployment.config["privacy"] = {"retention_days": None}
    assert (await deployment.cli("prompts", "check")).returncode == 0
    scenes = await deployment.start()

    rows = deployment.rows()
    assert (len(rows), sum(row.cost_nanos for row in rows)) == stored
    kept = await scenes.call("ask", {"text": "kept"}, key="kept")
    assert (kept.text, simulator.requests) == ("an answer to keep", [])
    await scenes.call("ask", {"text": "more"}, conversation=kept.conversation)
    assert simulator.requests[0].body["messages"][2]["content"] == "an answer to keep"


def restore(release, url):
    if url.startswith("sqlite"):
        with contextlib.closing(sqlite3.connect(sa.make_url(url).database)) as ledger:
            ledger.executescript((release / "ledger.sql").read_text("utf-8"))
    else:
        with psycopg.connect(url) as ledger:
            ledger.execute((release / "ledger.postgres.sql").read_text("utf-8"))


def dump(url):
    if url.startswith("sqlite"):
        with contextlib.closing(sqlite3.connect(sa.make_url(url).database)) as ledger:
            return "\n".join(ledger.iterdump()) + "\n"
    command = [find_postgres() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
    # Comments and psql's own commands are left out, so that any client can load it.
    return "".join(line for line in lines if line.strip() and not line.startswith(("--", "\\")))


@pytest.mark.skipif(not os.environ.get("SCENECALL_TEST_RECORD"), reason="only for a release")
@on_both_databases
async def test_record_this_version(deployment, simulator, monkeypatch):
    deployment.scene("city", routes=[GLM, DEEPSEEK, FLAT], output_schema=CITY, reasks=1)
    deployment.scene("quick", attempt_mode="local", cache_seconds=3600)
    qwen = {"kind": "qwen", "base_url": simulator.url("qwen"), "api_key_env": None}
    deployment.config["providers"]["qwen"] = qwen
    deployment.config["scenes"]["vectors"] = {
        "kind": "embedding",
        "routes": ["qwen/text-embedding-v4"],
    }
    deployment.config["budget"] |= {"per_user_daily": 5, "per_tenant_monthly": 500}
    deployment.write("prompts/greet.prompt", "---\nmodel: other/flat\n---\n{{> hello}} {{name}}")
    deployment.write("prompts/_hello.prompt", "你好")
    for prompt in ("ask", "greet"):
        await deployment.cli("prompts", "release", prompt)
    client = await Client.connect(deployment.address, identity="recorder")
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)
    scenes = await scenecall.connect(deployment.save(), client=client)
    served = {"workflows": [FanOut], "activities": [add, explode], "plugins": [plugin]}
    async with Worker(client, task_queue=deployment.queue, **served):
        await make_every_kind_of_history(deployment, scenes, simulator)
        await use_what_came_after_the_first_release(deployment, scenes, simulator, monkeypatch)
        await asyncio.sleep(2)  # For the server's index.
        found = await histories(client, f"TaskQueue = '{deployment.queue}'")

    kinds = {workflow._Definition.must_from_class(each).name for each in [*WORKFLOWS, FanOut]}
    assert set(map(kind_of, found)) == kinds
    target = RELEASED / importlib.metadata.version("scenecall")
    target.mkdir(exist_ok=True)
    on_sqlite = deployment.database_url.startswith("sqlite")
    name = "ledger.sql" if on_sqlite else "ledger.postgres.sql"
    with (target / name).open("x", encoding="utf-8") as file:  # Never over a released one.
        file.write(dump(deployment.database_url))
    if not on_sqlite:
        return
    surface = await asyncio.to_thread(public_surface)
    (target / "surface.txt").write_text("\n".join(surface) + "\n", "utf-8")
    shutil.copytree(deployment.root / "prompts", target / "project" / "prompts")
    shutil.copy(deployment.root / "prompts.lock", target / "project")
    (target / "histories").mkdir()
    for number, history in enumerate(reversed(found)):
        text = json.dumps(history.to_json_dict(), separators=(",", ":"))
        text = re.sub(r'"stackTrace":"(?:[^"\\]|\\.)*"', '"stackTrace":""', text)
        text = re.sub(r'"identity":"\d+@[^"]*"', '"identity":"recorder"', text)
        (target / "histories" / f"{kind_of(history)}-{number:02}.json").write_text(text + "\n")


def kind_of(history):
    return history.events[0].workflow_execution_started_event_attributes.workflow_type.name


async def make_every_kind_of_history(deployment, scenes, simulator):
    simulator.script(Reply("an answer to keep"))
    for _ in range(2):
        await scenes.call("ask", {"text": "kept"}, key="kept")
    simulator.script(failure("overloaded"), Reply("no"), Reply("still no"))
    await scenes.call("city", {"text": "a retry, a re-ask and a failover"})
    simulator.script(failure("bad_request"))
    for scene in ("ask", "absent"):
        with pytest.raises(scenecall.SceneError):
            await scenes.call(scene, {"text": "a failure"})

    seen = len(simulator.requests)
    simulator.script(Reply(delay=60))
    tight = {"flow": "tight", "flow_budget": deployment.rows()[0].hold_nanos * 1.5e-9}
    cancelled = await scenes.start("ask", {"text": "out"}, **tight)
    await eventually(lambda: len(simulator.requests) > seen)
    with pytest.raises(scenecall.DeadlineExceeded):
        await scenes.call("ask", {"text": "waits"}, deadline=1, **tight)
    await cancelled.cancel()

    simulator.script(Reply(tool_calls=[("add", {"a": 1}), ("explode", {}), ("absent", {})]))
    tools = [scenecall.Tool(add, approval=True), explode]
    agent = await scenes.start_agent("ask", {"text": "x"}, tools=tools)
    approval = await awaited_approval(agent)
    await agent.approve(approval.id)
    await agent.result()

    await (await deployment.run_flow(scenes, FanOut, [Ask(), Ask()])).result()
    deployment.write("in.jsonl", '{"text": "a line"}')
    await deployment.cli("batch", "ask", "in.jsonl")


async def use_what_came_after_the_first_release(deployment, scenes, simulator, monkeypatch):
    owner = {"tenant": "acme", "user": "user-1"}
    for _ in range(2):  # The second shares the answer of the first.
        result = await scenes.call("quick", {"text": "a local try"}, **owner)
    simulator.script(replace(failure("overloaded"), headers={"Retry-After": "1"}))
    await scenes.call("quick", {"text": "a local try, a wait and an activity"})
    await scenes.feedback(result.call_id, score=1, comment="好")
    embedded = await scenes.embed("vectors", [f"t{n}" for n in range(12)], dimensions=64)
    assert len(embedded.vectors) == 12
    for command in ("tokens create acme", "pin city --version v1 --reason recorded"):
        assert (await deployment.cli(*command.split(), USER="recorder")).returncode == 0

    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    reader = await scenecall.connect(deployment.save(), client=scenes.client)
    tools = [
        scenecall.SceneTool("ask", "Ask once.", name="once"),
        scenecall.SubAgent("ask", "Delegate.", name="helper"),
    ]
    calls = [("once", {"text": "x"}), ("helper", {"text": "x"})]
    simulator.script(Reply(tool_calls=calls))
    session = await reader.start_agent("ask", {"text": "x"}, tools=tools, keep_open=True, **owner)
    await next_event(session, "turn_end")
    await session.ask("one more thing")
    await session.close()
    await session.result()

    async def refuse_the_end(self, work, *args, **options):
        if work is agents.record and any(event.kind == "end" for event in args[0].events):
            raise scenecall.Unavailable("The ledger is away.")
        return await write(self, work, *args, **options)

    write = Database.write
    with monkeypatch.context() as outage:
        outage.setattr(Database, "write", refuse_the_end)
        await (await reader.start_agent("ask", {"text": "ends in an outage"})).result()
