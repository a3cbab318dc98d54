"""A call that goes well, and the requests that are refused before any spend."""

import asyncio
import json
from datetime import UTC, date
from decimal import Decimal

import pytest
from temporalio.client import WorkflowFailureError

import scenecall
from scenecall.testing import Reply
from tests.deployment import API_KEY, DEAR, DEEPSEEK, FLAT, GLM, eventually
from tests.postgres import on_both_databases


@on_both_databases
async def test_a_call_is_answered_priced_and_labelled(deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply("Paris", served_model="deepseek-flash-0901"))

    result = await scenes.call("ask", {"text": "法国?"}, tenant="t", user="u", tags={"ab": "b"})

    assert (result.text, result.output, result.attempts) == ("Paris", None, 1)
    assert (result.provider, result.model) == ("deepseek", "deepseek-flash")
    assert isinstance(result.cost, Decimal) and result.cost == simulator.bill > 0
    (row,) = deployment.rows(result.call_id)
    assert (row.scene, row.prompt_id, row.prompt_version) == ("ask", "ask", "v1")
    assert (row.attempt, row.reason, row.outcome, row.sent) == (1, "first", "ok", True)
    assert (row.tenant, row.user_id, row.tags) == ("t", "u", {"ab": "b"})
    assert (row.served_model, row.http_status) == ("deepseek-flash-0901", 200)
    assert row.started_at.tzinfo == UTC and isinstance(row.budget_day, date)
    assert row.provider_request_id and row.rate_output in ("8", "4")
    deployment.assert_ledger_balances()


async def test_the_prefix_is_the_same_bytes_and_hits_the_cache(deployment, simulator):
    scenes = await deployment.start()
    turns = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]

    first = await scenes.call("ask", {"text": "one"})
    second = await scenes.call("ask", {"text": "two"}, messages=turns, user="u")

    one, two = (request.body for request in simulator.requests)
    assert two["messages"] == [one["messages"][0], *turns, {"role": "user", "content": "two"}]
    assert "user_id" not in two and "user" not in two
    assert first.cached_input_tokens == 0 < second.cached_input_tokens
    assert len({row.prefix_hash for row in deployment.rows()}) == 1
    deployment.assert_ledger_balances()


async def test_an_unfiled_route_needs_no_key_and_sends_nothing(deployment, simulator):
    deployment.scene(routes=[GLM])
    scenes = await deployment.start()

    with pytest.raises(scenecall.RoutesExhausted) as raised:
        await scenes.call("ask", {"text": "hi"})

    assert isinstance(raised.value.causes[GLM], scenecall.ProviderNotFiled)
    (row,) = deployment.rows(raised.value.call_id)
    assert (row.outcome, row.sent, row.cost_nanos, row.prompt_version) == (
        "not_filed",
        False,
        0,
        "v1",
    )
    assert simulator.requests == []


@pytest.mark.usefixtures("glm_filed")
async def test_config_alone_turns_glm_on_with_its_filing_number(deployment, simulator):
    deployment.provider("glm", filed_models={"glm-5.3-flash": "测试备案号-1"})
    deployment.scene(routes=["glm/glm-5.2", GLM], temperature=1.5)
    scenes = await deployment.start()

    result = await scenes.call("ask", {"text": "hi"})

    assert (result.model, result.filing_number) == ("glm-5.3-flash", "测试备案号-1")
    assert deployment.outcomes() == ["not_filed", "ok"]
    assert deployment.rows()[1].reasoning_tokens > 0
    assert simulator.requests[0].headers["authorization"] == "Bearer glm-test-key"
    deployment.assert_ledger_balances()


@pytest.mark.usefixtures("glm_filed")
async def test_a_long_input_is_priced_at_its_tier(deployment):
    deployment.scene(routes=["glm/glm-5.1"], max_input_tokens=100_000)
    scenes = await deployment.start()

    await scenes.call("ask", {"text": "short"})
    await scenes.call("ask", {"text": "word " * 30_000})

    assert [row.rate_input for row in deployment.rows()] == ["6", "8"]
    deployment.assert_ledger_balances()


async def test_each_row_has_its_own_routes_price(deployment, simulator):
    deployment.scene(routes=[FLAT, DEAR], attempts_per_route=1)
    scenes = await deployment.start()
    cut = Reply("Par", finish_reason="aborted")
    simulator.script(cut, Reply("Paris", served_model="dear-2026-09-01"), kind="openai")

    result = await scenes.call("ask", {"text": "hi"})

    assert [(r.model, r.rate_output) for r in deployment.rows()] == [("flat", "8"), ("dear", "80")]
    assert result.cost == simulator.bill
    deployment.assert_ledger_balances()


async def test_openai_variables_never_reach_another_provider(deployment, simulator, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "leaked")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: leaked\nAuthorization: Bearer leaked")
    deployment.scene("keyless", routes=[FLAT])
    scenes = await deployment.start()

    await scenes.call("ask", {"text": "hi"})
    await scenes.call("keyless", {"text": "hi"})

    assert simulator.requests[0].headers["authorization"] == f"Bearer {API_KEY}"
    assert "leaked" not in json.dumps([request.headers for request in simulator.requests])


