import asyncio
import threading
from datetime import UTC, datetime, timedelta

import pytest

import scenecall
from scenecall.ledger import attempts, erasure, tables
from scenecall.ledger.database import Database
from scenecall.simulator.script import error_reply
from scenecall.testing import Reply
from tests.deployment import CITY, eventually, http_client
from tests.integration.test_batch import results, write_lines
from tests.integration.test_conversations import ASKS, WEATHER, results_for, said
from tests.postgres import on_both_databases

SECRET = "a-private-matter"


def stored_anywhere(deployment):
    rows = (row for table in tables.metadata.sorted_tables for row in deployment.select(table))
    return any(SECRET in str(tuple(row)) for row in rows)


@on_both_databases
async def test_erasing_a_user_leaves_the_money_and_no_text(deployment, simulator):
    simulator.script(
        Reply(f'{{"{SECRET}": 1}}', chunk_delay=0.05), Reply(f'{{"city": "{SECRET}"}}')
    )
    scenes = await deployment.start()
    theirs = {"user": "u", "tenant": "acme", "key": deployment.queue, "output_schema": CITY}
    erased = await scenes.call("ask", {"text": SECRET}, stream=True, **theirs)
    kept = await scenes.call("ask", {"text": "kept"}, user="u", tenant="other")
    assert stored_anywhere(deployment)

    assert "1 calls" in (await deployment.cli("erase", "--user", "u", "--tenant", "acme")).stdout
    assert not stored_anywhere(deployment)
    deployment.assert_ledger_balances()
    assert "not kept" in (await deployment.cli("calls", erased.call_id)).stdout
    assert "kept" in (await deployment.cli("calls", kept.call_id)).stdout
    with pytest.raises(scenecall.AnswerErased):
        await scenes.call("ask", {"text": SECRET}, **theirs)
    with pytest.raises(scenecall.InvalidInput, match="was erased"):
        await scenes.call("ask", {"text": "x"}, conversation=erased.conversation, tenant="acme")
    async with http_client((await deployment.serve()).url) as http:
        assert (await http.get(f"/v1/calls/{erased.call_id}")).status_code == 410
    assert len(simulator.requests) == 3


async def test_an_answer_that_arrives_after_the_erasure_is_not_stored(deployment, simulator):
    simulator.script(Reply(SECRET, delay=1))
    scenes = await deployment.start()
    handle = await scenes.start("ask", {"text": SECRET}, user="u")
    await eventually(lambda: simulator.requests)
    await deployment.database.write(erasure.erase_user, "u", None)
    await handle.result()
    assert not stored_anywhere(deployment)


@on_both_databases
async def test_an_erased_users_queued_call_is_not_sent_and_a_later_one_is(deployment, simulator):
    async with await deployment.worker():
        scenes = await deployment.connect()
    queued = await scenes.start("ask", {"text": SECRET}, user="u", tenant="acme")
    namesake = await scenes.start("ask", {"text": "kept"}, user="u", tenant="other")
    await deployment.cli("erase", "--user", "u", "--tenant", "acme")
    await deployment.start()

    with pytest.raises(scenecall.CallCancelled):
        await queued.result()
    await namesake.result()
    await scenes.call("ask", {"text": "later"}, user="u", tenant="acme")
    assert [said(request) for request in simulator.requests] == [["kept"], ["later"]]
    assert not stored_anywhere(deployment)


async def test_an_erased_users_lines_in_a_running_batch_are_not_sent(deployment, simulator):
    erased = threading.Event()
    simulator.script(lambda _: erased.wait(60) and Reply())
    write_lines(deployment, [{"text": "first"}, {"input": {"text": SECRET}, "user": "u"}])
    await deployment.start()
    batch = asyncio.create_task(deployment.cli("batch", "ask", "in.jsonl", "--concurrency", "1"))
    await eventually(lambda: simulator.requests)
    await deployment.cli("erase", "--user", "u")
    erased.set()
    await batch

    assert [line.get("error") for line in results(deployment)] == [None, "Erased"]
    assert (len(simulator.requests), stored_anywhere(deployment)) == (1, False)


