"""What an operator can change while workers run. Each change leaves a record."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa

from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import storable
from scenecall.ledger import breaker, budget, throttle
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import actions, pauses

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
        opened = breaker.Breaker(open_until=self.tx.now + _UNTIL_RESET, reason=why)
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
        self.tx.insert_if_absent(pauses, scene=scene, reason=storable(self.reason))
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


def latest_actions(tx: Transaction, limit: int) -> Sequence[Row]:
    return tx.execute(sa.select(actions).order_by(actions.c.number.desc()).limit(limit)).all()


_PAUSES = sa.select(pauses)
