"""OpenTelemetry: one trace from the caller, through the workflow, to each attempt."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from opentelemetry import trace
from temporalio.client import Interceptor

from scenecall.errors import ConfigError

_tracer = trace.get_tracer("scenecall")

_PROVIDER_NAMES = {"glm": "zhipu"}
_FROM_COLUMNS = {
    "served_model": "gen_ai.response.model",
    "provider_request_id": "gen_ai.response.id",
    "input_tokens": "gen_ai.usage.input_tokens",
    "cached_input_tokens": "gen_ai.usage.cache_read.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "error_class": "error.type",
}


def interceptors() -> list[Interceptor]:
    """None unless the program traces, so that a call otherwise pays nothing for this."""
    endpoints = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if not _has_provider() and any(map(os.environ.get, endpoints)):
        _export_by_otlp()
    if not _has_provider():
        return []
    from temporalio.contrib.opentelemetry import TracingInterceptor

    return [TracingInterceptor()]


def _has_provider() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def _export_by_otlp() -> None:
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise ConfigError("Exporting traces needs scenecall's `otel` extra. Install it.") from None
    name = os.environ.get("OTEL_SERVICE_NAME", "scenecall")
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


@contextlib.contextmanager
def attempt_span(
    kind: str, model: str, **ours: str | int
) -> Iterator[Callable[[dict[str, Any], int | None], None]]:
    """In the GenAI conventions, with no text. Gives a function that records how it ended."""
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDER_NAMES.get(kind, kind),
        "gen_ai.request.model": model,
        **{f"scenecall.{name}": value for name, value in ours.items()},
    }
    with _tracer.start_as_current_span(
        f"chat {model}", kind=trace.SpanKind.CLIENT, attributes=attributes
    ) as span:

        def record(columns: dict[str, Any], cost_nanos: int | None) -> None:
            known = {_FROM_COLUMNS[c]: v for c, v in columns.items() if c in _FROM_COLUMNS}
            known["scenecall.cost_nanos"] = cost_nanos
            if reason := columns.get("finish_reason"):
                known["gen_ai.response.finish_reasons"] = [reason]
            span.set_attributes({key: value for key, value in known.items() if value is not None})
            if "error_class" in columns:
                span.set_status(trace.StatusCode.ERROR)

        yield record
