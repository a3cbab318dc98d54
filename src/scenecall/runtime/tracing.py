"""Carry one trace from the caller, through the workflow, to each attempt."""

import os

from opentelemetry import trace
from temporalio.client import Interceptor

from scenecall.errors import ConfigError


def interceptors() -> list[Interceptor]:
    """Return the tracing interceptor if the program traces. Otherwise add no cost to a call."""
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
