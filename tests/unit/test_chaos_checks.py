"""The fault harness's checks can fail."""

from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.chaos import checks
from tests.chaos.callers import Wait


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
