import asyncio
import csv
import io
import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

import scenecall
from scenecall.ledger import alerts, tables
from scenecall.operations.doctor import prices_check
from scenecall.testing import Reply, failure
from tests.deployment import API_KEY, FLAT, eventually, http_client
from tests.postgres import on_both_databases_slowly
from tests.two_workers import two_workers

X = {"text": "x"}
OWN_WORKER = "import asyncio, scenecall; asyncio.run(scenecall.run_worker())"


@pytest.fixture
def receiver():
    """A server that keeps what is posted to it, after failing as many times as it is told."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status = server.statuses.pop() if server.statuses else 200
            server.bodies += [body] if status == 200 else []
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@on_both_databases_slowly
async def test_each_control_acts_on_two_running_workers_and_is_recorded(deployment, served_by_both):
    scenes, who = await two_workers(deployment), {"tenant": "acme", "user": "ann"}
    ann = ["--tenant", "acme", "--user", "ann"]
    for on, off, error in [
        (["cap", "0"], ["cap", "reset"], scenecall.BudgetExceeded),
        (["cap", "0", *ann], ["cap", "reset", *ann], scenecall.BudgetExceeded),
        (
            ["breaker", "open", "deepseek"],
            ["breaker", "reset", "deepseek"],
            scenecall.RoutesExhausted,
        ),
        (["pause", "ask"], ["resume", "ask"], scenecall.ScenePaused),
    ]:
        assert (await deployment.cli(*on, "--reason", "演练")).returncode == 0
        assert await served_by_both(scenes, **who) == {error}
        with pytest.raises(error) as refusal:
            await scenes.call("ask", X, **who)
        assert "演练" not in str(refusal.value)
        await deployment.cli(*off)
        assert await served_by_both(scenes, **who) == {"v1"}
    for wrong in (["cap", "nan"], ["breaker", "open", "absent"], ["resume", "ask"]):
        assert (await deployment.cli(*wrong)).returncode == 2
    actions = json.loads((await deployment.cli("actions", "--json")).stdout)
    assert [action["reason"] for action in actions] == ["", "演练"] * 4
    assert actions[1]["action"] == "paused scene ask"


async def test_a_repaired_counter_frees_both_workers(deployment, served_by_both):
    scenes = await two_workers(deployment)
    await scenes.call("ask", X)
    with deployment.database.transaction() as tx:
        tx.execute(tables.budgets.update().values(spent_nanos=10**12))
    assert await served_by_both(scenes) == {scenecall.BudgetExceeded}
    await deployment.cli("audit", "--repair")
    assert await served_by_both(scenes) == {"v1"}


async def test_the_operators_routes_and_metrics(deployment, simulator):
    scenes = await deployment.start()
    await scenes.call("ask", X)
    url = (await deployment.serve()).url
    async with http_client(url, "token-op") as http, http_client(url) as tenant:
        assert (await tenant.put("/v1/operator/cap", json={"amount": 9})).status_code == 401
        await http.put("/v1/operator/cap", json={"amount": 5})
        await http.put("/v1/operator/breakers/glm", json={"open": True})
        await http.put("/v1/operator/scenes/ask", json={"paused": True, "reason": "why"})
        assert (await http.get("/v1/operator/status")).json()["paused"] == {"ask": "why"}
        families = text_string_to_metric_families((await http.get("/metrics")).text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["scenecall_budget_cap",] == 5
    assert samples["scenecall_breaker_open", "glm"] == 1
    assert samples["scenecall_cost_total", "ok", "deepseek", "ask"] == float(simulator.bill)
    assert samples["scenecall_request_seconds_count", "deepseek"] == 1


@on_both_databases_slowly
async def test_the_webhook_fires_once_for_each_event_across_workers(
    deployment, simulator, receiver
):
    simulator.always(Reply("word " * 100), "openai")
    simulator.always(failure("no_balance"))
    deployment.scene(routes=[FLAT], max_output_tokens=130)
    deployment.scene("broke", critical=True)
    deployment.config["budget"]["daily"] = 0.02
    hook = {"SCENECALL_WEBHOOK_URL": f"{receiver.url}/hook-secret"}
    workers = await asyncio.gather(deployment.spawn(**hook), deployment.spawn(**hook))
    scenes = await deployment.connect()
    calls = [scenes.call(scene, X) for scene in ["ask"] * 30 + ["broke"] * 4]
    await asyncio.gather(*calls, return_exceptions=True)

    await eventually(lambda: not any(row.due_at for row in deployment.select(tables.alerts)))
    events = [(body["event"], body.get("percent")) for body in map(json.loads, receiver.bodies)]
    assert sorted(events) == [("breaker_open", None), ("budget", 80), ("budget", 100)]
    assert not any("hook-secret" in worker.log.read_text() for worker in workers)


async def test_a_webhook_that_fails_is_tried_again(deployment, receiver, monkeypatch):
    monkeypatch.setenv("SCENECALL_WEBHOOK_URL", receiver.url)
    monkeypatch.setattr(alerts, "FIRST_RETRY", alerts.FIRST_RETRY / 100)
    receiver.statuses = [500]
    await deployment.start()
    await deployment.cli("breaker", "open", "glm")
    await eventually(lambda: receiver.bodies)
    assert (receiver.statuses, len(receiver.bodies)) == ([], 1)


async def test_one_trace_links_caller_workflow_and_attempt(deployment, simulator, receiver):
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}
    deployment.write("own_worker.py", OWN_WORKER)
    worker = await deployment.spawn("own_worker.py", SCENECALL_LOG_FORMAT="json", **otel)
    trace_id = "0af7651916cd43dd8448eb211c80319c"
    async with http_client((await deployment.serve(**otel)).url) as http:
        reply = await http.post(
            "/v1/chat/completions",
            json={"model": "ask", "input": {"text": "a-private-question"}},
            headers={"traceparent": f"00-{trace_id}-b7ad6b7169203331-01"},
        )

    def spans():
        exports = map(ExportTraceServiceRequest.FromString, list(receiver.bodies))
        scopes = (scope for e in exports for r in e.resource_spans for scope in r.scope_spans)
        return {s.name: s for scope in scopes for s in scope.spans if s.trace_id.hex() == trace_id}

    wanted = {"StartWorkflow:SceneCall", "RunWorkflow:SceneCall", "chat deepseek-flash"}
    await eventually(lambda: wanted <= spans().keys())
    attributes = {a.key: a.value for a in spans()["chat deepseek-flash"].attributes}
    assert attributes["gen_ai.usage.input_tokens"].int_value == deployment.rows()[0].input_tokens
    assert attributes["scenecall.call_id"].string_value == reply.json()["id"]
    assert not any(b"a-private" in body or API_KEY.encode() in body for body in receiver.bodies)
    records = list(map(json.loads, worker.log.read_text().splitlines()))
    assert records[-1]["call_id"] == reply.json()["id"]


async def test_csv_is_safe_in_a_spreadsheet(deployment, simulator):
    scenes = await deployment.start()
    tenants = ["=1+1", "@x", " -2", '甲,"乙"\n丙']
    for tenant in tenants:
        await scenes.call("ask", X, tenant=tenant)
    text = (await deployment.cli("costs", "--by", "tenant", "--csv")).stdout
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert {row["tenant"] for row in rows} == {"'=1+1", "'@x", "' -2", tenants[-1]}
    assert sum(Decimal(row["cost"]) for row in rows) == simulator.bill


async def test_doctor_names_each_fault_and_its_fix(deployment, tmp_path):
    async def failed(**environment):
        done = await deployment.cli("doctor", "--json", **environment)
        found = {c["name"]: c["detail"] for c in json.loads(done.stdout) if c["state"] == "failed"}
        assert done.returncode == bool(found)
        assert "config" in found or "replaces the whole built-in price" in done.stdout
        return found

    deployment.provider(
        "deepseek", models={"deepseek-v4-pro": {"price": {"input": 9, "output": 27}}}
    )
    assert "scenecall worker" in (await failed())["workers"]
    await (await deployment.start()).call("ask", X)
    assert await failed() == {}
    deployment.write("prompts/ask/v1.txt", "[system]\n2026-12-25\n[user]\n{text}")
    elsewhere = f"sqlite:///{tmp_path / 'other.db'}"
    found = await failed(DEEPSEEK_API_KEY="", SCENECALL_DATABASE_URL=elsewhere)
    assert found.keys() == {"prompts", "keys", "workers"}
    assert "database" in await failed(SCENECALL_DATABASE_URL=f"sqlite:///{tmp_path}")
    deployment.config["budgte"] = 1
    assert (await failed()).keys() == {"config"}
    assert prices_check(datetime(2099, 1, 1, tzinfo=UTC)).state == "warning"
