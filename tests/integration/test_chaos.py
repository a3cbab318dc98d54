import pytest

from tests.chaos.run import run
from tests.postgres import find_postgres


@pytest.mark.timeout(900)
async def test_the_promises_hold_in_a_short_run_of_the_fault_harness(require):
    require(find_postgres(), "PostgreSQL")
    verdict = await run(calls=400, seed=1)
    assert not any(verdict.violations.values()), verdict
    assert verdict.facts["endings"]["answered"] > 100 and len(verdict.facts["faults"]) == 4
