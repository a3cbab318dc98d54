"""The ledger as people read it: calls, costs and status, as plain data."""

import contextlib
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from scenecall.config import Config
from scenecall.errors import ConfigError, UnknownCall
from scenecall.ledger import attempts, breaker, budget, cache_health, calls, reports, schema
from scenecall.ledger.database import Database, Row, Transaction
from scenecall.ledger.reports import Dimension
from scenecall.money import from_nanos, to_nanos
from scenecall.providers.routes import split_route
from scenecall.wire import workflow_id_of

COMPARED_DAYS = 7

Record = dict[str, Any]


@contextlib.contextmanager
def open_books(config: Config, database_url: str, writing: bool = False) -> Iterator["Books"]:
    with contextlib.closing(Database(database_url)) as database:
        schema.prepare(database, config.currency, upgrade=False)
        with database.transaction(writing=writing) as tx:
            yield Books(config, tx)


class Books:
    def __init__(self, config: Config, tx: Transaction) -> None:
        self._config, self.tx = config, tx
        self._today = config.budget.day(tx.now)

    def attempts(self, limit: int, scene: str | None = None) -> list[Record]:
        return [_record(row) for row in reports.latest_attempts(self.tx, limit, scene)]

    def call(self, call_id: str) -> Record:
        call = reports.find_call(self.tx, call_id, workflow_id_of(call_id))
        if call is None:
            raise UnknownCall(f"The ledger has no call '{call_id}'.")
        rows = attempts.of_call(self.tx, call.call_id)
        return call._asdict() | {
            "messages": calls.own_content(self.tx, call.call_id).messages,
            "cost": from_nanos(sum(row.cost_nanos for row in rows)),
            "attempts": [_record(row) | self._exchange(row) for row in rows],
        }

    def _exchange(self, row: Row) -> Record:
        said = attempts.exchange(self.tx, row.call_id, row.attempt)
        follow_up = attempts.follow_up(self.tx, row.call_id, row.route_index, row.reask)
        return {
            "follow_up": follow_up if row.sent else [],
            "reasoning": said and said.reasoning,
            "answer": said and said.answer,
            "tool_calls": said.tool_calls if said else [],
        }

    def costs(
        self, by: Sequence[Dimension], since: date | None, until: date | None, **only: str
    ) -> Record:
        last = until or self._today
        first = since or last
        if first > last:
            raise ConfigError(f"The range from {first} to {last} ends before it begins.")

        def spend(*dimensions: Dimension) -> list[Record]:
            return list(map(_record, reports.spend(self.tx, dimensions, first, last, **only)))

        return {
            "since": first,
            "until": last,
            "currency": self._config.currency,
            "by": list(by),
            "groups": spend(*by),
            "total": spend()[0],
            "cache": spend(Dimension.PROMPT, Dimension.VERSION),
        }

    def first_day(self, flow: str) -> date | None:
        return reports.first_day(self.tx, flow)

    def comparison(self, scene: str, since: date | None) -> Record:
        """A scene's live calls, by version. Evaluations are left out."""
        by = [Dimension.VERSION, Dimension.VARIANT, Dimension.TRACK]
        first = since or self._today - timedelta(days=COMPARED_DAYS - 1)
        groups = map(_record, reports.spend(self.tx, by, first, self._today, scene=scene))
        live = [group for group in groups if group["track"] != "evaluation"]
        live.sort(key=lambda group: group["track"] == "canary")
        return {"scene": scene, "since": first, "currency": self._config.currency, "versions": live}

    def status(self) -> Record:
        settings = self._config.budget
        balance = budget.read(self.tx, budget.platform(self._today))
        (today,) = reports.spend(self.tx, [], self._today, self._today)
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
            "cache_collapses": [vars(found) for found in cache_health.collapses(self.tx)],
        }

    def _provider(self, name: str) -> Record:
        circuit = breaker.read(self.tx, name)
        filings = self._config.providers[name].filings
        routes = (split_route(r) for s in self._config.scenes.values() for r in s.routes or [])
        models = dict.fromkeys(model for provider, model in routes if provider == name)
        return {
            "provider": name,
            "breaker": circuit.state(self.tx.now),
            "failures": circuit.failures,
            "open_until": circuit.open_until,
            "reason": circuit.reason,
            "not_filed": [m for m in models if filings is not None and m not in filings],
        }


def _record(row: Row) -> Record:
    ratio = round(row.cached_input_tokens / row.input_tokens, 4) if row.input_tokens else None
    money = {"cost": from_nanos(row.cost_nanos), "miss_cost": from_nanos(row.miss_nanos)}
    return row._asdict() | money | {"cache_hit_ratio": ratio}