@pytest.mark.parametrize("stored", [True, False])
async def test_an_erased_users_running_call_is_not_retried(deployment, simulator, stored):
    deployment.config["privacy"] = {"store_messages": stored}
    erased = threading.Event()
    simulator.script(lambda _: erased.wait(60) and error_reply(500, "", "try again"))
    handle = await (await deployment.start()).start("ask", {"text": SECRET}, user="u")
    await eventually(lambda: simulator.requests)
    await deployment.cli("erase", "--user", "u")
    erased.set()
    with pytest.raises(scenecall.CallCancelled):
        await handle.result()
    assert len(simulator.requests) == 1


async def test_a_reply_is_billed_even_if_the_answer_that_beat_it_is_gone(deployment, simulator):
    deployment.config["privacy"] = {"store_messages": False}
    beaten = threading.Event()
    simulator.script(lambda _: beaten.wait(30) and Reply())
    handle = await (await deployment.start()).start("ask", {"text": "x"})
    await eventually(lambda: simulator.requests)
    (row,) = deployment.rows()
    with deployment.database.transaction() as tx:  # As if this worker had frozen meanwhile.
        attempts.abandon(tx, row.call_id, 1, tables.Outcome.LOST, "")
        winner = {"attempt": 2, "outcome": "ok", "hold_nanos": 0}
        tx.execute(tables.attempts.insert().values(row._asdict() | winner))
        tx.execute(tables.requests.update().values(answer_attempt=2))
    beaten.set()
    with pytest.raises(scenecall.AnswerErased):
        await handle.result()
    assert (deployment.outcomes(), deployment.total) == (["ok", "ok"], simulator.bill)


async def test_a_breaker_does_not_repeat_what_a_provider_quoted(deployment, simulator):
    deployment.provider("deepseek", breaker={"failures": 1})
    simulator.always(error_reply(500, "", f"Could not process: {SECRET}"))
    scenes = await deployment.start()
    with pytest.raises(scenecall.RoutesExhausted):
        await scenes.call("ask", {"text": SECRET}, user="u")
    with pytest.raises(scenecall.RoutesExhausted, match="HTTP 500") as strangers:
        await scenes.call("ask", {"text": "x"})
    await deployment.cli("erase", "--user", "u")
    assert (SECRET in str(strangers.value), stored_anywhere(deployment)) == (False, False)


@pytest.mark.parametrize("erased_turn", [0, 1])
async def test_a_conversation_goes_on_past_a_tombstone(deployment, simulator, erased_turn):
    simulator.script(ASKS, Reply("one"), Reply("two"))
    scenes = await deployment.start()
    asked = await scenes.call("ask", {"text": "x"}, tools=[WEATHER], user="0")
    told = await scenes.call(
        "ask", conversation=asked.conversation, messages=results_for(asked), user="1"
    )
    last = await scenes.call("ask", {"text": "y"}, conversation=told.conversation)
    await deployment.database.write(erasure.erase_user, str(erased_turn), None)

    await scenes.call("ask", {"text": "z"}, conversation=last.conversation)
    sent = said(simulator.requests[-1])
    assert ("[erased]" in sent, "晴" in sent, sent[-3:]) == (True, False, ["y", "two", "z"])


@on_both_databases
async def test_text_is_erased_when_its_retention_ends(deployment):
    long_ago = datetime.now(UTC) - timedelta(days=31)
    past = Database(deployment.database_url, clock=lambda: long_ago)
    deployment.stack.callback(past.close)
    async with await deployment.worker(past):
        await (await deployment.connect()).call("ask", {"text": SECRET})
    assert stored_anywhere(deployment)

    await (await deployment.start()).call("ask", {"text": "recent"})
    await eventually(lambda: not stored_anywhere(deployment))
    assert sorted(len(row.messages) for row in deployment.select(tables.requests)) == [0, 1]


@on_both_databases
async def test_with_storage_off_no_text_reaches_the_ledger(deployment, simulator):
    deployment.config["privacy"] = {"store_messages": False}
    seen_in_flight = []

    def wrong(_):
        seen_in_flight.append(stored_anywhere(deployment))
        return Reply(f'{{"{SECRET}": 1}}')

    simulator.script(wrong, Reply(f'{{"city": "{SECRET}"}}'))
    scenes = await deployment.start()
    result = await scenes.call("ask", {"text": SECRET}, output_schema=CITY, stream=True)
    assert (result.output, said(simulator.requests[1])) == ({"city": SECRET}, [SECRET])
    assert (seen_in_flight, stored_anywhere(deployment)) == ([False], False)
    deployment.assert_ledger_balances()
