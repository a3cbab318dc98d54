"""Equal requests share an answer: the rules, with no Temporal."""

import asyncio
import json
import logging
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa
from pydantic import BaseModel, field_validator

import scenecall
from scenecall import wire
from scenecall.calls.closing import close_call
from scenecall.calls.decisions import AdmittedAttempt, Wait
from scenecall.calls.planning import Planner
from scenecall.calls.queueing import RetryLater
from scenecall.contract.options import build_request
from scenecall.ledger import (
    attempts,
    audit,
    call_requests,
    erasure,
    releases,
    shared_answers,
    tables,
    traffic,
    vectors,
)
from scenecall.ledger.controls import Operator
from scenecall.operations import pinning
from scenecall.project import Project
from scenecall.testing import Reply, failure
from scenecall.worker.sweep import sweep
from tests.deployment import CITY
from tests.ledger import admit
from tests.postgres import on_both_databases

TOOL = {"type": "function", "function": {"name": "look_up", "parameters": CITY}}


@pytest.fixture(autouse=True)
def sharing(calls):
    calls.configure(scene={"cache_seconds": 60})


async def ask(calls, *arguments, **options):
    plan = await calls.plan(*arguments, **options)
    return plan.earlier_answer or await calls.attempt(plan)


def change_config(calls, change):
    path = calls.context.project.path
    config = json.loads(path.read_text())
    change(config)
    path.write_text(json.dumps(config))
    calls.context.project = Project.load(path)


def select(calls, table):
    with calls.database.transaction(writing=False) as tx:
        return tx.execute(sa.select(table)).all()


@on_both_databases
async def test_a_hit_is_a_call_of_its_own_that_costs_nothing(calls, simulator):
    bought = await ask(calls, user="ann", flow="a")
    calls.pass_time(5)
    options = {"user": "bo", "flow": "b", "tags": {"t": "1"}, "stream": True, "deadline": 9}
    hit = (plan := await calls.plan(**options)).earlier_answer

    assert (hit.call_id, hit.text, hit.cost_nanos) == (plan.call_id, bought.text, 0)
    assert (hit.shared, bought.shared, len(simulator.requests)) == (True, False, 1)
    (row,) = await calls.rows(plan)
    assert (row.user_id, row.root_flow, row.tags) == ("bo", "b", {"t": "1"})
    assert (row.outcome, row.sent, row.input_tokens, row.latency_ms) == ("shared", False, 0, None)
    assert (row.shared_from, row.saved_nanos) == (bought.call_id, bought.cost_nanos)
    with calls.database.transaction() as tx:
        assert audit.suspects(tx) == []
        route, since = traffic.Target("p", "flat"), calls.now - timedelta(seconds=1)
        assert traffic.requests_this_minute(tx, route) == 1
        assert not traffic.has_answered_since(tx, route, since)
        assert not traffic.has_other_calls_since(tx, route, "another", since)


async def test_any_difference_that_could_change_the_answer_keeps_requests_apart(calls):
    first = await ask(calls)
    different = [
        {"values": {"text": "y"}},
        {"tenant": "acme"},
        {"tenant": "other"},
        {"conversation": first.call_id},
        {"output_schema": CITY},
        {"tools": [TOOL]},
        {"tools": [TOOL], "tool_choice": "none"},
        {"tools": [TOOL], "parallel_tool_calls": False},
        {"model": "p/spare"},
        *({name: 1} for name in ("seed", "frequency_penalty", "presence_penalty")),
        *({"config": {name: 1}} for name in ("temperature", "top_p", "max_output_tokens")),
        {"config": {"stop": ["."]}},
    ]
    hashes = [(await calls.plan(**options)).request_hash for options in [{}, *different]]
    for provider_model, scene in [
        ({"extra_body": {"top_k": 3}}, {}),
        ({}, {"thinking": True}),
        ({}, {"routes": ["p/flat", "p/spare"]}),
    ]:
        calls.configure(model=provider_model, scene={"cache_seconds": 60, **scene})
        hashes.append((await calls.plan()).request_hash)

    assert len(set(hashes)) == len(hashes)


