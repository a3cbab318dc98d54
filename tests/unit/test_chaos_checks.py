"""The fault harness's checks can fail."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest

from scenecall.simulator.embeddings import vector_of
from tests.chaos import budget, checks, lists, session_checks
from tests.chaos.callers import Wait
from tests.chaos.config import DIMENSIONS, RATE_LIMIT, REQUESTS_A_MINUTE
from tests.chaos.sessions import Session
from tests.chaos.tool import ToolRun

FIRST, SECOND = "call#1 message 0", "call#1 message 1"


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def records_of(requests=(), rows=()):
    """All of them are of number 1."""
    groups = {"requests_of": {1: requests}, "rows_of": {1: rows}}
    return SimpleNamespace(requests=requests, rows=rows, moment=moment, story=str, **groups)


def said(*texts, role="user"):
    return [{"role": role, "content": text} for text in texts]


def request(messages, at=0):
    return SimpleNamespace(id=str(at), at=at, body={"model": RATE_LIMIT, "messages": messages})


@pytest.mark.parametrize(
    ("heard_at", "outages", "late"),
    [
        pytest.param(124, [], 0, id="within the allowance"),
        pytest.param(126, [], 1, id="past it"),
        pytest.param(126, [(105, 107)], 0, id="Temporal was down meanwhile"),
        pytest.param(126, [(90, 100.5), (130, 140)], 1, id="it was down at other times"),
    ],
)
def test_a_caller_with_a_deadline_of_ten_seconds(heard_at, outages, late):
    records = SimpleNamespace(moment=lambda _: None, story=str)
    wait = Wait(1, "DeadlineExceeded", accepted_at=100, deadline_seconds=10, heard_at=heard_at)
    assert checks.heard_late(records, [wait], outages).amount == late


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ({}, 0),
        ({"costs": Decimal("1.350000001")}, 1),
        ({"costs": Decimal("1.34"), "spent": Decimal("1.76")}, 2),
        ({"reports": [{"lines": [{"explained": False}]}]}, 1),
        ({"audit_problems": ["a counter has drifted"]}, 1),
    ],
)
def test_the_ledger_must_equal_the_bill_after_reconciling(change, left):
    bill = Decimal("1.35")
    after = checks.Reconciled([{"lines": [{"explained": True}]}], bill, bill, [])
    assert checks.left_after_reconciling(replace(after, **change), bill).amount == left


@pytest.mark.parametrize(
    ("ending", "harms", "failed"),
    [
        pytest.param("answered", [], 0, id="answered"),
        pytest.param("RoutesExhausted", [], 1, id="failed in a calm"),
        pytest.param("RoutesExhausted", [(50, 60), (111, 120)], 1, id="faults at other times"),
        pytest.param("RoutesExhausted", [(105, 106)], 0, id="a fault meanwhile"),
        pytest.param("RoutesExhausted", [(80, 90)], 0, id="a fault just before"),
        pytest.param("BudgetExceeded", [], 0, id="the budget was spent"),
    ],
)
def test_a_call_that_met_a_small_trouble(ending, harms, failed):
    wait = Wait(1, ending, accepted_at=100, deadline_seconds=120, heard_at=110)
    assert checks.made_bigger(records_of(), [wait], harms).amount == failed


@pytest.mark.parametrize(
    ("admitted_at", "arrived_at", "over"),
    [
        pytest.param(59, 59.5, 1, id="within the minute"),
        pytest.param(61, 61.5, 0, id="in the next"),
        pytest.param(40, 59.5, 0, id="its worker was paused"),
    ],
)
def test_one_request_more_than_the_rate_limit(admitted_at, arrived_at, over):
    times = [(0, 0)] * REQUESTS_A_MINUTE + [(admitted_at, arrived_at)]
    requests = [request(said("call#1"), at) for _, at in times]
    rows = [
        SimpleNamespace(sent=True, started_at=moment(admitted), provider_request_id=str(at))
        for admitted, at in times
    ]
    assert checks.over_the_rate(records_of(requests, rows)).amount == over


@pytest.mark.parametrize(
    ("transcript", "last_request", "refused", "lost", "twice"),
    [
        pytest.param([FIRST, SECOND], [FIRST, SECOND], [], 0, 0, id="all is well"),
        pytest.param([FIRST], [FIRST], [], 1, 0, id="dropped silently"),
        pytest.param([FIRST], [FIRST], [SECOND], 0, 0, id="dropped with an event"),
        pytest.param([FIRST, SECOND], [SECOND], [], 1, 0, id="the model no longer has it"),
        pytest.param([FIRST, SECOND], [FIRST, SECOND, SECOND], [], 0, 1, id="sent twice"),
        pytest.param([FIRST, FIRST, SECOND], [FIRST, SECOND], [], 0, 1, id="stored twice"),
    ],
)
def test_the_messages_of_a_session(transcript, last_request, refused, lost, twice):
    session = Session(1, {FIRST: "answered", SECOND: "ContentRefused"}, True, said(*transcript))
    records = records_of([request(said(FIRST)), request(said(*last_request))])
    assert session_checks.messages_lost(records, [session], refused).amount == lost
    assert session_checks.messages_used_twice(records, [session]).amount == twice


@pytest.mark.parametrize(
    ("runs", "repeated"),
    [
        pytest.param([(1, 1), (2, 5)], 0, id="its first worker died"),
        pytest.param([(2, 5), (1, 15)], 0, id="its first worker woke late"),
        pytest.param([(1, 1), (1, 5)], 1, id="scheduled afresh"),
        pytest.param([(1, 1), (2, 15)], 1, id="after the model had its result"),
    ],
)
def test_a_tool_that_ran_twice(runs, repeated):
    records = records_of([request(said("stamped t", role="tool"), at=10)])
    runs = [ToolRun("t", *run) for run in runs]
    assert session_checks.tools_repeated(records, [Session(1)], runs).amount == repeated


@pytest.mark.parametrize(
    ("has_ended", "ends", "left"), [(True, [1], 0), (False, [1], 1), (True, [None], 1)]
)
def test_a_session_must_end_for_its_caller_and_in_the_ledger(has_ended, ends, left):
    session = Session(1, has_ended=has_ended)
    agents = [SimpleNamespace(agent_id=session.id, ended_at=end) for end in ends]
    assert session_checks.not_ended(records_of(), [session], agents).amount == left


@pytest.mark.parametrize(("started_at", "bought"), [(9, 0), (11, 1)])
def test_a_step_of_a_session_is_judged_by_its_own_answer(started_at, bought):
    row = SimpleNamespace(call_id="step", scene="session", sent=True, tags={"number": "1"})
    row.started_at, records = started_at, records_of(rows=[row])
    records.calls, records.answered_at = [], {"earlier step": 5, "step": 10}
    assert checks.bought_again(records).amount == bought


def test_vectors_must_be_in_the_order_of_their_texts():
    vectors = [vector_of(text, DIMENSIONS) for text in "abc"]
    result = SimpleNamespace(vectors=vectors, call_ids=["part"] * lists.PARTS)
    assert lists.is_right("abc", result) and not lists.is_right("acb", result)


@pytest.mark.parametrize(("cap", "allowed"), [(10, 9), (2, 3)])
def test_a_lowered_cap_allows_what_was_spent_before_it(cap, allowed):
    rows = [
        SimpleNamespace(started_at=at, critical=critical, cost_nanos=cost * 10**9)
        for at, critical, cost in [(1, True, 1), (2, False, 3), (9, False, 50)]
    ]
    assert budget.allowed_under(cap, 5, rows) == allowed
