"""An answer is recorded while another request for it is on its way, and how the judge sees that."""

import asyncio
import threading

import pytest

import scenecall
from scenecall.calls.attempt import Attempt
from scenecall.calls.request_kinds import paid_request_for
from scenecall.ledger import attempts
from scenecall.testing import Reply
from tests.chaos import checks
from tests.chaos.database import answers_committed_at, track_commits
from tests.chaos.records import Records
from tests.deployment import eventually
from tests.postgres import running_postgres

pytestmark = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
ASKED = {"text": "call#1"}
TAGS = {"number": "1"}


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        track_commits(server)
        yield server


def replacement_for(attempt):
    """Return what Temporal starts on another worker when this one's heartbeats stop."""
    asked = attempt._route_request
    request = paid_request_for(asked)
    return Attempt(attempt._context, asked, request, seconds_to_deadline=30, activity_attempt=2)


async def test_a_replacement_that_is_already_admitted_still_sends(
    deployment, simulator, monkeypatch
):
    send, admitted_again, replacing = Attempt._send, asyncio.Event(), []

    async def wake_between_admission_and_send(self, admitted, progress):
        if admitted.attempt == 2:
            admitted_again.set()
            await eventually(lambda: answers_committed_at(deployment.database))
        reply = await send(self, admitted, progress)
        if admitted.attempt == 1:
            replacing.append(asyncio.create_task(replacement_for(self).run()))
            await admitted_again.wait()
        return reply

    monkeypatch.setattr(Attempt, "_send", wake_between_admission_and_send)
    simulator.script(Reply("first"), Reply("second"))
    result = await (await deployment.start()).call("ask", ASKED, tags=TAGS)

    assert result.text == (await replacing[0]).text == "first"
    deployment.assert_ledger_balances()
    records = Records(deployment)
    assert checks.arrived_after_an_answer(records) == 1
    assert checks.bought_again(records).amount == 0


async def test_settled_at_is_earlier_than_any_other_worker_can_see_the_answer(
    deployment, simulator, monkeypatch
):
    run, settle, running = Attempt.run, attempts.settle, []
    paused, wake = threading.Event(), threading.Event()

    async def remember(self):
        running.append(self)
        return await run(self)

    def pause_before_the_lock(tx, call_id, attempt, settlement):
        if attempt == 1:
            paused.set()
            wake.wait(30)
        settle(tx, call_id, attempt, settlement)

    def wake_the_first(_):
        wake.set()
        return Reply(delay=0.5)

    monkeypatch.setattr(Attempt, "run", remember)
    monkeypatch.setattr(attempts, "settle", pause_before_the_lock)
    simulator.script(Reply(), wake_the_first)
    handle = await (await deployment.start()).start("ask", ASKED, tags=TAGS)
    await eventually(paused.is_set)
    await asyncio.gather(replacement_for(running[0]).run(), handle.result())

    records = Records(deployment)
    first, second = records.rows
    assert first.settled_at < second.started_at < records.answered_at[handle.call_id]
    assert checks.arrived_after_an_answer(records) == checks.bought_again(records).amount == 0


async def test_a_call_that_took_a_key_over_gets_the_late_answer_of_the_one_before(
    deployment, simulator, monkeypatch
):
    run, send, key_taken = Attempt.run, Attempt._send, asyncio.Event()

    async def answer_late(self, admitted, progress):
        reply = await send(self, admitted, progress)
        await key_taken.wait()
        return reply

    async def begin_after_the_late_answer(self):
        if simulator.requests:
            key_taken.set()
            await eventually(lambda: answers_committed_at(deployment.database))
        return await run(self)

    monkeypatch.setattr(Attempt, "_send", answer_late)
    monkeypatch.setattr(Attempt, "run", begin_after_the_late_answer)
    simulator.script(Reply("late"), Reply("bought again"))
    scenes, options = await deployment.start(), {"key": deployment.queue, "tags": TAGS}
    cancelled = await scenes.start("ask", ASKED, **options)
    await eventually(lambda: simulator.requests)
    await cancelled.cancel()
    with pytest.raises(scenecall.CallCancelled):
        await cancelled.result()

    for _ in range(2):
        assert (await scenes.call("ask", ASKED, **options)).text == "late"
    deployment.assert_ledger_balances()
    assert len(simulator.requests) == 1


async def test_the_judge_sees_an_answer_that_is_bought_again(deployment, simulator):
    scenes = await deployment.start()
    for _ in range(2):  # Nothing joins these, so they stand for a key that was not honoured.
        await scenes.call("ask", ASKED, tags=TAGS)

    finding = checks.bought_again(Records(deployment))
    assert finding.amount == 1
    assert all(request.id in finding.evidence[0] for request in simulator.requests)
