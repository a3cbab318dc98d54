"""The ledger as people read it: calls, costs and status, as plain data."""

import contextlib
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from scenecall.config import Config
from scenecall.errors import ConfigError, InvalidInput
from scenecall.ledger import attempts, breaker, budget, calls, reports, schema
from scenecall.ledger.database import Database, Row, Transaction
from scenecall.money import from_nanos, to_nanos
from scenecall.providers.routes import split_route
from scenecall.wire import workflow_id_of

Record = dict[str, Any]


@contextlib.contextmanager
def open_books(config: Config, database_url: str) -> Iterator["Books"]:
    with contextlib.closing(Database(database_url)) as database:
        schema.prepare(database, config.currency, upgrade=False)
        with database.transaction(writing=False) as tx:
            yield Books(config, tx)


class Books:
    def __init__(self, config: Config, tx: Transaction) -> None:
        self._config, self._tx = config, tx
        self._today = config.budget.day(tx.now)

    def attempts(self, limit: int, scene: str | None = None) -> list[Record]:
        return [_record(row) for row in reports.latest_attempts(self._tx, limit, scene)]

    def call(self, call_id: str) -> Record:
        call = reports.find_call(self._tx, call_id, workflow_id_of(call_id))
        if call is None:
            raise InvalidInput(f"The ledger has no call '{call_id}'.")
        rows = attempts.of_call(self._tx, call.call_id)
        return call._asdict() | {
            "messages": calls.content(self._tx, call.call_id).messages,
            "cost": from_nanos(sum(row.cost_nanos for row in rows)),
            "attempts": [_record(row) | self._exchange(row) for row in rows],
        }

    def _exchange(self, row: Row) -> Record:
        said = attempts.exchange(self._tx, row.call_id, row.attempt)
        follow_up = attempts.follow_up(self._tx, row.call_id, row.route_index, row.reask)
        return {
            "follow_up": follow_up if row.sent else [],
            "reasoning": said and said.reasoning,
            "answer": said and said.answer,
        }

    def costs(
        self, by: Sequence[reports.Dimension], since: date | None, until: date | None
    ) -> Record:
        last = until or self._today
        first = since or last
        if first > last:
            raise ConfigError(f"The range from {first} to {last} ends before it begins.")
        return {
            "since": first,
            "until": last,
            "currency": self._config.currency,
            "by": list(by),
            "groups": [_record(row) for row in reports.spend(self._tx, by, first, last)],
            "total": _record(reports.spend(self._tx, [], first, last)[0]),
        }

    def status(self) -> Record:
        settings = self._config.budget
        balance = budget.read(self._tx, self._today)
        (today,) = reports.spend(self._tx, [], self._today, self._today)
        left = to_nanos(settings.daily) - balance.spent - balance.held
        return {
            "budget": {
                "day": self._today,
                "timezone": settings.timezone,
                "currency": self._config.currency,
                "cap": settings.daily,
                "critical_ceiling": settings.critical_ceiling,
                "spent": from_nanos(balance.spent),
                "held": from_nanos(balance.held),
                "left": from_nanos(max(0, left)),
                "estimated": from_nanos(today.estimated_nanos),
                "critical": from_nanos(today.critical_nanos),
                "rejections": today.budget_rejections,
            },
            "providers": [self._provider(name) for name in self._config.providers],
        }

    def _provider(self, name: str) -> Record:
        circuit = breaker.read(self._tx, name)
        filings = self._config.providers[name].filings
        routes = (split_route(r) for scene in self._config.scenes.values() for r in scene.routes)
        models = dict.fromkeys(model for provider, model in routes if provider == name)
        return {
            "provider": name,
            "breaker": circuit.state(self._tx.now),
            "failures": circuit.failures,
            "open_until": circuit.open_until,
            "reason": circuit.reason,
            "not_filed": [m for m in models if filings is not None and m not in filings],
        }


def _record(row: Row) -> Record:
    return row._asdict() | {"cost": from_nanos(row.cost_nanos)}
