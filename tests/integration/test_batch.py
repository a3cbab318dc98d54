import asyncio
import json
import signal
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from scenecall.activities import batches
from scenecall.ledger import tables
from scenecall.ledger.batches import forget, store
from scenecall.operations.batching import Batch
from scenecall.project import Project
from scenecall.providers.prices import next_off_peak
from scenecall.testing import Reply, failure
from tests.deployment import FLAT, eventually
from tests.postgres import on_both_databases_slowly


def write_lines(deployment, lines):
    deployment.write("in.jsonl", "\n".join(map(json.dumps, lines)))


def results(deployment):
    return list(map(json.loads, (deployment.root / "in.out.jsonl").read_text().splitlines()))


def echo(body):
    text = body["messages"][-1]["content"]
    return failure("moderation") if text == "bad" else Reply(text.upper())


@on_both_databases_slowly
async def test_a_batch_answers_each_line_in_order_a_few_at_a_time(
    deployment, simulator, monkeypatch
):
    flying, most, lock = [], [], threading.Lock()

    def counting(body):
        with lock:
            flying.append(1)
            most.append(len(flying))
        time.sleep(0.2)
        flying.pop()
        return echo(body)

    monkeypatch.setattr(batches, "PAGE_LINES", 5)
    simulator.always(counting)
    lines = [{"text": text} for text in ("a", "a", "bad", *"bcdefgh")]
    write_lines(deployment, [*lines, {"id": 7, "input": {"text": "z"}, "user": "u"}])
    await deployment.start()
    done = await deployment.cli("batch", "ask", "in.jsonl", "--concurrency", "3")

    assert (done.returncode, "11 lines, 0 of them answered" in done.stderr) == (1, True)
    assert [r.get("text") or r["error"] for r in results(deployment)] == [
        *("A", "A", "ContentRefused", *"BCDEFGHZ")
    ]
    assert (results(deployment)[-1]["id"], max(most)) == (7, 3)
    assert deployment.select(tables.batch_lines) == []

    write_lines(deployment, [{"text": "new"}, *lines[:2]])
    assert (await deployment.cli("batch", "ask", "in.jsonl")).returncode == 0
    assert len(simulator.requests) == 12


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
async def test_an_interrupted_batch_resumes_without_paying_again(
    deployment, simulator, interruption
):
    simulator.always(Reply(delay=0.3))
    write_lines(deployment, ({"text": str(n)} for n in range(30)))
    await deployment.start()
    first = await deployment.spawn(
        *("-m", "scenecall", "batch", "ask", "in.jsonl", "--concurrency", "2"), ready="30 lines"
    )
    await eventually(lambda: len(simulator.requests) > 3)
    first.send_signal(interruption)
    assert await asyncio.to_thread(first.wait) != 0
    assert len(simulator.requests) < 30

    assert (await deployment.cli("batch", "ask", "in.jsonl")).returncode == 0
    assert len(results(deployment)) == len(simulator.requests) == 30
    deployment.assert_ledger_balances()


async def test_the_estimate_and_the_budget_bound_the_bill(deployment, simulator):
    simulator.always(Reply("word " * 100), "openai")
    deployment.scene(routes=[FLAT], max_output_tokens=200)
    write_lines(deployment, ({"text": str(n)} for n in range(20)))
    await deployment.start()
    asked = await deployment.cli("batch", "ask", "in.jsonl", "--estimate", "--json")
    estimate = json.loads(asked.stdout)
    assert simulator.requests == []

    await deployment.cli("batch", "ask", "in.jsonl", "--budget", "0.01", "--concurrency", "2")
    assert {"BudgetExceeded", "NotRun"} <= {result.get("error") for result in results(deployment)}
    assert 0 < simulator.bill <= 0.01
    await deployment.cli("batch", "ask", "in.jsonl", "--budget", "1")
    assert len(simulator.requests) == 20
    assert float(estimate["low"]) < simulator.bill < float(estimate["high"])


async def test_a_bad_line_stops_the_batch_before_it_spends(deployment, simulator):
    write_lines(deployment, [{"text": "a"}, {"txet": "b"}])
    done = await deployment.cli("batch", "ask", "in.jsonl")
    assert (done.returncode, "in.jsonl:2: " in done.stderr, simulator.requests) == (2, True, [])


async def test_off_peak_waits_on_a_timer(deployment, simulator, monkeypatch):
    opening = []

    def soon(now):
        opening[:] = opening or [now + timedelta(seconds=2)]
        return max(now, opening[0]), now + timedelta(hours=1)

    monkeypatch.setattr(batches, "next_off_peak", soon)
    write_lines(deployment, [{"text": "a"}])
    await deployment.start()
    assert (await deployment.cli("batch", "ask", "in.jsonl", "--off-peak")).returncode == 0
    assert deployment.rows()[0].started_at >= opening[0]


def test_half_price_hours():
    def utc(day, hour, minute=0):
        return datetime(2026, 12, day, hour, minute, tzinfo=UTC)

    assert next_off_peak(utc(21, 2, 30)) == (utc(21, 4), utc(21, 6))  # Monday's lunch break.
    assert next_off_peak(utc(25, 11, 5)) == (utc(25, 11, 5), utc(28, 1))  # Over the weekend.


async def test_a_worker_with_an_older_prompt_does_not_answer_for_the_new_one(deployment, simulator):
    write_lines(deployment, [{"text": "a"}])
    await deployment.start()
    deployment.write("prompts/ask/v1.txt", "[user]\nNew: {text}")
    await deployment.cli("batch", "ask", "in.jsonl")
    assert (results(deployment)[0]["error"], simulator.requests) == ("PromptRefused", [])


async def test_a_batch_takes_the_id_under_which_the_ledger_has_its_lines(deployment):
    write_lines(deployment, [{"text": "a"}])
    await deployment.start()
    project, path = Project.load(deployment.save()), deployment.root / "in.jsonl"
    # With no task queue in it, the id is the one that 0.1.0 gave.
    old, new = (Batch(project, project.scene("ask"), path, "in", {}, queue) for queue in ("", "q"))
    with deployment.database.transaction() as tx:
        new.adopt_earlier_id(tx)
        assert new.id != old.id
        store(tx, old.id, {1: old.lines[1].request})
        new.adopt_earlier_id(tx)
        forget(tx, old.id)
    assert new.id == old.id
