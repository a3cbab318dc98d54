"""Prometheus metrics. They come from the ledger, so one scrape covers every worker.

The counters cover the budget day. Prometheus treats their drop at midnight as a restart.
"""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from scenecall.ledger import browsing
from scenecall.ledger.reports import Dimension
from scenecall.operations.ledger_view import LedgerView

_BY = [Dimension.SCENE, Dimension.PROVIDER, Dimension.OUTCOME]
_COUNTERS = {
    "rows": ("attempts", "Rows in the ledger."),
    "requests": ("requests", "Requests sent."),
    "cost": ("cost", "Spend, in the ledger's currency."),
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

    groups = ledger.spend(_BY, ledger.today, ledger.today)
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
