"""All that counts against an account's cap. For two kinds of account, that is not one counter."""

from dataclasses import replace

import sqlalchemy as sa

from scenecall.ledger import budget
from scenecall.ledger.adjustments import COST
from scenecall.ledger.budget import Account, Balance
from scenecall.ledger.database import Transaction
from scenecall.ledger.reports import total
from scenecall.ledger.tables import IS_OUTSIDE_USER_COUNTER, Outcome, attempts, budgets

_a, _b = attempts.c, budgets.c
_SUM_OF_DAYS = sa.select(total(_b.spent_nanos), total(_b.held_nanos)).where(
    _b.scope == sa.bindparam("scope"), _b.day >= sa.bindparam("first"), _b.day < sa.bindparam("end")
)
_USERS_ROWS = sa.select(total(COST), total(_a.hold_nanos, _a.outcome == Outcome.PENDING)).where(
    IS_OUTSIDE_USER_COUNTER,
    _a.user_id == sa.bindparam("user"),
    _a.budget_day == sa.bindparam("day"),
)
_USERS_ROWS_IN_TENANT = _USERS_ROWS.where(_a.tenant == sa.bindparam("tenant"))
_USERS_ROWS_IN_NO_TENANT = _USERS_ROWS.where(_a.tenant.is_(None))


def read(tx: Transaction, account: Account) -> Balance:
    counter = budget.read(tx, account) if account.has_counter else Balance()
    return _with_the_rest(tx, account, counter)


def lock(tx: Transaction, account: Account) -> Balance:
    """Lock an account, and return its exact balance."""
    return _with_the_rest(tx, account, budget.lock(tx, account))


def _with_the_rest(tx: Transaction, account: Account, counter: Balance) -> Balance:
    if account.level == "tenant_month":
        # Every release keeps the counters of a tenant's days, whether or not it has a cap.
        scope = replace(account, level="tenant").scope
        days = {"scope": scope, "first": account.day, "end": account.resets_on}
        return Balance(*tx.execute(_SUM_OF_DAYS, days).one())
    if account.level == "user":
        # A worker with no `per_user_daily` keeps no counter for users. Its rows are found only on
        # the day that the cap is turned on. Moving them into the counter would race with it.
        tenant = account.within_tenant
        query = _USERS_ROWS_IN_NO_TENANT if tenant is None else _USERS_ROWS_IN_TENANT
        user = {"user": account.owner, "day": account.day, "tenant": tenant}
        spent, held = tx.execute(query, user).one()
        return replace(counter, spent=counter.spent + spent, held=counter.held + held)
    return counter
