"""The body of an embeddings request, and the reading of its reply."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from scenecall.content import vectors
from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.providers.replies import Reply, read_reply
from scenecall.providers.routes import Route
from scenecall.providers.usage import read_input_usage, value_at


def request_body(route: Route, texts: Sequence[str], dimensions: int | None) -> dict[str, Any]:
    # No encoding_format: GLM documents none, and floats are every server's default.
    body: dict[str, Any] = {**route.options.extra_body, "model": route.model, "input": list(texts)}
    return body if dimensions is None else body | {"dimensions": dimensions}


def read_embeddings(
    count: int, profile: Profile, status: int, headers: Mapping[str, str], body: bytes
) -> Reply:
    """Return the vectors of `count` texts in their order, or the fault that the reply shows."""
    return read_reply(profile, status, headers, body, partial(_with_vectors, count))


def _with_vectors(count: int, profile: Profile, reply: Reply, data: Any) -> Reply | None:
    if not isinstance(items := value_at(data, "data"), list):
        return None
    reply = replace(reply, usage=read_input_usage(value_at(data, "usage")))
    try:
        packed = [_packed(value_at(item, "embedding")) for item in _in_order(items, count)]
        if len(set(map(len, packed))) > 1:
            raise ValueError("its vectors differ in length")
    except ValueError as error:
        # One odd text can cause this, so it must be a fault that opens no breaker.
        return replace(reply, fault=Fault.GARBLED, detail=str(error))
    return replace(reply, vectors=b"".join(packed))


def _in_order(items: list[Any], count: int) -> list[Any]:
    if len(items) != count:
        raise ValueError(f"it has {len(items):,} vectors for {count:,} texts")
    indexes = [value_at(item, "index") for item in items]
    if all(index is None for index in indexes):
        return items
    # A server that writes JSON from protocol buffers leaves a zero out.
    indexes = [0 if index is None else index for index in indexes]
    if any(type(index) is not int for index in indexes) or sorted(indexes) != list(range(count)):
        raise ValueError("its indexes do not name each text once")
    by_index = dict(zip(indexes, items, strict=True))
    return [by_index[index] for index in range(count)]


def _packed(embedding: Any) -> bytes:
    try:
        if isinstance(embedding, str):
            packed = base64.b64decode(embedding, validate=True)
        else:
            is_numbers = isinstance(embedding, list) and set(map(type, embedding)) <= {int, float}
            packed = vectors.pack(embedding) if is_numbers else b""
    except ValueError:
        packed = b""
    if not packed or len(packed) % vectors.FLOAT_BYTES:
        raise ValueError("a vector is not a list of 32-bit numbers")
    if not math.isfinite(sum(vectors.unpack(packed))):
        raise ValueError("a vector has a number that is not finite")
    return packed
