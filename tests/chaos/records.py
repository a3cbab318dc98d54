"""The ledger's rows beside the provider's requests, call by call."""

import time
from collections import defaultdict
from datetime import UTC, datetime

from scenecall.helpers.money import from_nanos
from scenecall.ledger import tables
from tests.chaos.database import answers_committed_at
from tests.chaos.provider import key_in, number_in


def number_of(row):
    """A call that was refused before it was planned may have no tags."""
    return int(row.tags.get("number", -1))


class Records:
    """Calls that share a key share a number."""

    def __init__(self, deployment):
        self.rows, self.requests = deployment.rows(), list(deployment.simulator.requests)
        self.calls = deployment.select(tables.requests)
        self.answered_at = answers_committed_at(deployment.database)
        self.rows_of = _grouped(self.rows, number_of)
        self.calls_of = _grouped(self.calls, number_of)
        self.requests_of = _grouped(self.requests, lambda request: number_in(request.body))
        self._to_wall_clock = time.time() - time.monotonic()

    def moment(self, monotonic):
        return datetime.fromtimestamp(monotonic + self._to_wall_clock, UTC)

    def story(self, number):
        """Return all that is known of one number, in order of time."""
        events = [(call.created_at, _call(call)) for call in self.calls_of[number]]
        events += [(row.started_at, _row(row)) for row in self.rows_of[number]]
        events += [(self.moment(r.at), _request(r)) for r in self.requests_of[number]]
        events += [
            (self.answered_at[call.call_id], f"answer committed: {_name(call)}")
            for call in self.calls_of[number]
            if call.call_id in self.answered_at
        ]
        return "\n".join([f"call#{number}", *(f"  {clock(at)} {e}" for at, e in sorted(events))])


def clock(moment):
    return f"{moment.astimezone(UTC):%H:%M:%S.%f}"[:-3] if moment else "never"


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _name(call):
    return call.call_id[-6:]


def _call(call):
    return (
        f"call {_name(call)}: {call.scene}, deadline {clock(call.deadline_at)}, "
        f"answer_attempt {call.answer_attempt}, error {call.error}"
    )


def _row(row):
    cost = f"{from_nanos(row.cost_nanos)}{' estimated' if row.cost_estimated else ''}"
    return (
        f"row {_name(row)}#{row.attempt}: {row.provider}, activity attempt {row.activity_attempt}, "
        f"{row.outcome} ({row.error_class}), sent {row.sent}, settled {clock(row.settled_at)}, "
        f"hold {from_nanos(row.hold_nanos)}, cost {cost}, {row.provider_request_id}"
    )


def _request(request):
    left = ", its sender left" if request.abandoned else ""
    return f"request {request.id}: {request.kind}, {key_in(request)}, billed {request.cost}{left}"
