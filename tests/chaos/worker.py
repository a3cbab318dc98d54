"""A worker, with a safeguard removed if the command line names one."""

import asyncio
import logging
import sys

import scenecall
from scenecall.ledger import attempts
from scenecall.providers.prices import Price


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


SABOTAGE = {"hold": without_hold, "early-row": without_early_row}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        SABOTAGE[name]()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    asyncio.run(scenecall.run_worker())
