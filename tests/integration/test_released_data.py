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
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet
from temporalio import workflow
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer, Worker

import scenecall
from scenecall.ledger import schema
from scenecall.ledger.database import Database
from scenecall.runtime import converter
from scenecall.worker.plugin import WORKFLOWS
from tests.ciphers import client_with, example_codec
from tests.flows import FanOut
from tests.postgres import find_postgres, on_both_databases
from tests.recording import FLOWS, use_everything
from tests.surface import public_surface

RELEASED = Path(__file__).parents[1] / "released"
RELEASES = sorted(path for path in RELEASED.iterdir() if path.is_dir())
HISTORIES = sorted(RELEASED.glob("*/histories/*.json"))


def read_history(path):
    stored = json.loads(path.read_text("utf-8"))
    started = stored["events"][0]["workflowExecutionStartedEventAttributes"]
    return WorkflowHistory.from_json(started["workflowId"], stored)  # Children's ids contain it.


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
async def test_a_history_replays(path):
    replayer = Replayer(workflows=FLOWS, plugins=[scenecall.ScenecallPlugin()])
    assert (await replayer.replay_workflow(read_history(path))).replay_failure is None


async def test_the_histories_replay_once_a_codec_is_added():
    client = await client_with(example_codec(Fernet.generate_key()), "own:7233", lazy=True)
    replayer = Replayer(
        workflows=FLOWS,
        plugins=[scenecall.ScenecallPlugin()],
        data_converter=converter.with_our_defaults(client).data_converter,
    )
    assert HISTORIES
    for path in HISTORIES:
        assert (await replayer.replay_workflow(read_history(path))).replay_failure is None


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


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@on_both_databases
def test_migrations_keep_every_stored_value(release, database_url):
    restore(release, database_url)
    with contextlib.closing(Database(database_url)) as database:
        with database.transaction() as tx:
            (released := sa.MetaData()).reflect(tx.connection)
        tables = [table for table in released.tables.values() if "version" not in table.name]

        def stored():
            with database.transaction() as tx:
                return {t.name: sorted(map(repr, tx.execute(t.select()))) for t in tables}

        before = stored()
        schema.prepare(database, "CNY")

        assert before["ob_ai_call"] and stored() == before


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
    found = await use_everything(deployment, simulator, monkeypatch)

    kinds = {workflow._Definition.must_from_class(each).name for each in [*WORKFLOWS, *FLOWS]}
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
