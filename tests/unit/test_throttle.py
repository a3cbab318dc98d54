"""How a limit is learned from 429s, and how it goes away."""

import random
from datetime import UTC, datetime, timedelta

from scenecall.ledger.throttle import Refusal, after_refusal

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def later(seconds):
    return NOW + timedelta(seconds=seconds)


def test_a_burst_of_429s_brings_it_down_to_what_the_provider_took():
    throttle = None
    for others in range(99, 4, -1):
        throttle = after_refusal(throttle, Refusal(others), NOW)

    assert throttle.limit(NOW) == 5


def test_it_doubles_away_with_no_traffic():
    throttle = after_refusal(None, Refusal(5), NOW)

    assert [throttle.limit(later(s)) for s in (0.9, 1, 1.5, 2, 3, 7)] == [5, 6, 7, 9, 21, None]
    assert throttle.after_answer(later(7)) is None


def test_a_stated_limit_is_not_passed_for_a_while():
    throttle = after_refusal(None, Refusal(30, stated_size=5), NOW)
    for _ in range(50):
        throttle = throttle.after_answer(NOW)

    assert (throttle.limit(later(9)), throttle.limit(later(10))) == (5, 6)


def test_one_429_pauses_no_one_and_a_run_of_them_pauses_all():
    first = after_refusal(None, Refusal(0, retry_after_seconds=3600), NOW)
    second = after_refusal(first, Refusal(0, retry_after_seconds=3600), later(4))

    assert first.limit(NOW) == 1
    assert (second.limit(later(7.9)), second.limit(later(8))) == (0, 1)
    assert second.after_answer(later(5)).refusing_since is None


def test_a_small_share_of_random_429s_does_not_choke_a_busy_route():
    dice, throttle = random.Random(1), after_refusal(None, Refusal(50), NOW)
    for _ in range(2000):  # Always at its limit, and never quiet.
        if dice.random() < 0.05:
            throttle = after_refusal(throttle, Refusal(throttle.limit(NOW) - 1), NOW)
        else:
            throttle = throttle.after_answer(NOW)

    assert throttle.limit(NOW) > 50
