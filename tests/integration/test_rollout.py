"""Pins, canaries' shares, feedback and golden cases, each on two running workers."""

import asyncio
import json

import pytest
from temporalio.worker import Replayer

import scenecall
from scenecall.ledger import tables
from scenecall.testing import Reply
from tests.deployment import FLAT, PROMPT, histories, http_client
from tests.two_workers import two_workers

X = {"text": "x"}
OWN_MODEL = f"---\nmodel: {FLAT}\noutput: {{schema: {{city: string}}}}\n---\n{{{{text}}}}"


@pytest.fixture
def versions(deployment):
    for version in ("v2", "v3"):
        deployment.write(f"prompts/ask/{version}.txt", f"{PROMPT}{version}\n")


async def test_the_commands_act_on_both_workers_from_the_next_call(
    deployment, versions, served_by_both
):
    deployment.scene(version="v2", canary={"version": "v3", "percent": 100})
    scenes = await two_workers(deployment)
    assert await served_by_both(scenes) == {"v3"}
    for command, version in [
        (["pin", "ask", "--version", "v1"], "v1"),
        (["unpin", "ask"], "v3"),
        (["canary", "ask", "stop"], "v2"),
        (["canary", "ask", "reset"], "v3"),
    ]:
        assert (await deployment.cli(*command, "--reason", "演练")).returncode == 0
        assert await served_by_both(scenes) == {version}
    for wrong in (["pin", "ask", "--version", "v9"], ["canary", "ask", "nan"]):
        assert (await deployment.cli(*wrong)).returncode == 2
    actions = deployment.select(tables.actions)
    assert [action.reason for action in actions] == ["演练"] * 4
    assert actions[0].action == "pinned scene ask to ask v1"
    deployment.assert_ledger_balances()


async def test_the_routes_act_on_both_workers_and_the_pages_say_so(
    deployment, versions, served_by_both, simulator
):
    deployment.write("prompts/ask/own.prompt", OWN_MODEL)
    deployment.config["default_routes"] = ["deepseek/deepseek-flash"]
    deployment.scene(version="v2", routes=None, canary={"version": "v3", "percent": 0})
    scenes, server = await asyncio.gather(two_workers(deployment), deployment.serve())
    pin, canary = "/v1/operator/scenes/ask/pin", "/v1/operator/scenes/ask/canary"
    async with http_client(server.url, "token-op") as http, http_client(server.url) as tenant:
        assert (await tenant.put(pin, json={"version": "v1"})).status_code == 401
        assert (await http.put(pin, json={"version": "v9"})).status_code == 400
        assert (await http.put(canary, json={"percent": 101})).status_code == 400

        await http.put(canary, json={"percent": 100})
        assert await served_by_both(scenes) == {"v3"}
        assert "ask v3, for 100%" in (await http.get("/scenes/ask")).text

        done = await http.put(pin, json={"version": "own", "reason": "<b>why</b>"})
        assert "gets no calls" in done.json()["notes"][0]
        assert await served_by_both(scenes) == {"own"}
        assert deployment.rows()[-1].provider == "other"
        for path in ("/", "/scenes/ask"):
            page = (await http.get(path)).text
            assert "is pinned to ask own" in page
            assert "&lt;b&gt;why" in page

        # The pinned version answers in JSON, which a stream holds back until it is valid.
        simulator.script(Reply("Not JSON."), Reply('{"city": "Paris"}'), kind="openai")
        chat = {"model": "ask", "messages": [{"role": "user", "content": "x"}], "stream": True}
        streamed = (await tenant.post("/v1/chat/completions", json=chat)).text
        assert "Paris" in streamed
        assert "Not JSON" not in streamed

        assert (await http.delete(pin)).status_code == 200
        await http.put(canary, json={"percent": None})
        assert await served_by_both(scenes) == {"v2"}
        assert (await http.get("/v1/operator/status")).json()["changed_scenes"] == []

        answered = await tenant.post("/v1/chat/completions", json=chat | {"stream": False})
        call_id = answered.json()["id"]
        route, given = f"/v1/calls/{call_id}/feedback", {"score": -1, "comment": "<i>差</i>"}
        async with http_client(server.url, "token-b") as other:
            assert (await other.post(route, json=given)).status_code == 404
        assert (await tenant.post(route, json={"score": 1e9})).status_code == 400
        assert (await tenant.post(route, json=given)).json() == given | {"call_id": call_id}
        for path in ("/scenes/ask", f"/calls/{call_id}"):
            assert "&lt;i&gt;差" in (await http.get(path)).text
        copied = await http.post(f"/v1/operator/calls/{call_id}/golden-case")
        assert copied.json()["case"] == {"id": call_id, "input": X}


