"""Any order of admissions, settlements, sweeps and clock ticks keeps the budget and the breaker."""

import contextlib
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from scenecall.calls import admission, route_health
from scenecall.calls.context import WorkerContext
from scenecall.errors import BreakerOpen
from scenecall.ledger import attempts, audit, breaker, schema, tables
from scenecall.ledger.breaker import Health, HealthReport
from scenecall.ledger.database import Database
from scenecall.project import Project
from tests.deployment import FLAT
from tests.ledger import admit, first_request
from tests.postgres import on_both_databases_slowly

CAP, TENANT_CAP, FAILURES, COOLDOWN = 10_000_000, 6_000_000, 2, 30


class ExpectedBreaker:
    faults, open_until, probe = 0, None, None

    def blocks(self, now):
        probing = self.probe is not None and now < self.probe[1]
        return self.open_until is not None and (now < self.open_until or probing)

    def hear(self, call_id, health, now):
        is_probe = self.probe is not None and self.probe[0] == call_id
        if self.open_until is not None and not is_probe:
            return
        self.probe = None
        if health is Health.GOOD:
            self.faults, self.open_until = 0, None
        elif health is not Health.UNKNOWN:
            self.faults += 1
            if is_probe or health is Health.NO_BALANCE or self.faults >= FAILURES:
                self.open_until = now + timedelta(seconds=COOLDOWN)


class Ledger(RuleBasedStateMachine):
    def __init__(self, project, database, clock):
        super().__init__()
        self.clock, self.database = clock, database
        self.clock["now"] = datetime(2026, 1, 1, 15, 58, tzinfo=UTC)  # Near midnight in Shanghai.
        self.context = WorkerContext(project, database, "ledger", {"other": None})
        self.out, self.count = [], 0
        # The account's breaker and the model's, worked out apart from the code under test.
        self.expected = {"other": ExpectedBreaker(), FLAT: ExpectedBreaker()}
        with database.transaction() as tx:
            for table in tables.metadata.sorted_tables:
                tx.execute(sa.delete(table))

    @rule(tokens=st.integers(1, 1500), critical=st.booleans(), tenant=st.sampled_from([None, "t"]))
    def admit(self, tokens, critical, tenant):
        self.count += 1
        call_id, now = f"call-{self.count}", self.clock["now"]
        with self.database.transaction() as tx:
            request = first_request(tx, call_id, FLAT, tokens, critical, tenant)
            decision = admit(tx, self.context, request)
        blocked = any(expected.blocks(now) for expected in self.expected.values())
        assert isinstance(decision, BreakerOpen) == blocked
        if isinstance(decision, admission.AdmittedAttempt):
            self.out.append((call_id, decision.hold_nanos))
            for expected in self.expected.values():
                if expected.open_until is not None:
                    expected.probe = (call_id, now + timedelta(seconds=35))

    @precondition(lambda self: self.out)
    @rule(
        data=st.data(),
        health=st.sampled_from([Health.GOOD, Health.FAULT, Health.NO_BALANCE, Health.UNKNOWN]),
        twice=st.booleans(),
    )
    def settle(self, data, health, twice):
        call_id, hold = self.out.pop(data.draw(st.integers(0, len(self.out) - 1)))
        cost = data.draw(st.none() | st.integers(0, hold))
        route = self.context.route(FLAT)
        heard = HealthReport(health, "why", route_health.fixed_rule(route))
        report = route_health.RouteReport(route, None, call_id, f"{call_id}#1", heard)
        with self.database.transaction() as tx:
            if attempts.pending(tx, call_id):
                self.expect_breaker(call_id, health)
                route_health.record(tx, report)
            for _ in range(1 + twice):
                attempts.settle(tx, call_id, 1, attempts.Settlement("ok", cost))

    @rule(seconds=st.sampled_from([1, 29, 31, 40, 130]), sweep=st.booleans())
    def wait(self, seconds, sweep):
        self.clock["now"] += timedelta(seconds=seconds)
        with self.database.transaction() as tx:
            for call_id, attempt in attempts.expired(tx) if sweep else ():
                attempts.abandon(tx, call_id, attempt, "lost", "swept")
                self.expect_breaker(call_id, Health.UNKNOWN)

    def expect_breaker(self, call_id, health):
        for name, own_fault in (("other", Health.NO_BALANCE), (FLAT, Health.FAULT)):
            heard = health if health in (own_fault, Health.GOOD) else Health.UNKNOWN
            self.expected[name].hear(call_id, heard, self.clock["now"])

    @invariant()
    def counters_equal_rows_and_caps_hold(self):
        with self.database.transaction(writing=False) as tx:
            assert audit.suspects(tx) == []
            for name, expected in self.expected.items():
                assert breaker.read(tx, name).open_until == expected.open_until
            rows = tx.execute(sa.select(tables.attempts).where(~tables.attempts.c.critical)).all()
        for day in {row.budget_day for row in rows}:
            charged = [
                (row.tenant, row.hold_nanos if row.outcome == "pending" else row.cost_nanos)
                for row in rows
                if row.budget_day == day
            ]
            assert sum(nanos for _, nanos in charged) <= CAP
            assert sum(nanos for tenant, nanos in charged if tenant) <= TENANT_CAP


@on_both_databases_slowly
@pytest.mark.long
def test_the_budget_and_the_breaker_in_any_order(deployment, database_url):
    deployment.config["budget"] = {"daily": CAP / 1e9, "per_tenant_daily": TENANT_CAP / 1e9}
    deployment.provider("other", breaker={"failures": FAILURES, "cooldown_seconds": COOLDOWN})
    project, clock = Project.load(deployment.save()), {}
    with contextlib.closing(Database(database_url, clock=lambda: clock["now"])) as database:
        schema.prepare(database, "CNY")
        chosen = settings(max_examples=30, stateful_step_count=40)
        run_state_machine_as_test(lambda: Ledger(project, database, clock), settings=chosen)