@on_both_databases
async def test_an_answer_expires_whatever_its_hits(calls):
    await ask(calls)
    shared = []
    for seconds in (59, 1, 20):
        calls.pass_time(seconds)
        shared.append((await ask(calls)).shared)
    assert shared == [True, False, True]

    calls.configure(scene={"cache_seconds": 10})
    assert not (await ask(calls)).shared

    await sweep(calls.database)
    assert len(select(calls, tables.shared_answers)) == 1
    calls.pass_time(3600)
    await sweep(calls.database)
    assert select(calls, tables.shared_answers) == []


async def test_a_plain_call_and_an_evaluation_never_touch_the_table(calls):
    await ask(calls)
    statements = []
    sa.event.listen(
        calls.database._engine, "before_cursor_execute", lambda *event: statements.append(event[2])
    )
    scene = replace(calls.context.project.scene("ask"), track="evaluation")
    request = build_request("ask", {"text": "x"}, None, {})
    plan = await Planner(calls.context, request, wire.StartedCall({}, "e", 0), "e", "r").plan(scene)
    assert not (await calls.attempt(plan)).shared
    calls.configure()
    assert not (await ask(calls)).shared

    assert statements and not [text for text in statements if "ob_ai_shared_answer" in text]


@on_both_databases
async def test_of_many_that_ask_at_once_only_one_is_admitted(calls):
    plans = [await calls.plan() for _ in range(10)]

    for _ in ("no buyer yet", "the buyer was cancelled"):
        decisions = await asyncio.gather(*map(calls.admit, plans))
        (buyer,) = [n for n, decision in enumerate(decisions) if not isinstance(decision, Wait)]
        assert isinstance(decisions[buyer], AdmittedAttempt)
        await calls.database.write(close_call, plans.pop(buyer).call_id, "CallCancelled")

    assert (await calls.status())["waiting"] == 0  # They are in no provider's queue.


@on_both_databases
async def test_others_wait_through_the_buyers_retry_and_reask(calls, simulator):
    replies = (failure("server_error"), Reply("no"), Reply('{"city": "北京"}'))
    simulator.script(*replies)
    buyer, waiter = [await calls.plan(output_schema=CITY) for _ in range(2)]

    for ending in (RetryLater, scenecall.InvalidOutput):
        with pytest.raises(ending):
            await calls.attempt(buyer)
        calls.pass_time(3)
        assert isinstance(await calls.admit(waiter), Wait)
    waiting = asyncio.create_task(calls.attempt(waiter))
    bought = await calls.attempt(buyer, reask=1)

    hit = await waiting
    assert (hit.shared, hit.output_span, len(simulator.requests)) == (True, bought.output_span, 3)


@pytest.mark.parametrize(("options", "seconds"), [({"deadline": 5}, 5), ({}, 76)])
async def test_a_buyer_that_no_one_closes_is_replaced(calls, options, seconds):
    buyer, waiter = await calls.plan(**options), await calls.plan()
    await calls.admit(buyer)
    assert isinstance(await calls.admit(waiter), Wait)
    calls.pass_time(seconds)

    assert not (await calls.attempt(waiter)).shared


async def test_a_buyer_that_is_stuck_between_attempts_is_replaced_and_then_shares(calls, simulator):
    simulator.script(failure("server_error"))
    buyer, waiter = await calls.plan(), await calls.plan()
    with pytest.raises(RetryLater):
        await calls.attempt(buyer)
    calls.now += shared_answers.LONGEST_PAUSE

    assert not (await calls.attempt(waiter)).shared
    assert (await calls.attempt(buyer)).shared
    assert [row.outcome for row in await calls.rows(buyer)] == ["provider_error", "shared"]


async def test_a_buyer_that_queues_for_its_own_budget_holds_no_one_back(calls, simulator):
    simulator.script(failure("server_error"))
    tight = {"flow": "tight", "flow_budget": "0.01"}  # Room for one hold.
    buyer, waiter = await calls.plan(**tight), await calls.plan()
    with pytest.raises(RetryLater):
        await calls.attempt(buyer)
    await calls.admit(await calls.plan("spare", **tight))
    assert isinstance(await calls.admit(waiter), Wait)

    assert isinstance(await calls.admit(buyer), Wait)
    assert isinstance(await calls.admit(waiter), AdmittedAttempt)


