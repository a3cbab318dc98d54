import pytest

from tests.chaos.run import run


@pytest.mark.usefixtures("postgres")  # The harness starts its own. This shows that it can.
@pytest.mark.timeout(900)
@pytest.mark.slow
async def test_the_promises_hold_in_a_short_run_of_the_fault_harness():
    verdict = await run(calls=400, seed=1)
    print(verdict)  # Shown if the test fails.
    assert list(verdict.failed) == []
    assert verdict.facts["endings"]["answered"] > 100
    assert all(verdict.facts["requests harmed by weather"].values())
