"""A provider that fails in every known way, as its seed decides."""

import random
import re
import threading
from collections import Counter

from scenecall.testing import Reply, failure

TIMEOUT_SECONDS = 6
FAULT_RATE = 0.2

_ERRORS = ("server_error", "overloaded", "rate_limit", "bad_request", "too_long", "moderation")
_ODD_REPLIES = [
    Reply(hang_up=True),
    Reply(delay=60),
    Reply(delay=60, keep_alive=b"\n"),
    Reply(delay=0.5, keep_alive=b": keep-alive\n", body={"error": {"message": "busy"}}),
    Reply(body=b"<html>502</html>"),
    Reply(body=b""),
    Reply("   "),
    Reply("not json at all"),
    Reply('{"city": "Pa', finish_reason="length"),
    Reply(finish_reason="insufficient_system_resource"),
    Reply(finish_reason="content_filter"),
    Reply(usage={}),
    Reply(status=429, body={"error": {"message": "slow down"}}, headers={"Retry-After": "1"}),
]


def number_in(body):
    """Every call's input holds its number, which ties the provider's record to the ledger's."""
    return int(re.search(r"call#(\d+)", str(body["messages"]))[1])


class Unreliable:
    def __init__(self, seed, kind):
        self.failing = True
        self._seed, self._kind = seed, kind
        self._seen, self._lock = Counter(), threading.Lock()

    def __call__(self, body):
        number = number_in(body)
        with self._lock:
            self._seen[number] += 1
            dice = random.Random(f"{self._seed} {self._kind} {number} {self._seen[number]}")
        if self.failing and dice.random() < 0.003:  # Rarely, since each opens the breaker.
            broke = "quota" if self._kind == "openai" else "no_balance"
            return failure(dice.choice(["bad_key", broke]), self._kind)
        if self.failing and dice.random() < FAULT_RATE:
            return dice.choice([*(failure(name, self._kind) for name in _ERRORS), *_ODD_REPLIES])
        text = '{"city": "' + "杭州" * 60 + '"}'
        return Reply(text, delay=dice.uniform(0.1, 1.5), chunk_delay=0.002)
