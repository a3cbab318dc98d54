"""A provider that fails in every known way, as its seed decides."""

import random
import re
import threading
from collections import Counter
from dataclasses import replace

from scenecall.testing import Reply, failure
from tests.chaos.config import BACKUP, PRIMARY

FAULT_RATE = 0.2
ANSWER = Reply('{"city": "' + "杭州" * 60 + '"}', chunk_delay=0.002)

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
    return int(re.search(r"call#(\d+)", str(body.get("messages") or body["input"]))[1])


def key_in(request):
    return request.headers["authorization"].removeprefix("Bearer ")


class Unreliable:
    """It answers for both routes. Faults of single requests go on beneath the weather."""

    def __init__(self, seed, simulator):
        self.failing, self.weather = True, None
        self._seed, self._simulator = seed, simulator
        self._seen, self._lock = Counter(), threading.Lock()
        for kind in (PRIMARY, BACKUP):
            simulator.always(self._reply, kind)

    def _reply(self, body):
        request = next(r for r in reversed(self._simulator.requests) if r.body is body)
        reply = self._choose(request)
        if request.endpoint == "embeddings":  # Its body has no id to tie it to its row.
            return replace(reply, headers={**reply.headers, "x-request-id": request.id})
        if "tools" in body and reply.text is None and not reply.tool_calls:
            # The simulator would make up a use of the tool, with a ticket that is not unique.
            return replace(reply, text=ANSWER.text)
        return reply

    def _choose(self, request):
        kind, body, number = request.kind, request.body, number_in(request.body)
        with self._lock:
            self._seen[kind, number] += 1
            dice = random.Random(f"{self._seed} {kind} {number} {self._seen[kind, number]}")
        has_weather = self.failing and self.weather is not None
        if has_weather and (reply := self.weather.reply(request)):
            return reply
        if has_weather and dice.random() < 0.002:  # Rarely, since each opens a breaker.
            broke = "quota" if kind == BACKUP else "no_balance"
            return failure(dice.choice(["bad_key", broke]), kind)
        if self.failing and dice.random() < FAULT_RATE:
            return dice.choice([*(failure(name, kind) for name in _ERRORS), *_ODD_REPLIES])
        delay = dice.uniform(0.1, 1.5)
        if "tools" in body and body["messages"][-1]["role"] == "user":
            return Reply(tool_calls=[("stamp", {"ticket": request.id})], delay=delay)
        return replace(ANSWER, delay=delay)
