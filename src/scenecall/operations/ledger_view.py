"""The ledger as people read it: calls, costs and status, as plain data."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from scenecall.errors import ConfigError, UnknownCall
from scenecall.helpers.money import from_nanos
from scenecall.ledger import (
    alerts,
    attempts,
    budget,
    cache_health,
    call_requests,
    controls,
    feedback,
    refusals,
    reports,
    schema,
)
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.reports import Dimension
from scenecall.operations.caps import changed_tenant_caps
from scenecall.operations.provider_status import provider_statuses
from scenecall.operations.scene_status import changed_scenes
from scenecall.project import Project
from scenecall.project.config import Config
from scenecall.wire import workflow_id_of

COMPARED_DAYS = 7
LOWEST_SCORES = 5

Record = dict[str, Any]


@contextlib.contextmanager
def open_ledger_view(
    config: Config, database_url: str, writing: bool = False
) -> Iterator["LedgerView"]:
    with (
        schema.opened(database_url, config.currency) as database,
        database.transaction(writing=writing) as tx,
    ):
        yield LedgerView(config, tx)


class LedgerView:
    def __init__(
        self, config: Config, tx: Transaction, project: Callable[[], Project] = Project.load
    ) -> None:
        """`project` is called only to check a pin, so a broken prompt stops no other report."""
        self.config, self.tx, self._project = config, tx, project
        self.today = config.budget.day(tx.now)

    def attempts(self, limit: int, scene: str | None = None) -> list[Record]:
        return [_attempt(row) for row in reports.latest_attempts(self.tx, limit, scene)]

    def refused_calls(self, limit: int, scene: str | None = None) -> list[Record]:
        return [row._asdict() for row in refusals.latest(self.tx, limit, scene)]

    def call(self, call_id: str) -> Record:
        call = reports.find_call(self.tx, call_id, workflow_id_of(call_id))
        if call is None:
            raise UnknownCall(f"The ledger has no call '{call_id}'.")
        rows = reports.attempts_of_call(self.tx, call.call_id)
        scored = feedback.of_call(self.tx, call.call_id)
        return call._asdict() | {
            "feedback": scored._asdict() if scored else None,
            "messages": call_requests.own_content(self.tx, call.call_id).messages,
            "cost": from_nanos(sum(map(_adjusted_cost, rows))),
            "attempts": [_attempt(row) | self._exchange(row) for row in rows],
        }

    def _exchange(self, row: Row) -> Record:
        exchange = attempts.exchange(self.tx, row.call_id, row.attempt)
        follow_up = attempts.follow_up(self.tx, row.call_id, row.route_index, row.reask)
        return {
            "follow_up": follow_up if row.sent else [],
            "reasoning": exchange and exchange.reasoning,
            "answer": exchange and exchange.answer,
            "tool_calls": exchange.tool_calls if exchange else [],
        }

    def actions(self, limit: int) -> list[Record]:
        return [row._asdict() for row in controls.latest_actions(self.tx, limit)]

    def spend(self, by: Sequence[Dimension], first: date, last: date, **only: str) -> list[Record]:
        return list(map(_record, reports.spend(self.tx, by, first, last, **only)))

    def costs(
        self, by: Sequence[Dimension], since: date | None, until: date | None, **only: str
    ) -> Record:
        last = until or self.today
        first = since or last
        if first > last:
            raise ConfigError(f"The range from {first} to {last} ends before it begins.")
        return {
            "since": first,
            "until": last,
            "currency": self.config.currency,
            "by": list(by),
            "groups": self.spend(by, first, last, **only),
            "total": self.spend([], first, last, **only)[0],
            "cache": self.spend([Dimension.PROMPT, Dimension.VERSION], first, last, **only),
        }

    def first_day(self, flow: str) -> date | None:
        return reports.first_day(self.tx, flow)

    def comparison(self, scene: str, since: date | None) -> Record:
        """Return a scene's totals by version, without evaluations."""
        by = [Dimension.VERSION, Dimension.VARIANT, Dimension.TRACK]
        first = since or self.today - timedelta(days=COMPARED_DAYS - 1)
        groups = self.spend(by, first, self.today, scene=scene)
        live = [group for group in groups if group["track"] not in ("evaluation", "summary")]
        live.sort(key=lambda group: group["track"] == "canary")
        start = datetime.combine(first, time(), ZoneInfo(self.config.budget.timezone))
        scored = {tuple(row[:3]): row for row in feedback.by_version(self.tx, scene, start)}
        for group in live:
            row = scored.get((group["version"], group["variant"], group["track"]))
            group |= {"scores": row.scores if row else 0, "mean_score": row.mean if row else None}
        lowest = feedback.lowest(self.tx, scene, start, LOWEST_SCORES)
        report = {"scene": scene, "since": first, "currency": self.config.currency}
        return report | {"versions": live, "lowest_scores": [row._asdict() for row in lowest]}

    def status(self) -> Record:
        settings = self.config.budget
        balance = budget.read(self.tx, budget.platform(self.today))
        (today,) = reports.spend(self.tx, [], self.today, self.today)
        cap, ceiling = settings.cap_and_ceiling(balance.chosen_cap)
        left = cap - balance.spent - balance.held
        return {
            "budget": {
                "day": self.today,
                "timezone": settings.timezone,
                "currency": self.config.currency,
                "cap": from_nanos(cap),
                "cap_changed": balance.chosen_cap is not None,
                "critical_ceiling": None if ceiling is None else from_nanos(ceiling),
                "spent": from_nanos(balance.spent),
                "held": from_nanos(balance.held),
                "left": from_nanos(max(0, left)),
                "estimated": from_nanos(today.estimated_nanos),
                "critical": from_nanos(today.critical_nanos),
                "rejections": today.budget_rejections,
            },
            "tenant_caps": changed_tenant_caps(self.tx, settings),
            "providers": provider_statuses(self.tx, self.config),
            "paused": controls.paused(self.tx),
            "changed_scenes": changed_scenes(self.tx, self.config, self._project),
            "cache_collapses": [vars(found) for found in cache_health.collapses(self.tx)],
            "undelivered_alerts": alerts.undelivered(self.tx),
        }


def _adjusted_cost(attempt: Row) -> int:
    return int(attempt.cost_nanos + (attempt.adjustment_nanos or 0))


def _attempt(row: Row) -> Record:
    return _record(row) | {"cost": from_nanos(_adjusted_cost(row))}


def _record(row: Row) -> Record:
    ratio = round(row.cached_input_tokens / row.input_tokens, 4) if row.input_tokens else None
    money = {"cost": from_nanos(row.cost_nanos), "miss_cost": from_nanos(row.miss_nanos)}
    money["saved"] = from_nanos(row.saved_nanos or 0)
    return row._asdict() | money | {"cache_hit_ratio": ratio}
