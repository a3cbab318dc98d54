"""Limits across workers, the audit, and the Compose file's own commands."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

import scenecall
from scenecall.calls import attempt
from scenecall.ledger import tables
from scenecall.testing import Reply
from tests.deployment import TOKENS, eventually, http_client, run_cli
from tests.integration.test_conversations import said
from tests.postgres import on_both_databases
from tests.tools import working

ROOT = Path(__file__).parents[2]


@on_both_databases
@pytest.mark.parametrize(
    "limit", [{"max_concurrent": 3}, {"models": {"deepseek-flash": {"max_concurrent": 3}}}]
)
async def test_a_limit_on_requests_in_flight_holds_across_workers(deployment, simulator, limit):
    flying, most, lock = [], [], threading.Lock()

    def counting(_):
        with lock:
            flying.append(1)
            most.append(len(flying))
        time.sleep(0.5)
        flying.pop()
        return Reply()

    simulator.always(counting)
    deployment.provider("deepseek", **limit)
    await deployment.spawn()
    scenes = await deployment.start()
    await asyncio.gather(*(scenes.call("ask", {"text": "x"}) for _ in range(15)))
    assert (max(most), deployment.outcomes()) == (3, ["ok"] * 15)


@pytest.mark.parametrize("scarce", ["the provider's slots", "the worker's slots"])
async def test_a_critical_call_goes_ahead_of_a_backlog(deployment, simulator, scarce):
    gate = threading.Event()
    simulator.script(lambda _: gate.wait(30) and Reply())
    deployment.scene("urgent", critical=True)
    deployment.scene(deadline_seconds=200)
    if "provider" in scarce:
        deployment.provider("deepseek", max_concurrent=1)
    scenes = await deployment.start(max_concurrent_activities=1 if "worker" in scarce else None)
    handles = [await scenes.start("ask", {"text": "backlog"}) for _ in range(6)]
    await eventually(lambda: simulator.requests)
    handles.append(await scenes.start("urgent", {"text": "critical"}))
    await eventually(lambda: len(deployment.select(tables.requests)) == 7)
    await asyncio.sleep(1.5)  # For it to take its place.
    gate.set()
    await asyncio.gather(*(handle.result() for handle in handles))
    assert said(simulator.requests[1]) == ["critical"]


async def test_a_call_that_gives_up_on_a_slot_says_so_and_leaves_the_queue(deployment, simulator):
    simulator.script(Reply(delay=60))
    deployment.provider("deepseek", max_concurrent=1)
    deployment.scene("urgent", critical=True)
    scenes = await deployment.start()
    ahead = await scenes.start("ask", {"text": "x"})
    await eventually(lambda: simulator.requests)
    with pytest.raises(scenecall.DeadlineExceeded, match="the provider's slots"):
        await scenes.call("urgent", {"text": "x"}, deadline=3)
    assert deployment.select(tables.waiters) == []
    await ahead.cancel()


async def test_a_worker_that_stalls_after_admission_sends_nothing(
    deployment, simulator, monkeypatch
):
    monkeypatch.setattr(attempt, "SEND_WITHIN_SECONDS", 0)
    scenes = await deployment.start()
    handle = await scenes.start("ask", {"text": "x"})
    await eventually(lambda: "unreachable" in deployment.outcomes())
    monkeypatch.undo()
    await handle.result()
    assert (deployment.rows()[0].error_class, deployment.breaker()) == ("worker_stalled", None)
    deployment.assert_ledger_balances()


@on_both_databases
async def test_audit_finds_and_repairs_counters_and_stuck_rows(deployment):
    async with await deployment.worker():
        await (await deployment.connect()).call("ask", {"text": "x"}, tenant="t", flow="f")
    assert (await deployment.cli("audit")).returncode == 0

    counters, rows = tables.budgets, tables.attempts
    with deployment.database.transaction() as tx:
        tx.execute(sa.update(counters).where(counters.c.scope == "platform").values(spent_nanos=5))
        tx.execute(sa.delete(counters).where(counters.c.scope == "flow:f"))
        tx.execute(
            sa.update(rows).values(outcome="pending", expires_at=datetime(2020, 1, 1, tzinfo=UTC))
        )
    found = await deployment.cli("audit", "--json")
    assert (found.returncode, len(json.loads(found.stdout)["problems"])) == (1, 4)

    assert (await deployment.cli("audit", "--repair")).returncode == 0
    assert (await deployment.cli("audit")).returncode == 0
    deployment.assert_ledger_balances()


@pytest.fixture
def services():
    # Compose 1 cannot print JSON, not even of its version.
    probe, programs = ["version", "--format", "json"], (["docker-compose"], ["docker", "compose"])
    command = working("Docker Compose", *(program + probe for program in programs))[: -len(probe)]
    secrets = TOKENS | {"POSTGRES_PASSWORD": "secret", "DEEPSEEK_API_KEY": "simulated"}
    command += ["--env-file", os.devnull, "config", "--format", "json"]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | secrets, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.replace("$$", "$"))["services"]


async def test_the_compose_files_commands_serve_a_call_as_plain_processes(
    services, deployment, postgres, simulator
):
    assert {p["host_ip"] for s in services.values() for p in s.get("ports", ())} == {"127.0.0.1"}
    modes = [config["mode"] for s in services.values() for config in s.get("configs", ())]
    assert [mode in (0o444, "0444") for mode in modes] == [True, True]  # As Compose prints it.
    assert services["temporal"]["environment"]["NUM_HISTORY_SHARDS"] == "512"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    # All that differs from the containers: where things are.
    places = {
        "postgresql://scenecall:secret@postgres:5432/scenecall": postgres.new_database(),
        "temporal:7233": deployment.address,
        "/tmp/healthy": str(deployment.root / "healthy"),
        "0.0.0.0": "127.0.0.1",
        "8400": port,
    }

    def here(text):
        for there, local in places.items():
            text = text.replace(there, local)
        return text

    project = deployment.root / "image"
    run_cli("init", str(project))
    config = (project / "scenecall.yaml").read_text("utf-8")
    config = config.replace("kind: deepseek", f"kind: deepseek\n    base_url: {simulator.url()}")
    (project / "scenecall.yaml").write_text(f"{config}\ntask_queue: {deployment.queue}\n", "utf-8")

    def start(service, command):
        environment = {name: here(value) for name, value in service["environment"].items()}
        environment["PATH"] = f"{Path(sys.executable).parent}:{os.defpath}"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(here, command)), cwd=project, env=environment, **quiet)
        deployment.stack.callback(process.wait)
        deployment.stack.callback(process.kill)
        return process

    def is_healthy(service):
        form, *test = service["healthcheck"]["test"]
        return start(service, test if form == "CMD" else ["sh", "-c", *test]).wait() == 0

    worker, serve = services["worker"], services["serve"]
    assert not is_healthy(worker) and not is_healthy(serve)
    copies = [worker] * worker["deploy"]["replicas"] + [serve]
    running = [start(service, service["command"]) for service in copies]
    await eventually(lambda: is_healthy(worker) and is_healthy(serve), 90)
    async with http_client(f"http://127.0.0.1:{port}") as http:
        reply = await http.post(
            "/v1/chat/completions", json={"model": "triage", "input": {"text": "x"}}
        )
    assert (reply.status_code, len(simulator.requests)) == (200, 1)
    for process in running:
        process.terminate()
    assert [await asyncio.to_thread(process.wait, 60) for process in running] == [0, 0, 0]
