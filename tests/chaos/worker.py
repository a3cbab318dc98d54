"""A worker, with a safeguard removed if the command line names one."""

import asyncio
import logging
import sys
from unittest import mock

import scenecall
from scenecall.calls import settling
from scenecall.calls.patience import Patience
from scenecall.ledger import attempts
from scenecall.ledger.breaker import FixedRule, Health
from scenecall.providers.faults import Fault
from scenecall.providers.prices import Price
from tests.chaos.tool import stamp


def without_hold():
    """As a check of what has been spent so far would do it."""
    Price.worst_case = lambda *_: 0


def without_early_row():
    """As logging after the fact would do it."""
    admit, settle, waiting = attempts.admit, attempts.settle, {}

    def remember(tx, call, slot, *rest):
        waiting[call.call_id, slot.attempt] = (call, slot, *rest)

    def write_late(tx, call_id, attempt, settlement):
        if len(attempts.of_call(tx, call_id)) < attempt:
            admit(tx, *waiting[call_id, attempt])
        return settle(tx, call_id, attempt, settlement)

    attempts.admit, attempts.settle = remember, write_late


def without_adaptive_breaker():
    """As an ordinary circuit breaker would do it: any three failures refuse calls for a minute."""
    harmless = (Fault.RATE_LIMITED, Fault.MODERATION, Fault.TOO_LONG, Fault.EMPTY)
    settling._HEALTH.update(dict.fromkeys(harmless, Health.FAULT))
    # Only the steady provider gets it. A minute for each of the others' faults would slow the run.
    rules = {"steady": FixedRule(3, 60)}
    mock.patch.object(settling, "fixed_rule", lambda route: rules.get(route.provider)).start()
    mock.patch.object(Patience, "seconds_to_wait_for", lambda *_: None).start()


SABOTAGE = {
    "hold": without_hold,
    "early-row": without_early_row,
    "adaptive-breaker": without_adaptive_breaker,
}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        SABOTAGE[name]()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    asyncio.run(scenecall.run_worker(activities=[stamp]))
