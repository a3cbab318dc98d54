"""The breaker of a provider whose config sets none."""

from datetime import UTC, datetime, timedelta

import pytest

from scenecall.ledger.breaker import Breaker, Health, HealthReport

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def later(seconds):
    return NOW + timedelta(seconds=seconds)


def after(breaker, *healths, at=NOW, **report):
    for health in healths:
        breaker = breaker.after("attempt", HealthReport(health, "why", **report), at)
    return breaker


OPEN = after(Breaker(), *[Health.FAULT] * 8)


def test_it_opens_only_when_nothing_succeeds():
    flaky = after(Breaker(), *[*[Health.FAULT] * 7, Health.GOOD] * 3)

    assert (flaky.state(NOW), OPEN.state(NOW)) == ("closed", "open")


def test_probes_start_soon_and_grow_apart():
    breaker, gaps = OPEN, []
    for _ in range(40):
        probed_at = breaker.open_until
        breaker = after(breaker, Health.FAULT, at=probed_at, was_probe=True)
        gaps.append((breaker.open_until - probed_at).total_seconds())

    assert gaps == sorted(gaps) and (gaps[0], gaps[-1]) == (0.5, 10)


def test_all_may_follow_a_probe_that_has_not_failed():
    probed = OPEN.probed_by("probe", later(1), later(76), rule=None, caller=None)

    assert not probed.allows(later(2.9)) and probed.allows(later(3))
    assert probed.probed_by("next", later(3), later(78), rule=None, caller=None).allows(later(3))


@pytest.mark.parametrize(
    ("breaker", "state"),
    [
        (OPEN, "closed"),
        (after(Breaker(), Health.NO_BALANCE), "open"),
        (Breaker(open_until=later(1000), reason="opened by an operator"), "open"),
    ],
)
def test_an_answer_to_an_earlier_request_closes_only_a_models_breaker(breaker, state):
    assert after(breaker, Health.GOOD).state(NOW) == state


@pytest.mark.parametrize(
    ("waits", "seconds", "state"), [(2, 20, "open"), (1, 20, "closed"), (30, 5, "closed")]
)
def test_silence_must_be_long_and_meet_more_than_one_request(waits, seconds, state):
    assert after(Breaker(), *[Health.SILENCE] * waits, seconds=seconds).state(NOW) == state


def test_short_silences_add_up():
    first = after(Breaker(), Health.SILENCE, seconds=5)

    assert after(first, Health.SILENCE, at=later(5), seconds=5).state(later(5)) == "open"


def test_a_silent_route_gets_one_probe_at_a_time():
    silent = after(Breaker(), Health.SILENCE, Health.SILENCE, seconds=20)

    assert not silent.probed_by("probe", later(5), later(80), rule=None, caller=None).allows(
        later(79)
    )


@pytest.mark.parametrize("health", [Health.FAULT, Health.SILENCE])
def test_one_callers_probe_does_not_keep_another_caller_out(health):
    opened = after(Breaker(), *[health] * 8, seconds=20, caller="a")
    probing = opened.probed_by("by a", later(5), later(80), rule=None, caller="a")
    assert probing.allows(later(6), "b") and not probing.allows(later(6), "a")

    taken_over = probing.probed_by("by b", later(6), later(81), rule=None, caller="b")
    assert taken_over.probe == "by b" and not taken_over.allows(later(7), "c")
