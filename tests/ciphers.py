"""Payload codecs that really encrypt."""

import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.converter import DataConverter, PayloadCodec, WithSerializationContext

from tests import manual

EXAMPLE = manual.blocks("encryption", "python")[0]


def example_codec(*keys):
    names = {}
    exec(EXAMPLE, names)
    return names["Encryption"](keys)


class BoundToContext(PayloadCodec, WithSerializationContext):
    """AES-GCM that decodes a payload only for the workflow and activity that it was written for."""

    def __init__(self, key=b"k" * 32, context=None):
        self.key, self.context = key, context

    def with_context(self, context):
        return BoundToContext(self.key, context)

    @property
    def place(self):
        names = ("namespace", "workflow_id", "activity_type", "is_local")
        return repr([getattr(self.context, name, None) for name in names]).encode()

    async def encode(self, payloads):
        metadata = {"encoding": b"binary/encrypted", "encryption-key-id": b"0" * 36}
        nonces = [os.urandom(12) for _ in payloads]
        seal = AESGCM(self.key).encrypt
        return [
            Payload(metadata=metadata, data=n + seal(n, p.SerializeToString(), self.place))
            for n, p in zip(nonces, payloads, strict=True)
        ]

    async def decode(self, payloads):
        return [
            Payload.FromString(AESGCM(self.key).decrypt(p.data[:12], p.data[12:], self.place))
            if "encryption-key-id" in p.metadata
            else p
            for p in payloads
        ]


async def client_with(codec, address, **options):
    return await Client.connect(
        address, data_converter=DataConverter(payload_codec=codec), **options
    )
