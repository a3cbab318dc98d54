"""The native routes, and the server's own guards."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest

from scenecall.server import calls as call_routes
from scenecall.testing import Reply
from scenecall.wire import CallRequest, workflow_id_of
from tests.deployment import eventually, http_client
from tests.postgres import on_both_databases

CALL = {"scene": "ask", "input": {"text": "x"}}
STORY = "从前有座山。" * 20


async def read_events(http, call_id, limit=None, **headers):
    events, fields = [], {}
    async with http.stream("GET", f"/v1/calls/{call_id}/events", headers=headers) as response:
        async for line in response.aiter_lines():
            name, _, value = line.partition(": ")
            fields[name] = value
            if not line:
                events.append((fields["event"], fields.get("id"), json.loads(fields["data"])))
            if len(events) == limit:
                break
    return events


@on_both_databases
async def test_a_call_outlives_the_server_that_started_it(deployment, simulator):
    simulator.script(Reply(STORY, chunk_delay=0.1))
    await deployment.start()
    first = await deployment.serve()
    async with http_client(first.url) as http:
        started = await http.post("/v1/calls", json=CALL)
        call_id = started.json()["call_id"]
        events = await read_events(http, call_id, limit=2)
    assert (started.status_code, deployment.outcomes()) == (202, ["pending"])
    first.kill()

    async with http_client((await deployment.serve()).url) as http:
        events += await read_events(http, call_id, **{"Last-Event-ID": events[-1][1]})
        state = (await http.get(f"/v1/calls/{call_id}")).json()
        (attempt,) = (await http.get(f"/v1/calls/{call_id}/attempts")).json()
    assert "".join(data["text"] for kind, _, data in events if kind == "text") == STORY
    assert (state["status"], state["result"]["text"]) == ("succeeded", STORY)
    assert (events[-1][2], attempt["cost"]) == (state["result"], state["result"]["cost"])
    assert len(simulator.requests) == 1


async def test_a_tenant_sees_and_cancels_only_its_own_calls(deployment, simulator):
    simulator.script(Reply(delay=60))
    url = (await deployment.serve()).url
    async with http_client(url) as owner, http_client(url, "token-b") as stranger:
        path = f"/v1/calls/{(await owner.post('/v1/calls', json=CALL)).json()['call_id']}"

        async def seen_by_the_stranger():
            asks = [stranger.get(path + end) for end in ("", "/attempts", "/events")]
            replies = await asyncio.gather(*asks, stranger.post(f"{path}/cancel"))
            return {reply.status_code for reply in replies}

        # No worker has begun it, so the ledger does not know whose it is.
        assert await seen_by_the_stranger() == {404}
        assert (await owner.get(path)).json()["status"] == "running"
        await deployment.start()
        await eventually(lambda: simulator.requests)
        assert await seen_by_the_stranger() == {404}

        await owner.post(f"{path}/cancel")
        assert "event: error" in (await owner.get(f"{path}/events")).text
        assert (await owner.get(path)).json()["status"] == "cancelled"


@pytest.mark.long
async def test_a_key_and_a_result_outlast_temporals_retention(deployment, simulator):
    scenes = await deployment.start()
    url = (await deployment.serve()).url
    async with http_client(url) as http, http_client(url, "token-b") as stranger:
        http.headers["Idempotency-Key"] = deployment.queue
        call_id = (await http.post("/v1/calls", json=CALL)).json()["call_id"]
        assert (
            await http.post("/v1/calls", json=CALL | {"input": {"text": "y"}})
        ).status_code == 409
        await read_events(http, call_id)

        gone = WorkflowExecution(workflow_id=workflow_id_of(call_id))
        await scenes.client.workflow_service.delete_workflow_execution(
            DeleteWorkflowExecutionRequest(namespace="default", workflow_execution=gone)
        )
        while (await http.get(f"/v1/calls/{call_id}/events")).status_code != 404:
            await asyncio.sleep(0.5)
        again = (await http.post("/v1/calls", json=CALL)).json()
        assert (again["call_id"], again["status"], len(simulator.requests)) == (
            call_id,
            "succeeded",
            1,
        )
        assert (await stranger.get(f"/v1/calls/{call_id}")).status_code == 404


async def test_limits_probes_and_who_may_see_what(deployment):
    url = (await deployment.serve()).url

    async def endless():
        for _ in range(5):
            yield b" " * 1_000_000

    async with http_client(url) as http:
        http.headers["Content-Type"] = "application/json"
        deep = '{"scene": "ask", "input": {"text": %s}}'
        for content, status in [
            (b" " * 5_000_000, 413),
            (endless(), 413),
            (deep % ("[" * 70 + "]" * 70), 400),
            (deep % ("[" * 100_000 + "]" * 100_000), 400),
            (deep % "NaN", 400),
            (b"\xff", 400),
        ]:
            reply = await http.post("/v1/calls", content=content)
            assert (reply.status_code, "message" in reply.json()["error"]) == (status, True)
        for path in ("/", "/spend", "/calls", "/metrics", "/v1/operator/status"):
            assert (await http.get(path)).status_code == 401
    async with http_client(url, None) as http:
        for path in ("/healthz", "/readyz", "/docs", "/openapi.json"):
            assert (await http.get(path)).status_code == 200


async def test_with_no_tokens_it_serves_only_this_machine(deployment):
    refused = await deployment.cli("serve", "--host", "0.0.0.0", "--port", "0")
    assert (refused.returncode, "SCENECALL_API_KEYS" in refused.stderr) == (2, True)

    server = await deployment.serve(SCENECALL_API_KEYS="", SCENECALL_OPERATOR_KEY="")
    async with http_client(server.url, None) as http:
        for path in ("/", "/v1/models"):
            assert (await http.get(path)).status_code == 200
            assert (await http.get(path, headers={"Host": "pages.example"})).status_code == 403
        foreign = {"Origin": "https://pages.example"}
        assert (await http.post("/v1/calls", json=CALL, headers=foreign)).status_code == 403
        proxied = {"X-Forwarded-For": "192.0.2.1"}
        assert (await http.post("/v1/calls", json=CALL, headers=proxied)).status_code == 403


async def test_the_operators_key_alone_leaves_no_route_open(deployment):
    async with http_client((await deployment.serve(SCENECALL_API_KEYS="")).url, None) as http:
        assert (await http.post("/v1/calls", json=CALL)).status_code == 401


@pytest.mark.slow
async def test_schemathesis_finds_no_server_error(deployment, simulator):
    deployment.scene("summarize")  # The name in the API's examples.
    deployment.config["agents"] = {"assistant": {"scene": "ask"}}
    await deployment.start()
    server = await deployment.serve()
    program = shutil.which("schemathesis", path=Path(sys.executable).parent)
    for token, paths in (
        ("token-a", "^/v1/(agents|calls|chat|models)"),
        ("token-op", "operator|metrics|z$"),
    ):
        command = [program, "run", f"{server.url}/openapi.json", "--include-path-regex", paths]
        command += ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", "20"]
        command += ["--header", f"Authorization: Bearer {token}"]
        done = await asyncio.to_thread(
            subprocess.run, command, cwd=deployment.root, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-5000:]
    assert simulator.requests and "Traceback" not in server.log.read_text()


async def test_the_wait_for_a_key_ends_when_its_call_is_refused(deployment, monkeypatch):
    monkeypatch.setattr(call_routes, "KEY_WAIT_SECONDS", 600)
    scenes = await deployment.start()
    request = CallRequest("ask", key=deployment.queue)  # It lacks the prompt's input.
    handle = await scenes.start("ask", {}, key=request.key)

    async with asyncio.timeout(60):
        await call_routes._wait_for_key(deployment, request, handle)

    assert await handle.status() == "failed"
