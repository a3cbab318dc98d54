import pytest

from tests.chaos.config import MODES, SMALL_TROUBLES
from tests.chaos.run import Options, run


@pytest.mark.usefixtures("postgres")  # The harness starts its own. This shows that it can.
@pytest.mark.timeout(900)
@pytest.mark.slow
async def test_the_promises_hold_in_a_short_run_of_the_fault_harness():
    """It has no upgrade, which takes time, and a commit that a shallow clone lacks."""
    verdict = await run(Options(calls=300, in_flight=32))
    print(verdict)  # Shown if the test fails.
    facts = verdict.facts
    assert list(verdict.failed) == []
    assert all(facts["calls answered, by attempt mode"][mode] > 30 for mode in MODES)
    assert facts["their messages"]["answered"] and facts["lists to embed"]["answered"]
    assert all(facts["requests harmed by weather"].values())
    harmed = facts["requests harmed by small troubles"]
    # On a slow machine, calls may come too far apart to trouble an account that takes few at once.
    assert harmed["429s"] and harmed["blip"] and harmed["bad-neighbours"]
    assert all(facts["calls judged for the sixth promise"][each] for each in SMALL_TROUBLES)