async def test_a_call_with_no_budget_cannot_buy_but_may_wait_and_share(calls):
    broke = {"flow": "broke", "flow_budget": 0}
    with pytest.raises(scenecall.BudgetExceeded):
        await ask(calls, **broke)

    await calls.admit(buyer := await calls.plan())
    waiter = await calls.plan(**broke)
    assert waiter.cleared and isinstance(await calls.admit(waiter), Wait)
    await calls.database.write(close_call, buyer.call_id, "CallCancelled")
    assert isinstance(await calls.admit(waiter), scenecall.BudgetExceeded)

    await ask(calls)
    assert (await ask(calls, **broke)).shared


async def test_after_two_buyers_have_failed_those_who_waited_go_together(calls, simulator):
    simulator.always(failure("moderation"))
    first, second, *rest = [await calls.plan() for _ in range(5)]
    for plan in (first, second):
        calls.pass_time(1)
        with pytest.raises(scenecall.ContentRefused):
            await calls.attempt(plan)
        await calls.database.write(close_call, plan.call_id, "ContentRefused")

    assert [type(await calls.admit(plan)) for plan in rest] == [AdmittedAttempt] * 3
    assert isinstance(await calls.admit(await calls.plan()), Wait)  # It has seen no failure.


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        (Reply("cut", finish_reason="length"), {}),
        (Reply(tool_calls=[("look_up", {"town": 1})]), {"tools": [TOOL]}),
    ],
)
async def test_a_flawed_answer_goes_only_to_those_who_waited(calls, simulator, reply, options):
    simulator.script(reply)
    buyer, waiter = [await calls.plan(**options) for _ in range(2)]
    calls.pass_time(1)
    bought = await calls.attempt(buyer)
    calls.pass_time(1)

    hit = await calls.attempt(waiter)
    assert (hit.shared, hit.truncated, hit.tool_calls) == (True, not options, bought.tool_calls)
    assert not (await ask(calls, **options)).shared


async def test_validators_judge_each_hit_again(calls, simulator, no_definitions):
    closed = set()

    @scenecall.register_schema
    class Trip(BaseModel):
        city: str

        @field_validator("city")
        @classmethod
        def is_open(cls, city):
            assert city not in closed
            return city

    calls.configure(scene={"cache_seconds": 60, "output_schema": "Trip"})
    simulator.script(Reply('{"city": "A"}'), Reply('{"city": "B"}'))
    answers = [await ask(calls), await ask(calls)]
    closed.add("A")
    answers += [await ask(calls), await ask(calls)]

    found = [(json.loads(answer.text)["city"], answer.shared) for answer in answers]
    assert found == [("A", False), ("A", True), ("B", False), ("B", True)]


async def test_an_open_breaker_serves_hits_but_a_pause_or_a_withdrawn_filing_does_not(calls):
    calls.configure(scene={"cache_seconds": 60, "routes": ["p/flat", "p/spare"]})
    await ask(calls)
    await calls.database.write(lambda tx: Operator(tx, "op", "").open_breaker("p"))
    assert (await ask(calls)).shared

    change_config(calls, lambda config: config["providers"]["p"].update(filed_models=["spare"]))
    plan = await calls.plan()
    assert plan.earlier_answer is None and plan.routes == ["p/flat", "p/spare"]
    second_route = wire.RouteRequest(plan, 1, 0)
    assert isinstance(
        await calls.database.write(admit, calls.context, second_route), scenecall.BreakerOpen
    )

    calls.configure(scene={"cache_seconds": 60, "routes": ["p/flat", "p/spare"]})
    assert (await ask(calls)).shared
    await calls.database.write(lambda tx: Operator(tx, "op", "").pause("ask"))
    with pytest.raises(scenecall.ScenePaused):
        await calls.plan()


async def test_a_pin_stops_the_sharing_of_the_other_versions_answers(calls, simulator, tmp_path):
    (tmp_path / "prompts" / "ask.old.prompt").write_text("Old: {{text}}")
    calls.configure(scene={"cache_seconds": 60})
    simulator.script(Reply("bad"), Reply("good"))
    await ask(calls)
    project = calls.context.project
    await calls.database.write(
        lambda tx: pinning.pin(Operator(tx, "op", ""), project, "ask", None, "old")
    )

    answers = [await ask(calls) for _ in range(2)]
    found = [(answer.text, answer.variant, answer.shared) for answer in answers]
    assert found == [("good", "old", False), ("good", "old", True)]


