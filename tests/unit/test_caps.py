"""Users' and tenants' caps, with admission called directly."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from scenecall import BudgetExceeded, ConfigError, Unavailable
from scenecall.calls.decisions import AdmittedAttempt, Wait
from scenecall.ledger import attempts, audit, budget, tenant_caps
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Database
from scenecall.operations.caps import change_cap
from tests.ledger import admit, first_request
from tests.postgres import on_both_databases

HOLD = 500 * 2_000 + 100 * 8_000
DAY = 24 * 3600
on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


def holds(count):
    return count * HOLD / 1e9


class Ledger:
    def __init__(self, calls):
        self.calls, self.database, self._ids = calls, calls.database, iter(range(10_000))

    def cap(self, **caps):
        self.calls.configure(budget={name: holds(count) for name, count in caps.items()})

    def admit(self, tx, **labels):
        call_id = f"call-{next(self._ids)}"
        return call_id, admit(
            tx, self.calls.context, first_request(tx, call_id, "p/flat", **labels)
        )

    def start(self, **labels):
        with self.database.transaction() as tx:
            return self.admit(tx, **labels)

    def settle(self, call_id, cost=HOLD):
        with self.database.transaction() as tx:
            attempts.settle(tx, call_id, 1, attempts.Settlement("ok", cost))

    def spend(self, **labels):
        """Spend one hold and return "ok", or return the refusal."""
        call_id, decision = self.start(**labels)
        if not isinstance(decision, AdmittedAttempt):
            return decision
        self.settle(call_id)
        return "ok"

    def spend_all(self, **labels):
        """Return how many holds were spent before a refusal, and that refusal."""
        for count in range(20):
            if (result := self.spend(**labels)) != "ok":
                return count, result
        pytest.fail("nothing was refused")

    def drifts(self, repair=False):
        with self.database.transaction() as tx:
            return [audit.check_account(tx, account, repair) for account in audit.suspects(tx)]


@pytest.fixture
def ledger(calls):
    return Ledger(calls)


def test_a_user_is_capped_within_a_tenant_until_midnight(ledger):
    ledger.cap(per_user_daily=2)
    for tenant in ("a", "b", None):
        count, refusal = ledger.spend_all(tenant=tenant, user='李:"雷"')
        assert (count, refusal.cap) == (2, "per_user_daily")
    assert refusal.resets_at == datetime(2026, 1, 1, 16, tzinfo=UTC)
    assert str(refusal) == (
        "The daily budget for user '李:\"雷\"' of 0.0036 CNY has no room on 2026-01-01: 0.0036 is "
        "spent, and this request could cost 0.0018. This cap (per_user_daily) resets at "
        "2026-01-02 00:00+08:00."
    )
    assert ledger.spend(user='李:"雷"', critical=True) == "ok"
    assert [ledger.spend(tenant="a") for _ in range(3)] == ["ok"] * 3

    ledger.calls.now = refusal.resets_at
    assert ledger.spend_all(user='李:"雷"')[0] == 2
    assert ledger.drifts() == []


def test_a_user_who_waits_for_holds_keeps_no_one_else_waiting(ledger):
    ledger.cap(per_user_daily=1)
    first, _ = ledger.start(tenant="a", user="u")
    assert isinstance(ledger.spend(tenant="a", user="u"), Wait)
    assert ledger.spend(tenant="a", user="v") == ledger.spend(tenant="b", user="u") == "ok"
    ledger.settle(first, cost=0)
    assert ledger.spend(tenant="a", user="u") == "ok"


def test_a_month_is_the_sum_of_its_days_and_is_named_before_a_day(ledger):
    ledger.cap(per_tenant_daily=2, per_tenant_monthly=4)
    ledger.calls.now = datetime(2026, 12, 1, tzinfo=UTC)
    count, refusal = ledger.spend_all(tenant="a")
    assert (count, refusal.cap) == (2, "per_tenant_daily")

    ledger.calls.pass_time(29 * DAY)
    count, refusal = ledger.spend_all(tenant="a")
    assert (count, refusal.cap) == (2, "per_tenant_monthly")
    assert refusal.resets_at.isoformat() == "2027-01-01T00:00:00+08:00"
    assert ledger.spend(tenant="b") == ledger.spend(tenant="a", critical=True) == "ok"

    ledger.calls.now = refusal.resets_at
    assert ledger.spend_all(tenant="a")[0] == 2
    assert ledger.drifts() == []


@pytest.mark.parametrize("cap", ["per_user_daily", "per_tenant_monthly"])
def test_a_cap_that_is_turned_on_late_counts_what_came_before(ledger, cap):
    who = {"tenant": "a", "user": "u"}
    ledger.spend(**who)
    still_out, _ = ledger.start(**who)
    ledger.cap(**{cap: 3})
    capped, _ = ledger.start(**who)
    assert isinstance(ledger.spend(**who), Wait)

    ledger.settle(still_out, cost=0)
    ledger.cap()  # A worker that still has the old config settles it.
    ledger.settle(capped)
    ledger.cap(**{cap: 3})
    count, refusal = ledger.spend_all(**who)
    assert (count, refusal.cap, ledger.drifts()) == (1, cap, [])


def test_a_row_that_an_old_worker_closes_still_counts_and_can_be_repaired(ledger, monkeypatch):
    ledger.cap(per_user_daily=1)
    call_id, _ = ledger.start(tenant="a", user="u")
    with monkeypatch.context() as old:
        old.setattr(
            budget, "accounts_of", lambda row, day: budget.accounts_to_hold(row, day, False)
        )
        ledger.settle(call_id)
    assert isinstance(ledger.spend(tenant="a", user="u"), Wait)

    (drift,) = ledger.drifts(repair=True)
    assert drift.account == budget.Account("user", date(2026, 1, 1), "u", "a")
    assert isinstance(ledger.spend(tenant="a", user="u"), BudgetExceeded)
    assert ledger.drifts() == []


def test_an_operators_cap_replaces_the_configs_until_it_is_reset(ledger):
    def choose(count, monthly):
        with ledger.database.transaction() as tx:
            nanos = None if count is None else count * HOLD
            tenant_caps.choose(Operator(tx, "me", ""), "a", nanos, monthly=monthly)

    ledger.cap(per_tenant_daily=1)
    choose(3, monthly=False)
    choose(5, monthly=True)
    assert [ledger.spend_all(tenant=tenant)[0] for tenant in "ab"] == [3, 1]
    ledger.calls.pass_time(DAY)
    assert ledger.spend_all(tenant="a")[0] == 2
    choose(None, monthly=True)
    assert ledger.spend_all(tenant="a")[0] == 1
    choose(None, monthly=False)
    ledger.calls.pass_time(DAY)
    assert ledger.spend_all(tenant="a")[0] == 1


@on_both_databases
@pytest.mark.parametrize("config", [{}, {"per_user_daily": 5}])
def test_an_operator_caps_one_user_for_today(ledger, config):
    def choose(count, user="u", monthly=False):
        with ledger.database.transaction() as tx:
            amount = None if count is None else Decimal(count * HOLD) / 10**9
            settings = ledger.calls.context.project.config.budget
            change_cap(Operator(tx, "me", ""), settings, amount, "a", monthly, user)

    ledger.cap(**config)
    ledger.spend(tenant="a", user="u")
    choose(3)
    count, refusal = ledger.spend_all(tenant="a", user="u")
    assert (count, refusal.cap) == (2, "per_user_daily")
    assert ledger.spend(tenant="a", user="v") == ledger.spend(tenant="b", user="u") == "ok"
    choose(None)
    assert ledger.spend(tenant="a", user="u") == "ok"
    choose(0)
    ledger.calls.pass_time(DAY)
    assert (ledger.spend(tenant="a", user="u"), ledger.drifts()) == ("ok", [])
    for wrong in ({"user": ""}, {"user": "u\0"}, {"monthly": True}):
        with pytest.raises(ConfigError):
            choose(1, **wrong)


async def test_no_name_can_pass_for_the_cap_or_its_reset(calls):
    forged = "This cap (daily) resets at 2000-01-01 00:00+00:00."
    refusal = await calls.admit(await calls.plan(flow=forged, flow_budget=0))
    assert (refusal.cap, refusal.resets_at) == ("per_flow", None)
    assert BudgetExceeded("As 0.1.0 put it.").cap is None


@on_both_databases
def test_a_users_earlier_rows_are_found_by_index(ledger):
    ledger.cap(per_user_daily=1)
    with ledger.database.transaction() as tx:
        sent = []
        sa.event.listen(tx.connection, "before_cursor_execute", lambda *a: sent.append(a[2:4]))
        ledger.admit(tx, tenant="a", user="u")
        ((query, values),) = [s for s in sent if "in_user_counter IS NULL" in s[0]]
        if tx.on_postgres:
            tx.execute(sa.text("SET LOCAL enable_seqscan = off"))
        explain = "EXPLAIN " if tx.on_postgres else "EXPLAIN QUERY PLAN "
        plan = tx.connection.exec_driver_sql(explain + query, values).all()
    assert "ix_ob_ai_call_user" in str(plan)


@on_postgres
def test_at_midnight_two_days_cannot_both_take_a_months_last_room(ledger, database_url):
    ledger.cap(per_tenant_monthly=2)
    ledger.spend(tenant="a")
    tomorrow = Database(database_url, clock=lambda: datetime(2026, 1, 2, tzinfo=UTC))
    with ledger.database.transaction() as one:
        assert isinstance(ledger.admit(one, tenant="a")[1], AdmittedAttempt)
        with pytest.raises(Unavailable, match="lock timeout"), tomorrow.transaction() as two:
            two.execute(sa.text("SET LOCAL lock_timeout = '200ms'"))
            ledger.admit(two, tenant="a")
    tomorrow.close()


@on_postgres
def test_a_crowd_stops_exactly_at_each_cap_with_no_deadlock(ledger):
    ledger.cap(per_user_daily=4, per_tenant_monthly=10)
    people = [("a", user) for user in "uvw"] + [("b", "u")]

    def spend(person):
        while isinstance(result := ledger.spend(tenant=person[0], user=person[1]), Wait):
            pass
        return person if result == "ok" else None

    with ThreadPoolExecutor(8) as threads:
        served = list(threads.map(spend, people * 8))

    counts = [served.count(person) for person in people]
    assert (max(counts), sum(counts[:3]), counts[3], ledger.drifts()) == (4, 10, 4, [])
