"""An OpenTelemetry span for each attempt."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from opentelemetry import trace

_tracer = trace.get_tracer("scenecall")

_FROM_COLUMNS = {
    "served_model": "gen_ai.response.model",
    "provider_request_id": "gen_ai.response.id",
    "input_tokens": "gen_ai.usage.input_tokens",
    "cached_input_tokens": "gen_ai.usage.cache_read.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "error_class": "error.type",
}


@contextlib.contextmanager
def attempt_span(
    operation: str, provider: str, model: str, **ours: str | int
) -> Iterator[Callable[[dict[str, Any], int | None], None]]:
    """Open a span in the GenAI conventions. Yield a function that records how it ended."""
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        **{f"scenecall.{name}": value for name, value in ours.items()},
    }
    with _tracer.start_as_current_span(
        f"{operation} {model}", kind=trace.SpanKind.CLIENT, attributes=attributes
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