async def test_a_worker_that_lacks_the_pinned_version_passes_its_calls_on(
    deployment, served_by_both
):
    await deployment.start()
    deployment.write("prompts/ask/v2.txt", PROMPT + "Be kind.\n")
    scenes = await deployment.start()
    await deployment.cli("pin", "ask", "--version", "v2")
    assert await served_by_both(scenes) == {"v2"}

    (deployment.root / "prompts/ask/v2.txt").unlink()
    doctor = await deployment.cli("doctor", "--json")
    [check] = [check for check in json.loads(doctor.stdout) if check["name"] == "pin"]
    assert (doctor.returncode, check["state"]) == (1, "failed")
    assert "no version 'v2'" in check["detail"]


async def test_a_batch_runs_the_pinned_version_and_an_evaluation_its_own(deployment, versions):
    deployment.scene(version="v2")
    await two_workers(deployment)
    await deployment.cli("pin", "ask", "--version", "v1")
    deployment.write("in.jsonl", '{"text": "a"}\n{"text": "b"}\n')
    assert (await deployment.cli("batch", "ask", "in.jsonl")).returncode == 0
    assert [row.prompt_version for row in deployment.rows()] == ["v1", "v1"]

    call_id = deployment.rows()[0].call_id
    assert (await deployment.cli("golden", "add", call_id, "--regex", ".")).returncode == 0
    report = json.loads((await deployment.cli("eval", "ask", "--json")).stdout)
    assert (report["candidate"]["version"], report["current"]["version"]) == ("v2", "v1")
    assert [row.prompt_version for row in deployment.rows()[2:]] == ["v2", "v1"]
    listed = json.loads((await deployment.cli("prompts", "list", "--json")).stdout)
    assert {r["version"]: r["scenes"] for r in listed} == {"v1": "ask (pinned)", "v2": "", "v3": ""}

    # An evaluation's own worker takes no live call, so it does not make a version fit to pin.
    deployment.write("prompts/ask/v4.txt", f"{PROMPT}v4\n")
    assert (await deployment.cli("eval", "ask", "--version", "v4")).returncode == 0
    assert "no worker has loaded" in (await deployment.cli("pin", "ask", "--version", "v4")).stderr


async def test_feedback_is_compared_by_version_and_its_call_becomes_a_case(
    deployment, versions, monkeypatch
):
    deployment.scene(canary={"version": "v2", "percent": 50})
    without_ledger = await two_workers(deployment)
    results = await asyncio.gather(
        *(without_ledger.call("ask", {"text": f"第{n}"}, user=f"u{n}") for n in range(6))
    )
    good = [result.call_id for result in results if result.prompt_version == "v1"]
    bad = [result.call_id for result in results if result.prompt_version == "v2"]
    await asyncio.gather(*(without_ledger.feedback(call_id, score=1) for call_id in good))
    with pytest.raises(scenecall.UnknownCall):
        await without_ledger.feedback(good[0], score=0, tenant="acme")
    query = f"TaskQueue = '{deployment.queue}' AND WorkflowType = 'SceneFeedback'"
    replayer = Replayer(workflows=[], plugins=[scenecall.ScenecallPlugin()])
    for history in await histories(without_ledger.client, query):
        await replayer.replay_workflow(history)

    def with_ledger():
        # No worker polls this queue, so only the ledger can take it.
        with scenecall.connect_blocking(deployment.save(), task_queue="unserved") as scenes:
            scenes.feedback(bad[0], score=0, comment="答非所问")

    monkeypatch.setenv("TEMPORAL_ADDRESS", deployment.address)
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    await asyncio.to_thread(with_ledger)

    report = json.loads((await deployment.cli("prompts", "compare", "ask", "--json")).stdout)
    scores = [(v["version"], v["scores"], v["mean_score"]) for v in report["versions"]]
    assert scores == [("v1", len(good), 1), ("v2", 1, 0)]
    assert "答非所问" in (await deployment.cli("prompts", "compare", "ask")).stdout

    assert (await deployment.cli("golden", "add", bad[0])).returncode == 2
    await deployment.cli("golden", "add", bad[0], "--field", "n=3", "--contains", "好")
    number = [result.call_id for result in results].index(bad[0])
    assert json.loads((deployment.root / "golden/ask.jsonl").read_text("utf-8")) == {
        "id": bad[0],
        "input": {"text": f"第{number}"},
        "expect": {"contains": ["好"], "fields": {"n": 3}},
    }
    assert bad[0] in deployment.select(tables.actions)[-1].action
