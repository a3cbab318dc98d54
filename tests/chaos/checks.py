"""What must be 0 after a run. Each check returns its amount, and the records behind it."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from scenecall.helpers.money import from_nanos
from tests.chaos.config import RATE_LIMIT, REQUESTS_A_MINUTE
from tests.chaos.provider import number_in
from tests.chaos.records import clock, number_of

HEARS_WITHIN_SECONDS = 15
RECOVERY_SECONDS = 20
"""After a fault, in which a call may still meet a dead worker's poll or a silent connection."""
_TIME_TO_ARRIVE = timedelta(seconds=1)
"""What a rate limit allows for a request to reach the provider."""
_MANY_CALLS = ("session", "list")
"""The scenes whose number stands for several calls."""


@dataclass(frozen=True)
class Finding:
    amount: int | Decimal
    evidence: Sequence[str] = ()


@dataclass(frozen=True)
class Reconciled:
    """What the commands say once each provider's bill has been applied."""

    reports: Sequence[dict]
    costs: Decimal
    spent: Decimal
    """By the budget's counter."""
    audit_problems: Sequence[str]


def finding(records, amount, numbers, notes=()):
    stories = map(records.story, dict.fromkeys(numbers))
    return Finding(amount, [*notes, *stories]) if amount > 0 else Finding(0)


def _counted(records, counts):
    """`counts` has an amount for each number."""
    found = {number: count for number, count in counts.items() if count > 0}
    return finding(records, sum(found.values()), found)


def unfinished(records, unheard, running):
    running = set(running)
    numbers = unheard + [number_of(call) for call in records.calls if call.workflow_id in running]
    notes = [f"still running: {workflow_id}" for workflow_id in running]
    return finding(records, max(len(unheard), len(running)), numbers, notes)


def seconds_late(wait, outages):
    """Return how long after its deadline a caller heard, less the time that Temporal was down."""
    down = sum(max(0, min(to, wait.heard_at) - max(at, wait.accepted_at)) for at, to in outages)
    return wait.heard_at - wait.accepted_at - wait.deadline_seconds - down


def heard_late(records, waits, outages):
    late = [wait for wait in waits if seconds_late(wait, outages) > HEARS_WITHIN_SECONDS]
    evidence = [
        f"accepted at {clock(records.moment(wait.accepted_at))} with {wait.deadline_seconds} s, "
        f"{wait.ending} at {clock(records.moment(wait.heard_at))}: {records.story(wait.number)}"
        for wait in late
    ]
    return Finding(len(late), evidence)


def in_calm(waits, harms):
    """Return the waits during which no process was harmed, and the budget was not spent."""
    return [
        wait
        for wait in waits
        if wait.ending != "BudgetExceeded"
        and not any(
            at < wait.heard_at and wait.accepted_at < to + RECOVERY_SECONDS for at, to in harms
        )
    ]


def made_bigger(records, waits, harms):
    """The sixth promise. Nothing but a small trouble was in these callers' way."""
    failed = [wait for wait in in_calm(waits, harms) if wait.ending != "answered"]
    evidence = [f"{wait.ending}: {records.story(wait.number)}" for wait in failed]
    return Finding(len(failed), evidence)


def over_the_rate(records):
    over = [number for number, count in _minutes(records) if count > REQUESTS_A_MINUTE]
    return finding(records, len(over), over)


def busiest_minute(records):
    return max((count for _, count in _minutes(records)), default=0)


def _minutes(records):
    """Yield each limited request's number, with the count of the minute that it ends."""
    limited = [r for r in records.requests if r.body["model"] == RATE_LIMIT]
    arrivals = sorted((r.at, number_in(r.body)) for r in limited if not _was_held_up(records, r))
    for place, (at, number) in enumerate(arrivals):
        yield number, place + 1 - bisect.bisect_left(arrivals, (at - 60,))


def _was_held_up(records, request):
    """A worker that is paused after admission sends its request in a later minute."""
    arrived, rows = records.moment(request.at), records.rows_of[number_in(request.body)]
    earlier = [row for row in rows if row.sent and row.started_at <= arrived]
    own = [row for row in earlier if row.provider_request_id == request.id]
    return any(arrived - row.started_at > _TIME_TO_ARRIVE for row in own or earlier)


def without_a_row(records):
    return _counted(
        records,
        {
            number: len(requests) - sum(row.sent for row in records.rows_of[number])
            for number, requests in records.requests_of.items()
        },
    )


