"""Learn what a client's payload codec does, and whether another process has the same one.

A worker puts a sample of its codec's output in its identity, which Temporal lists with the task
queue. So a caller can try to decode that before it writes anything.
"""

import base64
import contextlib
import random
import re
from collections.abc import Iterator

from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.converter import WorkflowSerializationContext
from temporalio.exceptions import TemporalError

from scenecall import wire
from scenecall.contract.failures import CODEC_FIX
from scenecall.errors import ConfigError, SceneError
from scenecall.runtime import namespace

_SAMPLE = Payload(metadata={"encoding": b"json/plain"}, data=b"1")
_SAMPLE_WORKFLOW_ID = "scenecall-codec-check"
_SAMPLE_IN_IDENTITY = re.compile(r" codec:(\S+)")
_NO_SAMPLE = "?"
_MAX_SAMPLE_CHARACTERS = 600  # An identity may have 1,000.
_TEMPORAL_PAYLOAD_BYTES = 2 * 1024 * 1024
_TRIAL_BYTES = 50_000


async def encode(client: Client, payload: Payload, workflow_id: str) -> Payload:
    """Return the payload as the client would write it for this workflow."""
    context = WorkflowSerializationContext(namespace=client.namespace, workflow_id=workflow_id)
    codec = client.data_converter.with_context(context).payload_codec
    copy = Payload.FromString(payload.SerializeToString())  # Some codecs change their argument.
    return (await codec.encode([copy]))[0] if codec else payload


async def decode(client: Client, payload: Payload, workflow_id: str) -> Payload:
    context = WorkflowSerializationContext(namespace=client.namespace, workflow_id=workflow_id)
    codec = client.data_converter.with_context(context).payload_codec
    copy = Payload.FromString(payload.SerializeToString())
    return (await codec.decode([copy]))[0] if codec else payload


async def why_unusable(client: Client) -> str | None:
    """Return why an answer could be paid for and then be lost to this client's codec, or None."""
    if client.data_converter.payload_codec is None:
        return None
    noise = bytes(random.Random(0).choices(range(35, 92), k=_TRIAL_BYTES))  # It compresses badly.
    trial = Payload(metadata=_SAMPLE.metadata, data=b'"' + noise + b'"')
    encoded = await encode(client, trial, _SAMPLE_WORKFLOW_ID)
    if (await decode(client, encoded, _SAMPLE_WORKFLOW_ID)).data != trial.data:
        return "its codec does not decode what it has encoded."
    growth, most = (
        encoded.ByteSize() / _TRIAL_BYTES,
        _TEMPORAL_PAYLOAD_BYTES / wire.MAX_PAYLOAD_BYTES,
    )
    if growth > most and client.data_converter.external_storage is None:
        return (
            f"its codec makes a payload {growth:.2f} times as large, and over {most:.2f} a long "
            "answer would not fit Temporal's limit. Write bytes or base64, and only once."
        )
    return None


async def identity_with_sample(client: Client, identity: str) -> str:
    """Return a worker's identity, with a sample if its client has a codec."""
    if client.data_converter.payload_codec is None or _SAMPLE_IN_IDENTITY.search(identity):
        return identity
    sample = _NO_SAMPLE
    with contextlib.suppress(Exception):  # A codec may refuse a workflow id that it does not know.
        encoded = await encode(client, _SAMPLE, _SAMPLE_WORKFLOW_ID)
        sample = base64.b64encode(encoded.SerializeToString()).decode()
    return f"{identity} codec:{sample if len(sample) <= _MAX_SAMPLE_CHARACTERS else _NO_SAMPLE}"


def identity_with_sample_now(client: Client, identity: str) -> str:
    """Do the same where nothing can be awaited. A codec that has to wait gives no sample."""
    with contextlib.closing(identity_with_sample(client, identity)) as sampling:
        try:
            sampling.send(None)
        except StopIteration as finished:
            return str(finished.value)
    return f"{identity} codec:{_NO_SAMPLE}"


def without_sample(identity: str) -> str:
    return _SAMPLE_IN_IDENTITY.sub("", identity)


async def mismatch(client: Client, worker_identity: str) -> str | None:
    """Return how a worker's codec differs from this client's. None if it may be the same."""
    found = _SAMPLE_IN_IDENTITY.search(worker_identity)
    if found is None:
        if namespace.project_in(worker_identity) is None:
            return None  # Release 0.1.0 does not say whether it has a codec.
        with contextlib.suppress(Exception):
            if await encode(client, _SAMPLE, _SAMPLE_WORKFLOW_ID) != _SAMPLE:
                return "no payload codec, and this process has one"
        return None
    if found[1] == _NO_SAMPLE:
        return None
    with contextlib.suppress(Exception):  # Each codec has its own error for a wrong key.
        sample = Payload.FromString(base64.b64decode(found[1]))
        if (await decode(client, sample, _SAMPLE_WORKFLOW_ID)).data == _SAMPLE.data:
            return None
    if client.data_converter.payload_codec is None:
        return "a payload codec, and this process has none"
    return "a payload codec or a key that this process lacks"


@contextlib.contextmanager
def decoding_errors() -> Iterator[None]:
    """Around a read from Temporal, raise ConfigError for whatever a codec or converter raises."""
    try:
        yield
    except (TemporalError, SceneError):
        raise
    except Exception as error:
        # Not its text, which is the codec's own and could hold a key.
        raise ConfigError(
            f"This process cannot decode what Temporal holds ({type(error).__name__}). {CODEC_FIX}"
        ) from None
