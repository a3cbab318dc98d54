"""Hold the ledger against the provider's own record of requests, and its bill."""

import json
import textwrap
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from scenecall.helpers.money import from_nanos
from scenecall.ledger import tables
from tests.chaos import checks
from tests.chaos.provider import BACKUP, PRIMARY, number_in
from tests.chaos.records import Records, clock

MOST_SHOWN = 10
"""Of one check's pieces of evidence."""


@dataclass(frozen=True)
class Phase:
    requests: list
    rows: list
    allowed: Decimal
    """To its non-critical scenes."""


@dataclass
class Verdict:
    facts: dict
    findings: dict[str, checks.Finding]
    timeline: list[str]

    @property
    def failed(self):
        return {name: finding for name, finding in self.findings.items() if finding.amount}

    def __str__(self):
        amounts = {name: finding.amount for name, finding in self.findings.items()}
        sections = {}
        for name, finding in self.failed.items():
            more = len(finding.evidence) - MOST_SHOWN
            rest = [f"and {more} more"] if more > 0 else []
            sections[f"Behind: {name}"] = [*finding.evidence[:MOST_SHOWN], *rest]
        if self.failed:
            sections["Faults and weather"] = self.timeline
        for heading, figures in (("What happened", self.facts), ("Must be 0", amounts)):
            sections[heading] = [f"{name}: {value}" for name, value in figures.items()]
        return "\n\n".join(
            heading + "\n" + textwrap.indent("\n".join(lines), "  ")
            for heading, lines in sections.items()
        )


async def reconcile(deployment, kinds):
    """Apply the bill of each provider. `kinds` has the simulator's name for it."""

    async def ask(*arguments):
        done = await deployment.cli(*arguments, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    reports = []
    for provider, kind in kinds.items():
        if any(request.kind == kind for request in deployment.simulator.requests):
            (deployment.root / "bill.zip").write_bytes(deployment.simulator.export_bill(kind))
            reports.append(await ask("reconcile", provider, "bill.zip", "--apply"))
    costs, status, audit = [await ask(command) for command in ("costs", "status", "audit")]
    return checks.Reconciled(
        reports,
        Decimal(costs["total"]["cost"]),
        Decimal(status["budget"]["spent"]),
        audit["problems"],
    )


async def judge(deployment, callers, fleet, weather, under_faults, burst):
    records, waits = Records(deployment), callers.waits
    phases = [
        ([r for r in phase.requests if number_in(r.body) not in callers.critical], phase.allowed)
        for phase in (under_faults, burst)
    ]
    audit = json.loads((await deployment.cli("audit", "--json")).stdout)
    latest = max(checks.seconds_late(wait, fleet.temporal_outages) for wait in waits)
    facts = {
        "endings": dict(callers.endings),
        "faults": dict(fleet.faults),
        "requests harmed by weather": dict(weather.harmed),
        "rows": dict(Counter(row.outcome for row in records.rows)),
        "requests seen": len(records.requests),
        "rows marked sent": sum(row.sent for row in records.rows),
        "requests that arrived after their answer": checks.arrived_after_an_answer(records),
        "longest wait past a deadline, in seconds": round(max(0, latest), 1),
        "bill": deployment.simulator.bill,
        "ledger": deployment.total,
        "of it estimated": from_nanos(sum(r.cost_nanos for r in records.rows if r.cost_estimated)),
        "non-critical bill of the cap, by phase": [
            f"{sum(request.cost for request in requests)} of {cap}" for requests, cap in phases
        ],
    }
    findings = {
        "calls left unfinished": checks.unfinished(records, waits, await callers.running()),
        "callers who heard late": checks.heard_late(records, waits, fleet.temporal_outages),
        "requests without a row": checks.without_a_row(records),
        "recorded answers bought again": checks.bought_again(records),
        "spend over the cap": checks.spend_over_the_cap(records, phases),
        "non-critical rows over the cap": checks.rows_over_the_cap(
            records, under_faults.rows, under_faults.allowed
        ),
        "holds left": checks.holds_left(records, deployment.select(tables.budgets)),
        "exact rows that differ from the bill": checks.differ_from_the_bill(records),
        "bill that estimated rows do not cover": checks.bill_not_covered(records),
        "audit findings": checks.audit_findings(records, audit["problems"]),
        "workers that died unasked": checks.dead_workers(fleet.dead_workers()),
    }
    # Last, since it changes the ledger.
    after = await reconcile(deployment, {"deepseek": PRIMARY, "other": BACKUP})
    facts["ledger after reconcile --apply"] = after.costs
    findings["differences left after reconcile --apply"] = checks.left_after_reconciling(
        after, deployment.simulator.bill
    )
    events = sorted(fleet.timeline + weather.timeline)
    return Verdict(facts, findings, [f"{clock(records.moment(at))} {what}" for at, what in events])
