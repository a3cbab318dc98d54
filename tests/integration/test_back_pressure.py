"""A provider that says "slow down" gets a queue, and no call fails. All at the shipped defaults."""

import asyncio
import json
import threading

import pytest

import scenecall
from scenecall.ledger import tables
from scenecall.testing import Reply, failure
from tests.deployment import DEEPSEEK, FLAT, eventually, http_client
from tests.postgres import on_both_databases_slowly
from tests.weather import Account, Blip, rate_limit


def call_many(scenes, count, scene="ask", **options):
    return asyncio.gather(*(scenes.call(scene, {"text": n}, **options) for n in range(count)))


def waiting(deployment):
    return deployment.select(tables.waiters)


def asked(request):
    return request.body["messages"][-1]["content"]


async def test_a_moment_of_429s_is_outlasted(deployment, simulator):
    simulator.always(Blip(1.5, rate_limit(retry_after=1)))
    scenes = await deployment.start()

    await call_many(scenes, 10)

    assert (await scenes.call("ask", {"text": "next"})).attempts == 1
    assert deployment.outcomes().count("ok") == 11 and "provider_error" in deployment.outcomes()
    deployment.assert_ledger_balances()


@pytest.mark.slow
async def test_a_batch_on_an_account_that_allows_five_at_once(deployment, simulator):
    simulator.always(account := Account(at_once=5, seconds=1))  # Its 429 does not say five.
    deployment.write("in.jsonl", "".join(f'{{"text": "{n}"}}\n' for n in range(100)))
    await deployment.start()

    done = await deployment.cli("batch", "ask", "in.jsonl", "--concurrency", "32", "--json")

    assert json.loads(done.stdout)["answered"] == 100
    assert 0 < account.refused <= 60
    deployment.assert_ledger_balances()


@on_both_databases_slowly
async def test_workers_share_a_learned_limit_and_it_recovers(deployment, simulator):
    simulator.always(account := Account(at_once=2, seconds=1))
    await deployment.start()
    scenes = await deployment.start()
    await call_many(scenes, 12)
    assert 0 < account.refused <= 20

    account.at_once, all_out = 100, threading.Barrier(8, timeout=50)
    simulator.always(lambda _: (all_out.wait(), Reply())[1])
    assert {result.attempts for result in await call_many(scenes, 8)} == {1}
    deployment.assert_ledger_balances()


async def test_status_and_metrics_show_the_limit_and_the_queue(deployment, simulator):
    release = threading.Event()
    deployment.stack.callback(release.set)
    simulator.script(*[lambda _: release.wait(120) and Reply()] * 2)
    simulator.always(rate_limit(message="over the concurrency limit of 2"))
    server = await deployment.serve()
    scenes = await deployment.start()
    calls = call_many(scenes, 6)

    async with http_client(server.url, "token-op") as http, asyncio.timeout(60):
        labels = '{model="deepseek-flash",provider="deepseek"}'
        wanted = {"concurrency_limit": 2.0, "requests_in_flight": 2.0, "queue_waiting": 4.0}
        lines = {f"scenecall_{name}{labels} {value}" for name, value in wanted.items()}
        while not lines <= set((await http.get("/metrics")).text.splitlines()):
            await asyncio.sleep(0.2)
        row = [DEEPSEEK, "closed", "2", "2", "4"]
        while row not in map(str.split, (await deployment.cli("status")).stdout.splitlines()):
            await asyncio.sleep(0.2)

    simulator.always(Reply())
    release.set()
    await calls


@pytest.mark.slow
async def test_a_provider_that_refuses_everything_is_given_up(deployment, simulator):
    simulator.always(failure("rate_limit"))
    deployment.scene("with_backup", routes=[DEEPSEEK, FLAT])
    scenes = await deployment.start()

    async with asyncio.timeout(60):  # Far short of the deadline.
        alone = [scenes.call("ask", {"text": "x"}) for _ in range(5)]
        backed, *failed = await asyncio.gather(
            scenes.call("with_backup", {"text": "x"}), *alone, return_exceptions=True
        )

    assert backed.provider == "other"
    assert {type(error.causes[DEEPSEEK]) for error in failed} == {scenecall.ProviderError}
    assert len(simulator.requests) <= 30


@on_both_databases_slowly
@pytest.mark.parametrize("scarce", ["slots", "budget"])
async def test_calls_leave_the_queue_in_order_of_arrival(deployment, simulator, scarce):
    release = threading.Event()
    deployment.stack.callback(release.set)
    simulator.script(lambda _: release.wait(120) and Reply(), kind="openai")
    deployment.scene(routes=[FLAT], max_output_tokens=100_000)  # A hold of just over 0.8.
    if scarce == "slots":
        deployment.provider("other", max_concurrent=1)
    else:
        deployment.config["budget"]["daily"] = 1
    await deployment.start()
    scenes = await deployment.start()
    handles = [await scenes.start("ask", {"text": 0})]
    await eventually(lambda: simulator.requests)
    handles += [await scenes.start("ask", {"text": n}) for n in range(1, 12)]
    await eventually(lambda: len(waiting(deployment)) == 11)

    release.set()
    await asyncio.gather(*(handle.result() for handle in handles))

    assert [int(asked(request)) for request in simulator.requests] == list(range(12))
    history = await scenes.client.get_workflow_handle(handles[-1].workflow_id).fetch_history()
    assert not any(event.HasField("timer_started_event_attributes") for event in history.events)
    assert waiting(deployment) == []


async def test_a_long_queue_leaves_the_workers_slots_to_other_calls(deployment, simulator):
    release = threading.Event()
    deployment.stack.callback(release.set)
    simulator.script(lambda _: release.wait(120) and Reply())
    deployment.provider("deepseek", max_concurrent=1)
    deployment.scene("elsewhere", routes=[FLAT])
    scenes = await deployment.start(max_concurrent_activities=6)
    queued = call_many(scenes, 10)
    await eventually(lambda: len(waiting(deployment)) == 9)

    assert (await scenes.call("elsewhere", {"text": "x"}, deadline=60)).provider == "other"

    release.set()
    assert {result.attempts for result in await queued} == {1}


async def test_a_stopping_worker_hands_its_queue_over(deployment, simulator):
    release = threading.Event()
    deployment.stack.callback(release.set)
    simulator.script(lambda _: release.wait(120) and Reply())
    deployment.provider("deepseek", max_concurrent=1)
    await deployment.start()
    scenes = await deployment.connect()
    first = await scenes.start("ask", {"text": "first"})
    await eventually(lambda: simulator.requests)

    async with asyncio.timeout(45), await deployment.worker():  # It would be given 65 s to stop.
        queued = call_many(scenes, 8)
        await eventually(lambda: len(waiting(deployment)) == 8)

    release.set()
    await asyncio.gather(first.result(), queued)
    assert deployment.outcomes() == ["ok"] * 9
