"""Embeddings through Temporal: lists, flows, HTTP and the commands."""

import asyncio
import json
from datetime import timedelta

import openai
import pytest
from temporalio.client import WorkflowFailureError
from temporalio.worker import Replayer

import scenecall
from scenecall.ledger import client_retries, erasure
from scenecall.project import Project
from scenecall.simulator.embeddings import vector_of
from scenecall.testing import Reply, failure
from scenecall.workflows import pacing
from tests.deployment import eventually, histories, history_bytes, http_client
from tests.integration.embedding_flow import Index
from tests.ledger import hash_key

QWEN = "qwen/text-embedding-v4"


@pytest.fixture(autouse=True)
def vectors_scene(deployment, simulator, monkeypatch):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    qwen = {"kind": "qwen", "base_url": simulator.url("qwen"), "api_key_env": None}
    deployment.config["providers"]["qwen"] = qwen
    deployment.config["scenes"]["vectors"] = {"kind": "embedding", "routes": [QWEN]}


def numbered(count):
    return [f"t{n}" for n in range(count)]


def expected(texts, dimensions):
    return [vector_of(text, dimensions) for text in texts]


async def test_a_list_fails_over_by_part_and_no_part_is_bought_twice(deployment, simulator):
    deployment.provider("other", models={"text-embedding-v4": {"price": {"input": 0.5}}})
    deployment.config["scenes"]["vectors"]["routes"].append("other/text-embedding-v4")
    scenes, texts = await deployment.start(), numbered(35)
    options = {"dimensions": 64, "key": "k", "tenant": deployment.tenant, "user": "u"}

    def refuses_the_second(body):
        return failure("bad_request", "qwen") if "t10" in body["input"] else Reply()

    simulator.always(refuses_the_second, "qwen")
    simulator.script(failure("bad_request", "openai"), kind="openai")
    with pytest.raises(scenecall.RoutesExhausted) as failed:
        await scenes.embed("vectors", texts, **options)
    assert failed.value.cost == deployment.total > 0

    result = await scenes.embed("vectors", texts, **options)
    assert result.vectors == expected(texts, 64) and len(result.call_ids) == 4
    assert deployment.outcomes().count("ok") == 4 and result.cost == simulator.bill
    assert {row.root_flow for row in deployment.rows()} == {None}
    with pytest.raises(scenecall.IdempotencyConflict):
        await scenes.embed("vectors", [*texts, "more"], **options)
    with pytest.raises(scenecall.InvalidInput, match="max_input_tokens"):
        await scenes.embed("vectors", [*texts, "长" * 7000])
    with pytest.raises(scenecall.BudgetExceeded):
        await scenes.embed("vectors", texts, flow="f", flow_budget=0)
    assert result.cost == simulator.bill

    one = await scenes.embed("vectors", "甲", flow="g")
    assert (one.vectors, one.dimensions) == (expected("甲", 1024), 1024)
    await deployment.database.write(erasure.erase_user, "u", None)
    with pytest.raises(scenecall.AnswerErased):
        await scenes.vectors(result.call_ids)
    deployment.assert_ledger_balances()


async def test_flows_and_a_client_with_no_ledger(deployment, monkeypatch):
    scenes = await deployment.start(workflows=[Index])
    small = await deployment.run_flow(scenes, Index, 12, 64)
    assert await small.result() == {"last": vector_of("t11", 64), "spent": True}

    large = await deployment.run_flow(scenes, Index, 130, 2048)
    call_ids = (await large.result())["call_ids"]
    runs = await histories(scenes.client, f'TaskQueue = "{deployment.queue}"')
    assert sum(map(history_bytes, runs)) < 130 * 2048 * 4 / 2
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()))
    replayer = Replayer(workflows=[Index], plugins=[plugin])
    for run in runs:
        if run.workflow_id.endswith("-list") or run.workflow_id == large.id:
            await replayer.replay_workflow(run)

    monkeypatch.delenv("SCENECALL_DATABASE_URL")
    remote = await deployment.connect()
    assert not remote.home.has_ledger
    assert await remote.vectors(call_ids) == expected(numbered(130), 2048)
    assert (await remote.embed("vectors", ["甲", "乙"])).vectors == expected("甲乙", 1024)


async def test_cancelling_a_flow_stops_its_parts(deployment, simulator):
    scenes = await deployment.start(workflows=[Index])
    simulator.script(Reply(), kind="qwen")
    simulator.always(Reply(delay=60), "qwen")
    flow = await deployment.run_flow(scenes, Index, 200, 64)
    await eventually(lambda: len(simulator.requests) == 17)
    await flow.cancel()
    await eventually(lambda: deployment.outcomes().count("cancelled") == 16)
    await histories(scenes.client, f'TaskQueue = "{deployment.queue}"')
    assert len(simulator.requests) == 17
    deployment.assert_ledger_balances()


