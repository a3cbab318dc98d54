from datetime import UTC, datetime, timedelta

from scenecall.ledger.breaker import Breaker, FixedRule, Health, HealthReport

NOW = datetime(2026, 1, 1, tzinfo=UTC)
LATER = NOW + timedelta(seconds=30)
PROBING = Breaker(3, NOW, "down", probe="probe", probe_until=LATER)


def after(breaker, *healths, attempt="other"):
    for health in healths:
        breaker = breaker.after(attempt, HealthReport(health, "down", FixedRule(3, 30)), NOW)
    return breaker


def test_only_consecutive_faults_open_it():
    two_faults = after(Breaker(), Health.FAULT, Health.UNKNOWN, Health.FAULT)

    assert after(two_faults, Health.GOOD, Health.FAULT).state(NOW) == "closed"
    opened = after(two_faults, Health.FAULT)
    assert (opened.state(NOW), opened.state(LATER), opened.reason) == ("open", "half-open", "down")


def test_only_the_probe_decides_a_half_open_breaker():
    assert after(PROBING, Health.GOOD) == after(PROBING, Health.FAULT) == PROBING
    assert after(PROBING, Health.GOOD, attempt="probe") == Breaker()
    assert after(PROBING, Health.FAULT, attempt="probe").open_until == LATER


def test_a_probe_that_says_nothing_or_never_reports_makes_way_for_another():
    assert not PROBING.allows(NOW)
    assert PROBING.allows(LATER)
    assert after(PROBING, Health.UNKNOWN, attempt="probe").allows(NOW)