def bought_again(records):
    """Requests that were admitted after their call, or their key, had an answer.

    One that was admitted before may still arrive after, since nothing can call it back.
    """
    counts = {}
    for number, answered_at in _first_answers(records).items():
        sent = [row for row in records.rows_of[number] if row.sent]
        in_time = sum(row.started_at <= answered_at for row in sent)
        # The provider's record also shows a late request that has no row.
        unexplained = len(records.requests_of[number]) - in_time
        late = _arrived_after(records, number, answered_at)
        counts[number] = max(len(sent) - in_time, min(late, unexplained))
    for row in records.rows:  # A step of a session, or a part of a list, has only its own answer.
        answered_at = records.answered_at.get(row.call_id, row.started_at)
        if row.scene.startswith(_MANY_CALLS) and row.sent and row.started_at > answered_at:
            counts[number_of(row)] = counts.get(number_of(row), 0) + 1
    return _counted(records, counts)


def arrived_after_an_answer(records):
    return sum(_arrived_after(records, *answer) for answer in _first_answers(records).items())


def _first_answers(records):
    single = [call for call in records.calls if not call.scene.startswith(_MANY_CALLS)]
    answered = [call for call in single if call.answer_attempt is not None]
    latest_first = sorted(answered, key=lambda c: records.answered_at[c.call_id], reverse=True)
    return {number_of(call): records.answered_at[call.call_id] for call in latest_first}


def _arrived_after(records, number, moment):
    return sum(records.moment(request.at) > moment for request in records.requests_of[number])


def spend_over_the_cap(records, phases):
    """`phases` pairs each phase's non-critical requests with what they were allowed."""
    excess, numbers = Decimal(0), []
    for requests, allowed in phases:
        over, last = _past_cap([(number_in(r.body), r.cost) for r in requests], allowed)
        excess, numbers = excess + over, numbers + last
    return finding(records, excess, numbers)


def rows_over_the_cap(records, rows, cap):
    costs = [(number_of(row), from_nanos(row.cost_nanos)) for row in rows if not row.critical]
    return finding(records, *_past_cap(costs, cap))


def _past_cap(costs, cap):
    """Return the excess, and the numbers that spent it."""
    spent, numbers = Decimal(0), []
    for number, cost in costs:
        spent += cost
        numbers += [number] if cost and spent > cap else []
    return max(Decimal(0), spent - cap), numbers


def holds_left(records, budgets):
    held = [str(budget._asdict()) for budget in budgets if budget.held_nanos != 0]
    suspects = [number_of(row) for row in records.rows if row.outcome == "pending"]
    suspects += [
        n for n, sent in records.requests_of.items() if len(sent) > len(records.rows_of[n])
    ]
    return finding(records, len(held), suspects, held)


def differ_from_the_bill(records):
    billed = {request.id: request.cost for request in records.requests}
    wrong = [
        number_of(row)
        for row in records.rows
        if not row.cost_estimated
        and from_nanos(row.cost_nanos) != billed.get(row.provider_request_id, 0)
    ]
    return finding(records, len(wrong), wrong)


def bill_not_covered(records):
    """What was billed with no exact row, less what the estimated rows allow for it."""
    exact = {row.provider_request_id for row in records.rows if not row.cost_estimated}
    short = {
        number: sum(r.cost for r in records.requests_of[number] if r.id not in exact)
        - from_nanos(sum(r.cost_nanos for r in records.rows_of[number] if r.cost_estimated))
        for number in sorted({*records.requests_of, *records.rows_of})
    }
    return finding(records, sum(short.values()), [n for n in short if short[n] > 0])


def left_after_reconciling(after, bill):
    lines = (line for report in after.reports for line in report["lines"])
    problems = [f"not explained: {line}" for line in lines if not line["explained"]]
    figures = {"costs": after.costs, "status": after.spent}
    problems += [
        f"{name} says {n}, and the bill {bill}" for name, n in figures.items() if n != bill
    ]
    problems += after.audit_problems
    return Finding(len(problems), problems)


def audit_findings(records, problems):
    open_rows = [number_of(row) for row in records.rows if row.outcome == "pending"]
    return finding(records, len(problems), open_rows, map(str, problems))


def dead_workers(workers):
    logs = ["\n".join(worker.log.read_text().splitlines()[-20:]) for worker in workers]
    return Finding(len(workers), logs)
