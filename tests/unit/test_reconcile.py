"""The ledger against a bill, and what applying one changes."""

import asyncio
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from scenecall.calls.decisions import AdmittedAttempt
from scenecall.errors import BudgetExceeded, Unavailable
from scenecall.ledger import audit, browsing, budget, call_lists, tables
from scenecall.ledger.controls import Operator
from scenecall.ledger.reports import Dimension
from scenecall.server.metrics import measure
from tests.bills import DAY, BilledCalls, amount_file, amount_rows, causes, cost_file, plain, zipped
from tests.postgres import on_both_databases

FIRST = date(2026, 1, 1)
MORNING = "2026-01-01T08:00:00+08:00,2026-01-01T09:00:00+08:00"


@pytest.fixture
def ledger(calls):
    return BilledCalls(calls)


@pytest.fixture
async def day(ledger):
    """A day that is over, with exact rows of 0.002 and two estimates."""
    await ledger.exact(2)
    ledger.first_lost = await ledger.lost(tenant="acme", flow="report", user="u1")
    await ledger.lost(tenant="别家")
    ledger.go_to("2026-01-02 09:00")
    return ledger


def amounts(*arguments, **options):
    return amount_file(amount_rows(*arguments, **options))


async def test_each_difference_is_given_its_cause(day):
    others = amount_rows(50, 90_000, 9000, key="notebook")
    bills = [
        (amounts(3, 250, 250), ["estimates"]),
        (plain("0.0025"), ["estimates"]),
        (amounts(5, 250, 250), ["outside_use"]),
        (amounts(3, 250, 9000), ["outside_use"]),
        (amounts(1, 100, 100), ["not_billed"]),
        # The money alone would pass: it is within what the estimates allow.
        (amounts(3, 250, 250, out_price="0.000009"), ["wrong_price"]),
        (zipped(amount=amounts(2, 200, 200), cost=cost_file((DAY, "0.003"))), ["wrong_price"]),
        (amounts(9, 250, 250, out_price="0.000009"), ["outside_use", "wrong_price"]),
        (plain("1"), ["bill_higher"]),
        (plain("0.0019"), ["bill_lower"]),
        (amount_file(amount_rows(3, 250, 250), others), ["outside_use"]),
    ]
    before = day.everything()
    for bill, expected in bills:
        report = day.compare(bill)
        assert (causes(report), report["explained"]) == ([expected], expected == ["estimates"])
        if not report["explained"]:
            day.apply(bill)
    assert day.everything() == before

    shared, dearer = bills[-1][0], bills[5][0]
    assert "'notebook' 0.252, 'prod' 0.0025" in str(day.compare(shared))
    assert causes(day.compare(shared, keys=["prod"])) == [["estimates"]]
    assert "output is 9 on the bill, and 8 in the ledger" in str(day.compare(dearer))


async def test_a_rounded_bill_agrees_within_its_rounding(ledger):
    await ledger.exact(7)
    ledger.go_to("2026-01-02 09:00")
    written = {"0.01": [], "0.007": [], "0.02": ["bill_higher"], "0.008": ["bill_higher"]}
    for cost, expected in (written | {"0": ["bill_lower"]}).items():
        assert causes(ledger.compare(f"day,model,cost\n2026-01-01,flat,{cost}")) == [expected]


async def test_the_bills_days_and_names_need_not_be_ours(ledger):
    ledger.go_to("2026-01-01 07:00")  # Still 31 December in UTC.
    await ledger.exact(served_model="flat-0101")
    ledger.go_to("2026-01-03 00:00")
    in_utc = plain("0.001", day="2025-12-31")
    assert causes(ledger.compare(in_utc)) == [["bill_higher"]]
    assert causes(ledger.compare(in_utc, timezone="UTC")) == [[]]
    assert causes(ledger.compare(in_utc.replace("day", "utc_date"))) == [[]]
    for name in ("FLAT", "p/flat", "flat-0101"):
        assert causes(ledger.compare(plain("0.001", model=name))) == [[]]
    renamed = plain("0.001", model="平价")
    assert causes(ledger.compare(renamed)) == [["not_billed"], ["bill_higher"]]
    assert causes(ledger.compare(renamed, models=["平价=flat"])) == [[]]


