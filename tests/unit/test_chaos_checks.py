"""The fault harness's check that callers hear in time."""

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
