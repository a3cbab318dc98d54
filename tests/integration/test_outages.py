"""A degraded provider is retried, and one that is down is left alone. At the shipped defaults."""

import asyncio
import json
import time
from collections import Counter

import pytest

import scenecall
from scenecall.testing import Reply, failure
from tests.deployment import DEAR, DEEPSEEK, FLAT
from tests.flows import Ask, FanOut
from tests.weather import Blip, Flaky

PATIENCE_SECONDS = 15


async def trickle(scenes, count, a_second):
    """Return each call's result or error, with the seconds that its caller waited."""

    async def call(number):
        await asyncio.sleep(number / a_second)
        began = time.monotonic()
        try:
            ending = await scenes.call("ask", {"text": number})
        except scenecall.SceneError as error:
            ending = error
        return ending, time.monotonic() - began

    return zip(*await asyncio.gather(*map(call, range(count))), strict=True)


async def breakers(deployment):
    status = json.loads((await deployment.cli("status", "--json")).stdout)
    return {provider["provider"]: provider for provider in status["providers"]}


@pytest.mark.slow
async def test_calls_are_answered_while_half_of_all_requests_fail(deployment, simulator):
    simulator.always(Flaky(0.5))
    scenes = await deployment.start()

    endings, _ = await trickle(scenes, 120, a_second=4)

    # Three tries each would answer about 105.
    assert sum(isinstance(ending, scenecall.CallResult) for ending in endings) >= 110
    deployment.assert_ledger_balances()


@pytest.mark.slow
async def test_a_real_outage_is_left_alone_and_callers_hear_of_it(deployment, simulator):
    simulator.always(failure("overloaded"))
    scenes = await deployment.start()

    endings, seconds = await trickle(scenes, 80, a_second=4)

    assert {type(ending) for ending in endings} == {scenecall.RoutesExhausted}
    assert len(simulator.requests) <= 40
    assert max(seconds) < 3 * PATIENCE_SECONDS  # The deadline is 600.
    assert (await breakers(deployment))["deepseek"]["breaker"] != "closed"
    simulator.always(Reply())
    await scenes.call("ask", {"text": "it is back"})
    assert (await breakers(deployment))["deepseek"]["breaker"] == "closed"


@pytest.mark.slow
async def test_a_blip_is_outlasted_even_if_answers_are_slow(deployment, simulator):
    simulator.always(Blip(4, failure("overloaded"), afterwards=Reply(delay=PATIENCE_SECONDS + 2)))
    scenes = await deployment.start()

    await asyncio.gather(*(scenes.call("ask", {"text": n}) for n in range(10)))

    deployment.assert_ledger_balances()


async def test_a_flow_outlasts_an_outage_that_a_direct_call_gives_up_on(deployment, simulator):
    simulator.always(failure("overloaded"))
    deployment.scene(patience_seconds=2)
    scenes = await deployment.start(workflows=[FanOut])
    flow = await deployment.run_flow(scenes, FanOut, [Ask(), Ask()])

    while len(simulator.requests) < 12:
        with pytest.raises(scenecall.RoutesExhausted):
            await scenes.call("ask", {"text": "direct"})
    simulator.always(Reply("back"))

    assert await flow.result() == ["back", "back"]


@pytest.mark.slow
async def test_a_hung_primary_fails_over_after_the_first_wave(deployment, simulator):
    simulator.always(Reply(delay=600, keep_alive=b"\n"))
    deployment.scene(routes=[DEEPSEEK, FLAT], deadline_seconds=20)
    scenes = await deployment.start()

    async def wave():
        calls = (scenes.call("ask", {"text": n}) for n in range(10))
        endings = await asyncio.gather(*calls, return_exceptions=True)
        return Counter(getattr(ending, "provider", type(ending)) for ending in endings)

    assert await wave() == {scenecall.DeadlineExceeded: 10}
    assert await wave() == {"other": 10}
    await asyncio.sleep(6)  # Past the cooldown, so that this wave has a probe.
    assert await wave() == {"other": 10}
    assert sum(request.kind == "deepseek" for request in simulator.requests) > 10


async def test_a_stop_sequence_that_empties_the_answer_harms_no_one_else(deployment, simulator):
    simulator.always(lambda body: Reply("" if "stop" in body else "fine"))
    scenes = await deployment.start()

    emptied = (scenes.call("ask", {"text": "x"}, config={"stop": ["f"]}) for _ in range(4))
    endings = await asyncio.gather(*emptied, return_exceptions=True)

    assert {type(ending) for ending in endings} == {scenecall.RoutesExhausted}
    assert (await breakers(deployment))["deepseek"]["failures"] == 0
    assert (await scenes.call("ask", {"text": "x"})).attempts == 1


async def test_a_broken_model_leaves_its_providers_other_models_open(deployment, simulator):
    broken = failure("server_error", "openai")
    simulator.always(lambda body: broken if body["model"] == "dear" else Reply(), "openai")
    deployment.provider("other", breaker={"failures": 2, "cooldown_seconds": 600})
    deployment.scene(routes=[DEAR, FLAT])
    scenes = await deployment.start()

    for _ in range(2):
        assert (await scenes.call("ask", {"text": "x"})).model == "flat"

    assert deployment.outcomes()[-2:] == ["breaker_open", "ok"]
    models = (await breakers(deployment))["other"]["models"]
    assert {m["model"]: m["breaker"] for m in models} == {"dear": "open", "flat": "closed"}
    await deployment.cli("breaker", "reset", "other")
    assert (await breakers(deployment))["other"]["breaker"] == "closed"