async def test_a_request_that_crosses_midnight_may_be_on_either_day(ledger):
    await ledger.exact()
    ledger.go_to("2026-01-01 23:59:59")
    crossing = await ledger.begin()
    ledger.go_to("2026-01-02 00:00:05")
    await ledger.answer(crossing)
    ledger.go_to("2026-01-03 09:00")
    second = DAY.replace("-02T", "-03T").replace("-01T", "-02T")
    by_end = amount_file(amount_rows(1, 100, 100), amount_rows(1, 100, 100, period=second))
    assert causes(ledger.compare(by_end)) == [["period_edge"], ["period_edge"]]
    assert causes(ledger.compare(amounts(2, 200, 200))) == [[]]


async def test_applying_reaches_every_figure_and_rewrites_no_attempt(day):
    rows = day.select(tables.attempts)

    report = day.apply(plain("0.003"))

    assert (report["ledger"], causes(report)) == (Decimal("0.003"), [[]])
    assert day.select(tables.attempts) == rows
    accounts = [budget.platform(FIRST), budget.Account("tenant", FIRST, "acme")]
    accounts.append(budget.accounts_of(next(r for r in rows if r.root_flow), FIRST)[0])
    spent = day.view(lambda view: [budget.read(view.tx, account).spent for account in accounts])
    assert spent == [3_000_000, 500_000, 500_000]
    for dimension in Dimension:
        costs = day.view(lambda view, by=dimension: view.costs([by], FIRST, FIRST))
        assert sum(group["cost"] for group in costs["groups"]) == Decimal("0.003")
    assert (costs["total"]["estimated_nanos"], costs["total"]["failed_nanos"]) == (0, 1_000_000)
    call = day.view(lambda view: view.call(day.first_lost))
    assert call["cost"] == call["attempts"][0]["cost"] == Decimal("0.0005")
    listed = day.view(lambda view: call_lists.oldest_first(view.tx, sa.true(), 0, 9))
    midnight = datetime(2025, 1, 1, tzinfo=UTC)
    (hour,) = day.view(lambda view: browsing.spend_by_hour(view.tx, FIRST, midnight))
    assert sum(call.cost_nanos for call in listed) == hour.cost == 3_000_000
    assert day.view(lambda view: browsing.estimates_by_day(view.tx, FIRST)) == {FIRST: 0}
    (action,) = day.select(tables.actions)
    assert (action.operator, action.reason) == ("ann", "month end")
    assert "for 2026-01-01, which lowered estimates by 0.01" in action.action


async def test_the_same_bill_in_any_form_changes_nothing_more(day):
    counted, summed = amounts(3, 251, 251), cost_file((DAY, "0.00251"))
    assert day.apply(zipped(amount=counted, cost=summed))["applied"]["attempts"] == 2
    applied = day.everything()
    hourly = cost_file((MORNING, "0.00251"))
    for again in (counted, summed, hourly, "day,model,cost\n2026/1/1,flat,0.003"):
        assert day.apply(again)["applied"] == {"attempts": 0, "amount": 0, "recorded": None}
    assert day.everything() == applied


@on_both_databases
async def test_operators_who_apply_at_once_lower_the_estimates_once(day):
    seen_by_each = [day.compared(plain("0.003")) for _ in range(4)]
    await asyncio.gather(*(asyncio.to_thread(day.finish, each) for each in seen_by_each))
    assert (len(day.select(tables.adjustments)), len(day.select(tables.actions))) == (2, 1)
    assert day.compare(plain("0.003"))["ledger"] == Decimal("0.003")


async def test_a_corrected_bill_moves_estimates_between_nothing_and_their_holds(day):
    at_holds = day.compare(plain("0.003"))["ledger"]
    for cost in ("0.003", "0.005000001", "0.002", at_holds):
        assert day.apply(plain(cost))["ledger"] == Decimal(cost)
    for cost in ("0.001", "5"):
        assert day.apply(plain(cost))["ledger"] == at_holds


