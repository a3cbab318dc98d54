"""Spells of trouble that hit many requests together, one after another."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from scenecall.ledger.breaker import FAILURES_TO_OPEN
from scenecall.testing import Reply, failure
from tests.chaos.config import BACKUP, PRIMARY
from tests.chaos.provider import ANSWER, key_in
from tests.weather import Account, Flaky, rate_limit

CALM_SECONDS = 1.5
CALM_BETWEEN_ROUNDS_SECONDS = 80


@dataclass
class Spell:
    name: str
    seconds: float
    reply: Callable[..., Reply | None]
    """To a request. None leaves it alone."""
    fewest_harmed: int = 3
    """It goes on until it has harmed this many, so that a pause in traffic cannot hide it."""
    began: float | None = None
    harmed: int = 0

    def is_over(self, now):
        return self.harmed >= self.fewest_harmed and now > self.began + self.seconds


def _round_of_spells(dice):
    def both(behaviour_of):
        behaviours = {kind: behaviour_of(kind) for kind in (PRIMARY, BACKUP)}
        return lambda request: behaviours[request.kind](request.body)

    def half_failing(kind):
        flaky = Flaky(0.5, failure("overloaded", kind), dice.random())
        return lambda body: reply if (reply := flaky(body)).status != 200 else None

    def outage(request):
        return failure("overloaded", request.kind)

    def dead_key(request):
        return failure("bad_key") if key_in(request).startswith("FIRST_KEY") else None

    def hung(request):
        return Reply(delay=60, keep_alive=b"\n") if request.kind == PRIMARY else None

    spells = [
        Spell("a moment of 429s", 1.5, lambda _: rate_limit(retry_after=1)),
        Spell("half failing", 6, both(half_failing)),
        Spell("few at once", 6, both(lambda _: Account(2, seconds=0.7, answer=ANSWER))),
        Spell("outage", 5, outage, fewest_harmed=2 * FAILURES_TO_OPEN),
        Spell("dead key", 3, dead_key),
    ]
    # Last, because its requests keep their holds, and a spent budget would hide the others.
    return [*dice.sample(spells, len(spells)), Spell("hung primary", 12, hung)]


class Weather:
    """Time in a spell counts from its first request."""

    def __init__(self, dice):
        self._dice, self._lock = dice, threading.Lock()
        self._coming = _round_of_spells(dice)
        self._last_of_first_round = self._coming[-1]
        self._calm_until = time.monotonic() + CALM_SECONDS
        self.harmed = Counter({spell.name: 0 for spell in self._coming})
        """Requests, by the kind of spell."""
        self.timeline = []

    @property
    def has_shown_every_kind(self):
        return self._last_of_first_round.is_over(time.monotonic())

    def reply(self, request):
        if (spell := self._spell_now()) is None:
            return None
        if (reply := spell.reply(request)) not in (None, ANSWER):
            with self._lock:
                spell.harmed += 1
                self.harmed[spell.name] += 1
        return reply

    def _spell_now(self):
        with self._lock:
            now = time.monotonic()
            if self._coming[0].is_over(now):
                self.timeline.append((now, f"{self._coming[0].name} is over"))
                rest = self._coming[1:]
                self._coming = rest or _round_of_spells(self._dice)
                self._calm_until = now + (CALM_SECONDS if rest else CALM_BETWEEN_ROUNDS_SECONDS)
            if now < self._calm_until:
                return None
            spell = self._coming[0]
            if spell.began is None:
                spell.began = now
                self.timeline.append((now, spell.name))
            return spell
