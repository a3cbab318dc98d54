"""Hold the ledger against the provider's own record of requests, and its bill."""

import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from scenecall.helpers.money import from_nanos
from scenecall.ledger import tables
from tests.chaos.provider import number_in


@dataclass
class Verdict:
    facts: dict
    violations: dict


async def judge(deployment, callers, bills):
    """`bills` pairs each phase's requests with what its non-critical scenes were allowed."""
    rows, requests = deployment.rows(), deployment.simulator.requests
    seen = Counter(number_in(request.body) for request in requests)
    sent = Counter(int(row.tags["number"]) for row in rows if row.sent)
    billed = {request.id: request.cost for request in requests}
    exact = [row for row in rows if not row.cost_estimated]
    estimated = from_nanos(sum(row.cost_nanos for row in rows if row.cost_estimated))
    unexplained = deployment.simulator.bill - sum(
        billed.get(r.provider_request_id, 0) for r in exact
    )
    spends = [
        (sum(r.cost for r in phase if number_in(r.body) not in callers.critical), allowed)
        for phase, allowed in bills
    ]
    audit = json.loads((await deployment.cli("audit", "--json")).stdout)
    facts = {
        "endings": dict(callers.endings),
        "rows": dict(Counter(row.outcome for row in rows)),
        "requests seen": len(requests),
        "rows marked sent": sent.total(),
        "bill": deployment.simulator.bill,
        "ledger": deployment.total,
        "of it estimated": estimated,
        "non-critical bill of the cap, by phase": [f"{spent} of {cap}" for spent, cap in spends],
    }
    violations = {
        "calls left unfinished": max(callers.endings["unfinished"], await callers.running()),
        "requests without a row": (seen - sent).total(),
        "recorded answers bought again": _bought_again(deployment, rows, requests),
        "spend over the cap": sum(max(Decimal(0), spent - cap) for spent, cap in spends),
        "holds left": sum(row.held_nanos != 0 for row in deployment.select(tables.budgets)),
        "exact rows that differ from the bill": sum(
            from_nanos(row.cost_nanos) != billed.get(row.provider_request_id, 0) for row in exact
        ),
        "bill that estimated rows do not cover": max(Decimal(0), unexplained - estimated),
        "audit findings": len(audit["problems"]),
    }
    return Verdict(facts, violations)


def _bought_again(deployment, rows, requests):
    """Requests that reached the provider after their call, or their key, had an answer."""
    winners = {(call.call_id, call.answer_attempt) for call in deployment.select(tables.requests)}
    answered_at = defaultdict(lambda: float("inf"))
    for row in rows:
        if (row.call_id, row.attempt) in winners:
            number = int(row.tags["number"])
            answered_at[number] = min(answered_at[number], row.settled_at.timestamp())
    to_wall_clock = time.time() - time.monotonic()
    return sum(r.at + to_wall_clock > answered_at[number_in(r.body)] for r in requests)
