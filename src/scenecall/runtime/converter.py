"""The data converter of the connections that scenecall makes itself.

It is Temporal's pydantic converter, which also carries dates, decimals and enums.
"""

from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    CompositePayloadConverter,
    DataConverter,
    DefaultPayloadConverter,
    JSONPlainPayloadConverter,
)

from scenecall import wire

_SHARED = PydanticJSONPlainPayloadConverter()


class _Json(PydanticJSONPlainPayloadConverter):
    """A JSON converter that shares the validators of our own types between workflows.

    Each workflow gets a new converter, which would otherwise build them again. A user's types
    cannot be shared, because the sandbox defines them again for each workflow.
    """

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> object:
        if getattr(type_hint, "__module__", None) == wire.__name__:
            return _SHARED.from_payload(payload, type_hint)
        return super().from_payload(payload, type_hint)


class _Payloads(CompositePayloadConverter):
    def __init__(self) -> None:
        defaults = DefaultPayloadConverter.default_encoding_payload_converters
        super().__init__(
            *(_Json() if isinstance(c, JSONPlainPayloadConverter) else c for c in defaults)
        )


DATA_CONVERTER = DataConverter(payload_converter_class=_Payloads)