async def test_the_stock_client_and_the_dashboard(deployment, simulator):
    await deployment.start()
    server, texts = await deployment.serve(), numbered(12)
    async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="token-a") as client:
        flow = {"Scenecall-Flow": "f"}
        create = client.embeddings.create
        made = await create(model="vectors", input=texts, dimensions=64, extra_headers=flow)
        assert [item.embedding for item in made.data] == expected(texts, 64)
        assert made.usage.total_tokens == 12
        floats = await create(model="vectors", input="甲", encoding_format="float", user="u")
        assert floats.data[0].embedding == vector_of("甲", 1024)
        with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length"):
            await create(model="vectors", input=[[1, 2]])
        with pytest.raises(openai.BadRequestError, match="is a chat"):
            await create(model="ask", input="x")
        with pytest.raises(openai.BadRequestError, match="cannot chat"):
            asked = [{"role": "user", "content": "x"}]
            await client.chat.completions.create(model="vectors", messages=asked)
        assert "vectors" in [model.id async for model in client.models.list()]
    labels = [(row.tenant, row.root_flow, row.user_id) for row in deployment.rows()]
    assert labels == [("acme", "f", None), ("acme", "f", None), ("acme", None, "u")]

    async with http_client(server.url) as http:
        for tried in "01":
            body = {"model": "vectors", "input": numbered(11)}
            await http.post("/v1/embeddings", json=body, headers={"x-stainless-retry-count": tried})
        assert len(simulator.requests) == 5
    async with http_client(server.url, "token-op") as http:
        for path in ("/", "/scenes/vectors", f"/calls/{made.scenecall['call_id']}"):
            assert "vectors" in (await http.get(path)).raise_for_status().text


@pytest.mark.long
async def test_the_commands(deployment, simulator):
    await deployment.start()
    deployment.write("a.csv", "id,text\n1,甲\n2,乙\n")
    deployment.write("a.jsonl", '{"id": 1, "text": "甲"}\n{"input": {"text": "乙"}}\n')
    for file in ("a.csv", "a.jsonl"):
        done = await deployment.cli("batch", "vectors", file, "--name", "a")
        assert done.returncode == 0, done.stderr
        lines = list(map(json.loads, (deployment.root / "a.out.jsonl").read_text().splitlines()))
        assert [line["vector"] for line in lines] == expected("甲乙", 1024)
    assert len(simulator.requests) == 2

    check, shown, evaluated, live = await asyncio.gather(
        deployment.cli("prompts", "check"),
        deployment.cli("calls", lines[0]["call_id"]),
        deployment.cli("eval", "vectors"),
        deployment.cli("doctor", "--live"),
    )
    assert check.returncode == 0, check.stdout
    assert "1 x 1,024 numbers" in shown.stdout
    assert "no prompt to evaluate" in evaluated.stderr
    assert "made vectors, 10 of 1024 dimensions" in live.stdout


@pytest.mark.slow
async def test_2048_texts_at_2048_dimensions(deployment, simulator):
    scenes = await deployment.start()
    texts = [f"{n}{'文' * 300}" for n in range(2048)]
    result = await scenes.embed("vectors", texts, dimensions=2048)

    assert result.vectors == expected(texts, 2048)
    assert result.cost == simulator.bill
    deployment.assert_ledger_balances()


@pytest.mark.slow
async def test_a_killed_worker_loses_only_the_parts_in_flight(deployment, simulator):
    worker, texts = await deployment.spawn(), numbered(60)
    simulator.script(*[Reply()] * 4, *[Reply(delay=60)] * 2, kind="qwen")
    scenes = await deployment.connect()
    embedding = asyncio.create_task(scenes.embed("vectors", texts, dimensions=64))
    await eventually(
        lambda: len(simulator.requests) == 6 and deployment.outcomes().count("ok") == 4
    )
    worker.kill()
    await deployment.start()

    result = await embedding
    assert result.vectors == expected(texts, 64) and result.cost == deployment.total
    assert sorted(deployment.outcomes()) == ["lost"] * 2 + ["ok"] * 6
    deployment.assert_ledger_balances()


async def test_a_flow_buys_no_vectors_that_its_history_could_not_hold(
    deployment, simulator, monkeypatch
):
    monkeypatch.setattr(pacing, "MAX_HISTORY_BYTES", 1_000_000)
    scenes = await deployment.start(workflows=[Index])

    with pytest.raises(WorkflowFailureError) as failed:
        await (await deployment.run_flow(scenes, Index, 128, 2048)).result()

    assert (failed.value.cause.type, simulator.requests) == ("FlowTooLarge", [])


async def test_a_retry_finds_a_list_whose_first_part_was_answered_long_ago(deployment, monkeypatch):
    async def key(retries):
        return await deployment.database.write(
            client_retries.key_for, "body", retries, hash_key, 600
        )

    monkeypatch.setattr(client_retries, "AFTER_THE_ANSWER", timedelta(0))
    scenes = await deployment.start()
    await scenes.embed("vectors", numbered(11), key=(first := await key(0)))

    assert await key(1) == first
