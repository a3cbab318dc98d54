"""What an operator can change while workers run. Each change leaves a record."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import storable
from scenecall.ledger import breaker, budget, throttle
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import actions, pauses

ACTIONS_SEARCHED = 1000
"""The log's text has no index, and every page may search it."""

_UNTIL_RESET = timedelta(days=3650)


@dataclass(frozen=True)
class Operator:
    tx: Transaction
    name: str
    reason: str

    def set_cap(self, day: date, nanos: int | None) -> str:
        budget.choose_cap(self.tx, budget.platform(day), nanos)
        amount = "the config's amount" if nanos is None else format_nanos(nanos)
        return self.record(f"set the cap for {day} to {amount}")

    def open_breaker(self, provider: str) -> str:
        why = "opened by an operator"  # Callers see this. Who and why are for the record alone.
        now = self.tx.now
        opened = breaker.Breaker(open_until=now + _UNTIL_RESET, reason=why, opened_at=now)
        breaker.change(self.tx, provider, provider, lambda _: opened)
        return self.record(f"opened the breaker of {provider}")

    def reset_breaker(self, provider: str) -> str:
        """Close all of the provider's breakers, and forget the limits that its 429s have taught."""
        breaker.lock_provider(self.tx, provider)
        for name in breaker.of_provider(self.tx, provider):
            breaker.change(self.tx, provider, name, lambda _: breaker.Breaker())
        for route in throttle.of_provider(self.tx, provider):
            throttle.write(self.tx, route, None)
        return self.record(f"reset the breaker of {provider}")

    def pause(self, scene: str) -> str:
        """Pause a scene. One that is paused already takes the new reason."""
        latest = {"reason": storable(self.reason), "operator": storable(self.name)}
        if not self.tx.insert_if_absent(pauses, scene=scene, paused_at=self.tx.now, **latest):
            self.tx.execute(sa.update(pauses).where(pauses.c.scene == scene).values(latest))
        return self.record(f"paused scene {scene}")

    def resume(self, scene: str) -> str:
        self.tx.execute(sa.delete(pauses).where(pauses.c.scene == scene))
        return self.record(f"resumed scene {scene}")

    def record(self, action: str) -> str:
        values = {"operator": self.name, "action": action, "reason": self.reason}
        self.tx.execute(
            actions.insert(), {k: storable(v) for k, v in values.items()} | {"at": self.tx.now}
        )
        return action


def paused(tx: Transaction) -> dict[str, str]:
    """Return the reason for each paused scene, by the scene's name."""
    return {row.scene: row.reason for row in tx.execute(_PAUSES)}


def all_pauses(tx: Transaction) -> Sequence[Row]:
    return tx.execute(_PAUSES.order_by(pauses.c.scene)).all()


def latest_actions(tx: Transaction, limit: int, before: int | None = None) -> Sequence[Row]:
    """Return the latest actions, newest first. `before` is an action's number."""
    query = _ACTIONS if before is None else _ACTIONS.where(actions.c.number < before)
    return tx.execute(query.limit(limit)).all()


def last_recorded(tx: Transaction, opening: str) -> datetime | None:
    """Return the time of the latest action whose text starts like this, if it is a recent one."""
    c = _ACTIONS.limit(ACTIONS_SEARCHED).subquery().c
    query = sa.select(c.at).where(c.action.startswith(opening, autoescape=True))
    found = tx.execute(query.order_by(c.number.desc()).limit(1)).first()
    return found.at if found else None


_PAUSES = sa.select(pauses)
_ACTIONS = sa.select(actions).order_by(actions.c.number.desc())
