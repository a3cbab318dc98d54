"""Check the budget's counters against the rows that they summarise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from scenecall.ledger import budget
from scenecall.ledger.adjustments import COST
from scenecall.ledger.budget import Account, Balance
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import IS_PENDING, Outcome, attempts, budgets

STUCK_AFTER = timedelta(minutes=1)
"""How long after its expiry an attempt is stuck. Any worker's sweep would have closed it."""

_a = attempts.c
_SUMS = (total(COST), total(_a.hold_nanos, _a.outcome == Outcome.PENDING))


@dataclass(frozen=True)
class Drift:
    account: Account
    counter: Balance
    rows: Balance


def suspects(tx: Transaction) -> list[Account]:
    """Return the accounts whose counter seems to differ from their rows.

    Calls in flight can put an account here, since this takes no locks. `check_account` decides.
    """
    summed = {account.scope + str(account.day): (account, sums) for account, sums in _sums(tx)}
    found = []
    b = budgets.c
    counters = sa.select(b.scope, b.day, total(b.spent_nanos), total(b.held_nanos))
    for scope, day, spent, held in tx.execute(counters.group_by(b.scope, b.day)):
        account, sums = summed.pop(scope + str(day), (budget.from_scope(scope, day), (0, 0)))
        found += [account] if account.has_counter and sums != (spent, held) else []
    return found + [account for account, sums in summed.values() if sums != (0, 0)]


def check_account(tx: Transaction, account: Account, repair: bool) -> Drift | None:
    """Return how an account's counter differs from its rows, or None. Fix it if `repair`.

    This locks the account, so the rows that it sees are exactly those that have been counted.
    """
    counter = budget.lock(tx, account)
    of_account = {
        "platform": _a.budget_day == account.day,
        "tenant": (_a.budget_day == account.day) & (_a.tenant == account.owner),
        "user": (_a.budget_day == account.day)
        & (_a.user_id == account.owner)
        & (_a.tenant == account.within_tenant)
        & _a.in_user_counter,
        "flow": (_a.root_flow == account.owner) & (_a.flow_tenant == account.within_tenant),
    }[account.level]
    rows = Balance(*tx.execute(sa.select(*_SUMS).where(of_account)).one())
    if (rows.spent, rows.held) == (counter.spent, counter.held):
        return None
    if repair:
        budget.overwrite(tx, account, rows)
    return Drift(account, counter, rows)


def stuck(tx: Transaction) -> Sequence[Row]:
    """Return the attempts that are still pending well after they expired."""
    query = sa.select(_a.call_id, _a.attempt)
    return tx.execute(query.where(IS_PENDING, _a.expires_at < tx.now - STUCK_AFTER)).all()


def _sums(tx: Transaction) -> Iterator[tuple[Account, tuple[int, int]]]:
    def grouped(*by: sa.ColumnElement[object]) -> Iterator[Row]:
        yield from tx.execute(sa.select(*_SUMS, *by).where(by[-1].is_not(None)).group_by(*by))

    for spent, held, day in grouped(_a.budget_day):
        yield budget.platform(day), (spent, held)
    for spent, held, day, tenant in grouped(_a.budget_day, _a.tenant):
        yield Account("tenant", day, tenant), (spent, held)
    by_user = (_a.budget_day, _a.tenant, _a.user_id, _a.in_user_counter)
    for spent, held, day, tenant, user, _ in grouped(*by_user):
        yield budget.user(user, tenant, day), (spent, held)
    for spent, held, tenant, flow in grouped(_a.flow_tenant, _a.root_flow):
        yield budget.flow(flow, tenant), (spent, held)