async def test_todays_finished_hours_give_their_budget_back(ledger):
    await ledger.exact()
    early = await ledger.lost()
    ledger.go_to("2026-01-01 09:10")
    await ledger.lost()
    hold = ledger.view(lambda view: view.call(early))["cost"]
    this_hour = MORNING.replace("T09", "T10").replace("T08", "T09")
    assert causes(ledger.apply(plain("0.0015"))) == [["unfinished"]]
    assert ledger.select(tables.adjustments) == []

    report = ledger.apply(cost_file((MORNING, "0.0015"), (this_hour, 0)))

    assert causes(report) == [[], ["unfinished"]]
    status = ledger.view(lambda view: view.status())["budget"]
    assert (status["spent"], status["estimated"]) == (Decimal("0.0015") + hold, hold)
    samples = [s for metric in ledger.view(lambda v: list(measure(v))) for s in metric.samples]
    counter, lowered, spent = (
        sum(sample.value for sample in samples if sample.name == f"scenecall_{name}")
        for name in ("cost_total", "cost_adjustment", "budget_spent")
    )
    assert lowered < 0 and counter + lowered == pytest.approx(spent)

    ledger.go_to("2026-01-02 09:00")  # The whole day's bill leaves the morning as it is.
    assert ledger.apply(plain("0.004"))["ledger"] == Decimal("0.004")
    assert ledger.view(lambda view: view.call(early))["cost"] == Decimal("0.0005")


async def test_estimates_stay_where_the_bill_is_no_evidence(ledger):
    await ledger.lost()
    await ledger.lost("spare")
    still_out = await ledger.begin()
    ledger.go_to("2026-01-02 09:00")
    assert causes(ledger.apply(plain("0.002"))) == [["unfinished"], ["estimates"]]
    await ledger.answer(still_out)
    at_noon = datetime(2026, 1, 1, 4, tzinfo=UTC)
    assert causes(ledger.apply(plain("0.002"), saved_at=at_noon))[0] == ["unfinished"]
    assert ledger.select(tables.adjustments) == []

    assert causes(ledger.apply(plain("0.002"))) == [[], ["estimates"]]  # It omits `spare`.
    assert causes(ledger.apply(plain("0.002") + "2026-01-01,spare,0")) == [[], []]


async def test_a_late_answer_replaces_its_adjusted_estimate(day):
    day.apply(plain("0.003"))
    stale = day.compared(plain("0.0035"))

    await day.answer(day.first_lost)

    with pytest.raises(Unavailable, match="Apply the bill again"):
        day.finish(stale)
    assert day.view(lambda view: view.call(day.first_lost))["cost"] == Decimal("0.001")
    assert day.apply(plain("0.003"))["ledger"] == Decimal("0.003")
    in_rows = sum(row.cost_nanos for row in day.select(tables.attempts))
    assert in_rows + sum(row.amount_nanos for row in day.select(tables.adjustments)) == 3_000_000


@on_both_databases
@pytest.mark.parametrize("cap", ["per_user_daily", "per_tenant_monthly"])
@pytest.mark.parametrize("turned_on_later", [False, True])
async def test_a_users_day_and_a_tenants_month_get_their_budget_back(ledger, cap, turned_on_later):
    calls, who, capped = ledger.calls, {"tenant": "acme", "user": "ann"}, {cap: 0.01}
    calls.configure(budget={} if turned_on_later else capped)
    await ledger.lost(**who)
    calls.configure(budget=capped)
    ledger.go_to("2026-01-01 09:30")
    refusal = await calls.admit(await calls.plan(**who))
    assert isinstance(refusal, BudgetExceeded) and refusal.cap == cap

    ledger.apply(cost_file((MORNING, "0.001")))
    assert isinstance(await calls.admit(await calls.plan(**who)), AdmittedAttempt)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_bills_that_are_applied_among_calls_deadlock_with_none(ledger):
    ledger.calls.configure(budget={"daily": 100, "per_user_daily": 9, "per_tenant_monthly": 9})
    people = [{"tenant": t, "user": u, "flow": u} for t in "ab" for u in "uv"]
    for who in people:
        await ledger.lost(**who)
    ledger.go_to("2026-01-01 09:30")

    async def call(who):
        for _ in range(5):
            await ledger.answer(await ledger.begin(**who))

    def apply():
        for cost in ("0.001", "0.002") * 3:
            bill = ledger.compared(cost_file((MORNING, cost)))
            with ledger.database.transaction() as tx:
                assert bill.apply(Operator(tx, "ann", ""))

    await asyncio.gather(asyncio.to_thread(apply), *map(call, people * 2))
    assert await ledger.database.read(audit.suspects) == []
