"""Which caps have refused calls, how many, and since when."""

from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa

from scenecall.ledger.budget import Account
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import cap_refusals

_c = cap_refusals.c


def add(tx: Transaction, account: Account, day: date, setting: str, cap: int, hold: int) -> None:
    """Count a call that the cap `setting` refused on this day. The account must be locked."""
    key = {"day": day, "setting": setting, "scope": account.scope}
    latest = {"cap_nanos": cap, "hold_nanos": hold, "last_at": tx.now}
    if tx.insert_if_absent(cap_refusals, **key, **latest, calls=1, first_at=tx.now):
        return
    # A cap that was changed, and is spent again, has refused calls only since then.
    since = sa.case((_c.cap_nanos == cap, _c.first_at), else_=sa.literal(tx.now, _c.first_at.type))
    counted = sa.update(cap_refusals).filter_by(**key)
    tx.execute(counted.values(**latest, calls=_c.calls + 1, first_at=since))


def latest(tx: Transaction, day: date, setting: str, limit: int) -> Sequence[Row]:
    """Return the accounts that this cap has refused most recently on a day."""
    query = sa.select(cap_refusals).where(_c.day == day, _c.setting == setting)
    return tx.execute(query.order_by(_c.last_at.desc()).limit(limit)).all()


def first_refusal(tx: Transaction, row: Row, first_day: date) -> Row:
    """Return the earliest row, from `first_day` on, of the same account under the same cap."""
    same = sa.select(cap_refusals).filter_by(
        setting=row.setting, scope=row.scope, cap_nanos=row.cap_nanos
    )
    return tx.execute(same.where(_c.day >= first_day).order_by(_c.day).limit(1)).first() or row


def calls_by_setting(tx: Transaction, day: date) -> dict[str, int]:
    query = sa.select(_c.setting, sa.func.sum(_c.calls)).where(_c.day == day)
    return dict(tx.execute(query.group_by(_c.setting)).all())
