"""On PostgreSQL, admissions run side by side far from the cap, and one at a time near it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from scenecall import BudgetExceeded, Unavailable
from scenecall.calls import admission
from scenecall.calls.context import WorkerContext
from scenecall.ledger import attempts, audit, budget, schema, tables
from scenecall.ledger.database import Database
from scenecall.project import Project
from tests.deployment import FLAT
from tests.ledger import admit, first_request

HOLD = 500 * 2_000 + 100 * 8_000
CAP = 4_000 * HOLD
MARGIN = CAP // 100

pytestmark = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


class Ledger:
    def __init__(self, project, database):
        self.database = database
        self.context = WorkerContext(project, database, "ledger", {"other": None})

    def leave(self, room):
        with self.database.transaction() as tx:
            self.today = budget.platform(self.context.project.config.budget.day(tx.now))
            budget.lock(tx, self.today)
            budget.overwrite(tx, self.today, budget.Balance(spent=CAP - room))

    def admit(self, tx, call_id):
        return admit(tx, self.context, first_request(tx, call_id, FLAT))

    def spend(self, call_id):
        with self.database.transaction() as tx:
            decision = self.admit(tx, call_id)
        if isinstance(decision, admission.AdmittedAttempt):
            with self.database.transaction() as tx:
                attempts.settle(tx, call_id, 1, attempts.Settlement("ok", decision.hold_nanos))
        return decision


@pytest.fixture
def ledger(deployment, database_url):
    deployment.config["budget"] = {"daily": CAP / 1e9}
    with contextlib.closing(Database(database_url)) as database:
        schema.prepare(database, "CNY")
        ledger = Ledger(Project.load(deployment.save()), database)
        ledger.leave(CAP)
        assert ledger.spend("first").hold_nanos == HOLD
        yield ledger


@pytest.mark.parametrize(("room", "waits"), [(MARGIN, False), (MARGIN - 1, True)])
def test_an_admission_waits_for_another_only_near_the_cap(ledger, room, waits):
    ledger.leave(room)
    blocked = pytest.raises(Unavailable, match="lock timeout")

    with ledger.database.transaction() as one:
        assert isinstance(ledger.admit(one, "one"), admission.AdmittedAttempt)
        with blocked if waits else contextlib.nullcontext(), ledger.database.transaction() as two:
            two.execute(sa.text("SET LOCAL lock_timeout = '200ms'"))
            assert isinstance(ledger.admit(two, "two"), admission.AdmittedAttempt)


def test_a_crowd_that_crosses_the_margin_stops_exactly_at_the_cap(ledger):
    ledger.leave(MARGIN + 60 * HOLD)

    with ThreadPoolExecutor(10) as threads:
        decisions = list(threads.map(ledger.spend, map(str, range(200))))

    with ledger.database.transaction() as tx:
        assert budget.read(tx, ledger.today) == budget.Balance(spent=CAP, held=0)
        sent = tx.execute(sa.select(tables.alerts).where(tables.alerts.c.due_at.is_not(None)))
        assert sorted(alert.body["percent"] for alert in sent) == [80, 100]
    assert sum(isinstance(decision, admission.AdmittedAttempt) for decision in decisions) == 100
    assert isinstance(decisions[-1], BudgetExceeded)


def test_the_stripes_add_up_to_the_rows(ledger):
    with ThreadPoolExecutor(10) as threads:
        list(threads.map(ledger.spend, map(str, range(100))))

    with ledger.database.transaction() as tx:
        assert budget.read(tx, ledger.today).spent == 101 * HOLD
        assert audit.suspects(tx) == []
        used = [row for row in tx.execute(sa.select(tables.budgets)) if row.spent_nanos]
    assert len(used) > budget.STRIPES / 2