@pytest.mark.parametrize(
    ("scene", "values", "options", "error", "words"),
    [
        ("nope", {"text": "hi"}, {}, scenecall.UnknownScene, "The scenes are: ask"),
        ("a b", {"text": "hi"}, {}, scenecall.UnknownScene, "name"),
        ("ask", {}, {}, scenecall.InvalidInput, "needs a value for: text"),
        ("ask", {"text": "字" * 7000}, {}, scenecall.InvalidInput, "max_input_tokens 3,700"),
        ("ask", {"text": "x" * 3_000_000}, {}, scenecall.InvalidInput, "the limit is 1,500,000"),
        ("small", {"text": "hi"}, {}, scenecall.InvalidInput, "max_system_tokens 10"),
        ("dated", {"text": "hi"}, {}, scenecall.VolatilePrefix, "v1.txt:2: date '2026-12-25'"),
        (
            *("ask", {"text": "hi"}, {"messages": [{"role": "user", "content": "x" * 20_000}]}),
            *(scenecall.InvalidInput, "max_input_tokens"),
        ),
        (
            *("ask", {"text": "hi"}, {"output_schema": {"$ref": "other.json"}}),
            *(scenecall.InvalidInput, "other.json"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_refused_before_any_spend(deployment, scene, values, options, error, words):
    deployment.write("prompts/dated/v1.txt", "[system]\nToday is 2026-12-25.\n[user]\n{text}")
    deployment.scene("dated", prompt="dated")
    deployment.scene("small", max_system_tokens=10)
    scenes = await deployment.start()

    with pytest.raises(error, match=words):
        await scenes.call(scene, values, **options)

    assert deployment.simulator.requests == []


@pytest.mark.parametrize(("mode", "warned"), [("warn", True), ("off", False)])
async def test_other_prefix_modes_let_the_call_go(deployment, monkeypatch, caplog, mode, warned):
    monkeypatch.setenv("LLM_CACHE_PREFIX_MODE", mode)
    deployment.write("prompts/ask/v1.txt", "[system]\nServe {user_name}.\n[user]\n{text}")
    scenes = await deployment.start()

    await scenes.call("ask", {"text": "hi", "user_name": "A"})

    assert deployment.simulator.requests[0].body["messages"][0]["content"] == "Serve A."
    assert ("volatile placeholder" in caplog.text) is warned


async def test_an_override_switches_the_version(deployment, simulator, monkeypatch):
    deployment.write("prompts/ask/v2.txt", "[system]\nBe kind.\n[user]\n{text}")
    monkeypatch.setenv("LLM_SCENE_OVERRIDES_JSON", '{"ask": {"version": "v2"}}')
    scenes = await deployment.start()

    result = await scenes.call("ask", {"text": "hi"})

    assert result.prompt_version == deployment.rows()[0].prompt_version == "v2"
    assert simulator.requests[0].body["messages"][0]["content"] == "Be kind."


@on_both_databases
async def test_nul_and_half_a_surrogate_pair_are_recorded_anywhere(deployment, simulator):
    odd = "a\x00b\ud83dc"
    scenes = await deployment.start()
    simulator.script(
        Reply(status=500, body={"error": {"message": odd}}), Reply(odd, served_model=odd)
    )

    result = await scenes.call("ask", {"text": odd}, tags={odd: odd}, user=odd, key=odd)

    assert result.text == "a\ufffdb\ufffdc"
    assert deployment.outcomes() == ["provider_error", "ok"]
    deployment.assert_ledger_balances()


async def test_a_3_mb_answer_is_paid_for_once_and_kept(deployment, simulator):
    deployment.scene(routes=[DEEPSEEK, FLAT], max_output_tokens=1_000_000)
    scenes = await deployment.start()
    simulator.always(Reply("x" * 3_000_000))

    with pytest.raises(scenecall.AnswerTooLarge) as raised:
        await scenes.call("ask", {"text": "hi"})

    assert raised.value.cost == simulator.bill and len(simulator.requests) == 1
    shown = await deployment.cli("calls", raised.value.call_id, "--json")
    assert len(json.loads(shown.stdout)["attempts"][0]["answer"]) == 3_000_000


async def test_a_handle_reports_and_is_found_again_by_id(deployment, simulator):
    scenes = await deployment.connect()
    handle = await scenes.start("ask", {"text": "hi"})
    assert await handle.status() == "running"

    await deployment.start()
    result = await (await deployment.connect()).handle(handle.call_id).result()

    assert result.call_id == handle.call_id
    await handle.cancel()
    assert await handle.status() == "succeeded"


async def test_the_blocking_client_serves_threads(deployment, simulator, monkeypatch):
    await deployment.start()
    monkeypatch.setenv("TEMPORAL_ADDRESS", deployment.address)
    simulator.always(lambda body: Reply(body["messages"][-1]["content"].upper()))

    with scenecall.connect_blocking(deployment.save()) as scenes:
        calls = (asyncio.to_thread(scenes.call, "ask", {"text": text}) for text in "abc")
        assert [result.text for result in await asyncio.gather(*calls)] == ["A", "B", "C"]

        simulator.always(Reply(delay=60))
        handle = scenes.start("ask", {"text": "slow"})
        await eventually(lambda: len(simulator.requests) == 4)
        handle.cancel()
        with pytest.raises(scenecall.CallCancelled):
            await asyncio.to_thread(handle.result)
        assert handle.status() == "cancelled"


@pytest.mark.parametrize("arguments", [[], ["ask"], [{"scene": 1}], [{"scene": "ask", "key": ""}]])
async def test_an_unreadable_argument_fails_the_workflow(deployment, arguments):
    scenes = await deployment.start()

    with pytest.raises(WorkflowFailureError):
        await scenes.client.execute_workflow(
            "SceneCall", args=arguments, id=deployment.queue, task_queue=deployment.queue
        )