async def test_hits_do_not_promote_a_canary(calls, tmp_path):
    (tmp_path / "prompts" / "ask.new.prompt").write_text("New: {{text}}")
    calls.configure(scene={"cache_seconds": 60, "canary": {"variant": "new", "percent": 100}})
    await ask(calls)
    plan = await calls.plan()

    candidate = releases.Candidate("ask", plan.prompt_hash, plan.prompt_version)
    assert plan.earlier_answer and await calls.database.read(releases.canary_calls, candidate) == 1


@on_both_databases
async def test_erasure_ends_sharing_and_each_user_owns_a_copy(calls, simulator):
    simulator.script(Reply("first"), Reply("second"))
    _, bo, cy = [await ask(calls, user=user, key=user) for user in ("ann", "bo", "cy")]

    def links():
        return {row.user_id for row in select(calls, tables.attempts) if row.shared_from}

    await calls.database.write(erasure.erase_user, "bo", None)
    assert await calls.database.read(attempts.exchange, bo.call_id, 1) is None
    assert links() == {"cy"}
    with pytest.raises(scenecall.AnswerErased):
        await ask(calls, user="bo", key="bo")

    await calls.database.write(erasure.stop_user, "ann", None)  # The first step is enough.
    assert (await ask(calls, user="di")).text == "second"
    await calls.database.write(erasure.erase_user, "ann", None)
    assert links() == set()
    later = await calls.plan(user="cy", conversation=cy.call_id)
    content = await calls.database.read(call_requests.content, later.call_id)
    assert [message["content"] for message in content.past] == ["x", "first"]


async def test_erasing_a_buyer_in_flight_passes_the_purchase_on(calls):
    await calls.admit(await calls.plan(user="ann"))
    waiter = await calls.plan(user="bo")
    assert isinstance(await calls.admit(waiter), Wait)
    await calls.database.write(erasure.stop_user, "ann", None)

    assert not (await calls.attempt(waiter)).shared


async def test_retention_is_shorter_than_any_cache_seconds(calls):
    calls.configure(scene={"cache_seconds": 10 * 86_400})
    await ask(calls), await ask(calls)
    calls.pass_time(2 * 86_400)
    await sweep(calls.database, retention_days=1)

    assert select(calls, tables.exchanges) == select(calls, tables.shared_answers) == []
    assert not (await ask(calls)).shared


async def test_a_ledger_that_keeps_no_text_shares_none_and_says_so(calls, caplog):
    change_config(calls, lambda config: config.update(privacy={"store_messages": False}))
    with caplog.at_level(logging.WARNING):
        assert [(await ask(calls)).shared for _ in range(2)] == [False, False]

    assert caplog.text.count("shares no answers") == 1
    assert select(calls, tables.shared_answers) == []


async def test_planning_twice_and_a_repeated_key_record_one_hit(calls):
    await ask(calls)
    request = build_request("ask", {"text": "x"}, None, {"key": "k"})
    scene, call = calls.context.project.scene("ask"), wire.StartedCall({}, "twice", 0)
    plans = [await Planner(calls.context, request, call, "w", "r").plan(scene) for _ in range(2)]

    assert plans[0].earlier_answer == plans[1].earlier_answer == await ask(calls, key="k")
    assert len(select(calls, tables.attempts)) == 2


@on_both_databases
async def test_vectors_are_shared(calls, simulator):
    calls.configure(provider={"base_url": simulator.url("openai")})
    change_config(calls, lambda config: config["scenes"]["vectors"].update(cache_seconds=60))
    request = wire.CallRequest("vectors", texts=["甲", "乙"])
    bought = await calls.attempt(await calls.plan_request(request))
    hit = (await calls.plan_request(request)).earlier_answer

    first, second = await calls.database.read(vectors.of_calls, [bought.call_id, hit.call_id])
    assert hit.shared and first == second
    assert not (await calls.plan_request(replace(request, dimensions=8))).earlier_answer
