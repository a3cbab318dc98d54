"""Prometheus metrics. They come from the ledger, so one scrape covers every worker.

The counters cover the budget day. Prometheus treats their drop at midnight as a restart.
"""

from collections.abc import Iterator
from datetime import datetime, time
from zoneinfo import ZoneInfo

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from scenecall.helpers.money import from_nanos
from scenecall.ledger import browsing, refusals
from scenecall.ledger.reports import Dimension
from scenecall.operations.ledger_view import LedgerView, Record

_BY = [Dimension.SCENE, Dimension.PROVIDER, Dimension.OUTCOME]
_ROUTE_GAUGES = {
    "learned_limit": ("concurrency_limit", "Requests allowed in flight after 429s. Absent if any."),
    "in_flight": ("requests_in_flight", "Requests that are out."),
    "waiting": ("queue_waiting", "Calls that wait for a slot, a rate, a hold or a breaker."),
}
_COUNTERS = {
    "rows": ("attempts", "Rows in the ledger."),
    "requests": ("requests", "Requests sent."),
    "cost": ("cost", "Spend, in the ledger's currency."),
    "saved": ("saved", "What shared answers would have cost."),
    "input_tokens": ("input_tokens", "Input tokens, cached ones too."),
    "cached_input_tokens": ("cached_input_tokens", "Input tokens that hit the cache."),
    "output_tokens": ("output_tokens", "Output tokens, reasoning too."),
}


def measure(ledger: LedgerView) -> Iterator[Metric]:
    status = ledger.status()
    for name in ("cap", "spent", "held", "left", "estimated"):
        value = float(status["budget"][name])
        yield GaugeMetricFamily(f"scenecall_budget_{name}", f"Today's budget: {name}.", value)

    breakers = GaugeMetricFamily("scenecall_breaker_open", "1 unless closed.", labels=["provider"])
    for provider in status["providers"]:
        breakers.add_metric([provider["provider"]], provider["breaker"] != "closed")
    yield breakers
    yield from _route_gauges(status["providers"])
    yield _refusals(ledger)

    groups = ledger.spend(_BY, ledger.today, ledger.today)
    yield _adjustments(groups)
    # Prometheus would read a counter that a bill has lowered as a restart, and count it twice.
    groups = [g | {"cost": from_nanos(g["cost_nanos"] - g["adjusted_nanos"])} for g in groups]
    for column, (name, meaning) in _COUNTERS.items():
        counter = CounterMetricFamily(f"scenecall_{name}", meaning, labels=[d.value for d in _BY])
        for group in groups:
            counter.add_metric([group[dimension] for dimension in _BY], float(group[column]))
        yield counter

    latency = HistogramMetricFamily("scenecall_request_seconds", "Latency.", labels=["provider"])
    bounds = [str(bound / 1000) for bound in browsing.LATENCY_BOUNDS_MS]
    for name, total_ms, count, *within in browsing.latencies(ledger.tx, ledger.today):
        latency.add_metric(
            [name], [*zip(bounds, within, strict=True), ("+Inf", count)], total_ms / 1000
        )
    yield latency


def _refusals(ledger: LedgerView) -> Metric:
    meaning = "Calls refused before any attempt. The scene is empty if there is no such scene."
    counter = CounterMetricFamily("scenecall_refused_calls", meaning, labels=["scene", "error"])
    midnight = datetime.combine(ledger.today, time(), ZoneInfo(ledger.config.budget.timezone))
    for group in refusals.by_scene_and_error(ledger.tx, midnight):
        counter.add_metric([group.scene or "", group.error], group.calls)
    return counter


def _adjustments(groups: list[Record]) -> Metric:
    meaning, labels = "What bills have changed. Add it to the cost.", [d.value for d in _BY]
    gauge = GaugeMetricFamily("scenecall_cost_adjustment", meaning, labels=labels)
    for group in groups:
        gauge.add_metric([group[d] for d in _BY], float(from_nanos(group["adjusted_nanos"])))
    return gauge


def _route_gauges(providers: list[Record]) -> Iterator[Metric]:
    for field, (name, meaning) in _ROUTE_GAUGES.items():
        gauge = GaugeMetricFamily(f"scenecall_{name}", meaning, labels=["provider", "model"])
        for provider in providers:
            for model in provider["models"]:
                if model[field] is not None:
                    gauge.add_metric([provider["provider"], model["model"]], model[field])
        yield gauge
    keys = GaugeMetricFamily("scenecall_key_retired", "1 if retired.", labels=["provider", "key"])
    for provider in providers:
        for key in provider["keys"]:
            keys.add_metric([provider["provider"], key["key"]], key["breaker"] != "closed")
    yield keys
