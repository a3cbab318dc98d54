"""Rows that correct an estimated cost. The attempt's own row is never rewritten."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from scenecall.helpers.text import storable
from scenecall.ledger import budget
from scenecall.ledger.budget import Account
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import adjustments, attempts

_a, _j = attempts.c, adjustments.c
_SUM = sa.select(sa.cast(sa.func.sum(_j.amount_nanos), sa.BigInteger))
_OF_ROW = _SUM.where(_j.call_id == _a.call_id, _j.attempt == _a.attempt).correlate(attempts)

# For any query of attempts. Only an estimated row pays for the look-up.
ADJUSTMENT = sa.case((_a.cost_estimated, _OF_ROW.scalar_subquery()))
"""The sum of an attempt's adjustments. Null unless a bill has covered its estimate."""
COST = _a.cost_nanos + sa.func.coalesce(ADJUSTMENT, 0)
"""What an attempt counts for, in budgets and reports."""
IS_UNBILLED = _a.cost_estimated & ADJUSTMENT.is_(None)
"""The attempt still counts at its hold."""


def add(
    tx: Transaction, amounts: Sequence[tuple[Row, int]], operator: str | None, reason: str
) -> None:
    """Adjust each attempt by an amount, and every account that paid for it.

    The caller must have locked the attempts' rows.
    """
    _insert(tx, amounts, operator, reason)
    changes: Counter[Account] = Counter()
    for row, nanos in amounts:
        for account in budget.accounts_of(row, row.budget_day):
            changes[account] += nanos
    for account in budget.in_lock_order(changes):
        # Not `budget.charge`, which would alert on the level of a day that is over.
        balance = budget.lock(tx, account)
        budget.overwrite(tx, account, replace(balance, spent=balance.spent + changes[account]))


def of_call(tx: Transaction, call_id: str) -> Sequence[Row]:
    query = sa.select(adjustments).where(_j.call_id == call_id)
    return tx.execute(query.order_by(_j.number)).all()


def withdraw(tx: Transaction, row: Row) -> int:
    """Cancel the adjustments of an attempt whose true cost has come. Return what they were."""
    query = _SUM.where(_j.call_id == row.call_id, _j.attempt == row.attempt)
    if nanos := int(tx.execute(query).scalar() or 0):
        _insert(tx, [(row, -nanos)], None, "its worker reported the true cost")
    return nanos


def _insert(
    tx: Transaction, amounts: Sequence[tuple[Row, int]], operator: str | None, reason: str
) -> None:
    why = {"operator": operator and storable(operator), "reason": storable(reason)}
    rows = [
        {"call_id": row.call_id, "attempt": row.attempt, "amount_nanos": nanos}
        | {"created_at": tx.now, **why}
        for row, nanos in amounts
    ]
    tx.execute(adjustments.insert(), rows)
