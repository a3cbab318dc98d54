"""Providers in ordinary trouble, as behaviours for the simulator."""

import random
import threading
import time

from scenecall.testing import Reply, failure


def rate_limit(retry_after=None, message="Rate limit reached"):
    headers = {"Retry-After": str(retry_after)} if retry_after else {}
    return Reply(status=429, body={"error": {"message": message}}, headers=headers)


class Blip:
    """Fails every request for some seconds, counted from the first."""

    def __init__(self, seconds, reply, afterwards=None):
        self._seconds, self._reply, self._afterwards = seconds, reply, afterwards or Reply()
        self._ends = None

    def __call__(self, body):
        self._ends = self._ends or time.monotonic() + self._seconds
        return self._reply if time.monotonic() < self._ends else self._afterwards


class Flaky:
    """Fails a share of all requests, as its seed decides."""

    def __init__(self, share, reply=None, seed=1, delay=0):
        self._share, self._dice = share, random.Random(seed)
        self._failure, self._answer = reply or failure("overloaded"), Reply(delay=delay)

    def __call__(self, body):
        return self._failure if self._dice.random() < self._share else self._answer


class Account:
    """Answers in some seconds, and refuses any request past a number at once."""

    def __init__(self, at_once, seconds, answer=None):
        self.at_once, self._seconds, self._answer = at_once, seconds, answer or Reply()
        self.in_flight = self.most_in_flight = self.refused = 0
        self._lock = threading.Lock()

    def __call__(self, body):
        with self._lock:
            if self.in_flight >= self.at_once:
                self.refused += 1
                return rate_limit()
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        time.sleep(self._seconds)
        with self._lock:
            self.in_flight -= 1
        return self._answer
