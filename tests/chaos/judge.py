"""Hold the ledger against the provider's own record of requests, and its bill."""

import json
import time
from collections import Counter
from decimal import Decimal
from unittest import mock

from scenecall.helpers.money import from_nanos
from scenecall.ledger import tables
from scenecall.simulator import bill_export
from tests.chaos import budget, checks, config, session_checks, tool
from tests.chaos.provider import number_in
from tests.chaos.records import Records, clock
from tests.chaos.verdict import Verdict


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


async def judge(run):
    deployment, records = run.deployment, Records(run.deployment)
    audit = json.loads((await deployment.cli("audit", "--json")).stdout)
    rows = [row for row in records.rows if row.started_at < records.moment(run.burst_began)]
    allowed = budget.allowed_under(run.cap, records.moment(run.capped_at), rows)
    capped = [r for r in records.requests if number_in(r.body) not in run.callers.critical]
    phases = [
        ([request for request in capped if request.at < run.burst_began], allowed),
        ([request for request in capped if request.at >= run.burst_began], run.burst_room),
    ]
    facts = _facts(run, records) | {
        "non-critical bill and its cap, under faults and in the burst": [
            f"{sum(request.cost for request in requests)} of {cap}" for requests, cap in phases
        ],
    }
    findings = {
        **await _of_callers(run, records),
        **_of_sessions(run, records),
        "requests without a row": checks.without_a_row(records),
        "recorded answers bought again": checks.bought_again(records),
        "requests over the rate limit": checks.over_the_rate(records),
        "spend over the cap": checks.spend_over_the_cap(records, phases),
        "non-critical rows over the cap": checks.rows_over_the_cap(records, rows, allowed),
        "holds left": checks.holds_left(records, deployment.select(tables.budgets)),
        "exact rows that differ from the bill": checks.differ_from_the_bill(records),
        "bill that estimated rows do not cover": checks.bill_not_covered(records),
        "audit findings": checks.audit_findings(records, audit["problems"]),
        "workers that died unasked, or did not stop": checks.dead_workers(
            run.fleet.failed_workers()
        ),
    }
    # Last, since it changes the ledger. A request that is out as a bill's day ends may be billed
    # on either side, so the bill gets the run's own day.
    with mock.patch.object(bill_export, "_BEIJING", run.zone):
        after = await reconcile(deployment, config.PROVIDERS)
    facts["ledger after reconcile --apply, in CNY"] = after.costs
    facts["seconds"] = round(time.monotonic() - run.began)
    findings["differences left after reconcile --apply"] = checks.left_after_reconciling(
        after, deployment.simulator.bill
    )
    events = sorted(run.fleet.timeline + run.weather.timeline)
    return Verdict(facts, findings, [f"{clock(records.moment(at))} {what}" for at, what in events])


async def _of_callers(run, records):
    callers, lists, fleet = run.callers, run.traffic.lists, run.fleet
    unheard = [wait.number for wait in callers.waits if wait.ending == "unfinished"]
    innocent = [wait for waits in run.small_troubles.waits.values() for wait in waits]
    return {
        "calls left unfinished": checks.unfinished(
            records, unheard + lists.unfinished, await callers.running()
        ),
        "callers who heard late": checks.heard_late(records, callers.waits, fleet.temporal_outages),
        "callers who got an untyped error": checks.Finding(
            len(callers.untyped_errors), callers.untyped_errors
        ),
        "calls that a small trouble failed": checks.made_bigger(records, innocent, fleet.harms),
        "lists with wrong vectors": checks.finding(records, len(lists.wrong), lists.wrong),
    }


def _of_sessions(run, records):
    deployment, sessions = run.deployment, run.traffic.sessions.all
    refusals = deployment.select(tables.agent_events, tables.agent_events.c.kind == "refused")
    return {
        "sessions that did not end": session_checks.not_ended(
            records, sessions, deployment.select(tables.agents)
        ),
        "messages lost": session_checks.messages_lost(
            records, sessions, {event.subject for event in refusals}
        ),
        "messages used twice": session_checks.messages_used_twice(records, sessions),
        "finished tools that ran again": session_checks.tools_repeated(
            records, sessions, tool.runs_in(deployment.root)
        ),
    }


def _facts(run, records):
    callers, fleet, sessions = run.callers, run.fleet, run.traffic.sessions.all
    answered = [call for call in records.calls if call.answer_attempt is not None]
    latest = max(checks.seconds_late(wait, fleet.temporal_outages) for wait in callers.waits)
    return {
        "calls in the ledger": len(records.calls),
        "calls answered, by attempt mode": Counter(config.mode_of(c.scene) for c in answered),
        "callers of single calls, with duplicates": dict(callers.endings.most_common()),
        "sessions": len(sessions),
        "their messages": Counter(end for each in sessions for end in each.endings.values()),
        "their tools' runs": len(tool.runs_in(run.deployment.root)),
        "lists to embed": run.traffic.lists.endings,
        "upgrade from 0.1.0": run.upgrade,
        "faults": fleet.faults,
        "requests harmed by weather": run.weather.harmed,
        "requests harmed by small troubles": run.small_troubles.harmed,
        "calls judged for the sixth promise": {
            trouble: len(checks.in_calm(waits, fleet.harms))
            for trouble, waits in run.small_troubles.waits.items()
        },
        "most requests in a minute, and their limit": (
            f"{checks.busiest_minute(records)} of {config.REQUESTS_A_MINUTE}"
        ),
        "rows": dict(Counter(row.outcome for row in records.rows).most_common()),
        "rows marked sent": sum(row.sent for row in records.rows),
        "requests that the provider saw": len(records.requests),
        "requests that arrived after their answer": checks.arrived_after_an_answer(records),
        "longest wait past a deadline, in seconds": round(max(0, latest), 1),
        "bill, in CNY": run.deployment.simulator.bill,
        "ledger, in CNY": from_nanos(sum(row.cost_nanos for row in records.rows)),
        "of it estimated": from_nanos(sum(r.cost_nanos for r in records.rows if r.cost_estimated)),
    }
