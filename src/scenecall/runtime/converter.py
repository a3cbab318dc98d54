"""The data converter of the connections that scenecall makes, and what it adds to other clients.

It is Temporal's pydantic converter, which also carries dates, decimals and enums.
"""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.client import Client, ClientConfig, Plugin
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    CompositePayloadConverter,
    DataConverter,
    DefaultFailureConverter,
    DefaultPayloadConverter,
    JSONPlainPayloadConverter,
    PayloadConverter,
)
from temporalio.service import ConnectConfig, ServiceClient

from scenecall import wire
from scenecall.runtime import tracing

_HIDDEN = "Encoded failure"  # As the SDK writes it.
_SENT = dict[str, Any]  # A request, as our workflows take it.
_SHARED = PydanticJSONPlainPayloadConverter()


class _Json(PydanticJSONPlainPayloadConverter):
    """A JSON converter that shares the validators of our own types between workflows.

    Each workflow gets a new converter, which would otherwise build them again. A user's types
    cannot be shared, because the sandbox defines them again for each workflow.
    """

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> object:
        if type_hint == _SENT or getattr(type_hint, "__module__", "").startswith(wire.__name__):
            return _SHARED.from_payload(payload, type_hint)
        return super().from_payload(payload, type_hint)


class _Payloads(CompositePayloadConverter):
    def __init__(self) -> None:
        defaults = DefaultPayloadConverter.default_encoding_payload_converters
        super().__init__(
            *(_Json() if isinstance(c, JSONPlainPayloadConverter) else c for c in defaults)
        )


DATA_CONVERTER = DataConverter(payload_converter_class=_Payloads)


class _FailuresAsPayloads(DefaultFailureConverter):
    """Moves each message and stack trace into a payload, since a codec sees nothing else."""

    def to_failure(
        self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        # The SDK's own option skips the causes of a failure that is raised again.
        while True:
            if failure.message != _HIDDEN:
                text = {"message": failure.message, "stack_trace": failure.stack_trace}
                failure.encoded_attributes.CopyFrom(payload_converter.to_payload(text))
                failure.message, failure.stack_trace = _HIDDEN, ""
            if not failure.HasField("cause"):
                return
            failure = failure.cause


def with_encoded_failures(client: Client) -> Client:
    """Return a client whose codec, if it has one, also covers the text of errors."""
    if _encoding_failures(client.data_converter) is client.data_converter:
        return client
    return _changed(client, _encode_failures)


def with_our_defaults(client: Client) -> Client:
    """Return a factory's client, with what our own connections have where it chose nothing."""
    return with_encoded_failures(_changed(client, _add_defaults))


def _encode_failures(config: ClientConfig) -> None:
    config["data_converter"] = _encoding_failures(config["data_converter"])


def _encoding_failures(converter: DataConverter) -> DataConverter:
    kind = converter.failure_converter_class
    # A converter that is not built on the SDK's may be unable to read such a failure back.
    is_standard = issubclass(kind, DefaultFailureConverter)
    if converter.payload_codec is None or not is_standard or issubclass(kind, _FailuresAsPayloads):
        return converter
    return replace(converter, failure_converter_class=_as_payloads(kind))


@functools.cache
def _as_payloads(kind: type) -> type[DefaultFailureConverter]:
    return type(kind.__name__, (_FailuresAsPayloads, kind), {})


def _add_defaults(config: ClientConfig) -> None:
    converter = config["data_converter"]
    if converter.payload_converter_class is DefaultPayloadConverter:
        # Otherwise adding a codec would break the tools and flows that pass dates or models.
        config["data_converter"] = replace(converter, payload_converter_class=_Payloads)
    given = config["interceptors"]
    lacking = [i for i in tracing.interceptors() if not any(isinstance(g, type(i)) for g in given)]
    config["interceptors"] = [*given, *lacking]


def _changed(client: Client, change: Callable[[ClientConfig], None]) -> Client:
    """Return a new client on the same connection. The given one stays as it is."""
    config = client.config()
    # As the last plugin, since the client's own plugins run again and may set its converter.
    config["plugins"] = [*config["plugins"], _Change(change)]
    return Client(**config)


class _Change(Plugin):
    def __init__(self, change: Callable[[ClientConfig], None]) -> None:
        self._change = change

    def configure_client(self, config: ClientConfig) -> ClientConfig:
        self._change(config)
        return config

    async def connect_service_client(
        self, config: ConnectConfig, next: Callable[[ConnectConfig], Awaitable[ServiceClient]]
    ) -> ServiceClient:
        return await next(config)
