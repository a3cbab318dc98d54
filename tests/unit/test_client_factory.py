"""What `client_factory` accepts, and what a codec does to summaries and errors."""

import sys
import uuid

import pytest
from cryptography.fernet import Fernet
from temporalio.api.failure.v1 import Failure
from temporalio.converter import DataConverter
from temporalio.exceptions import ApplicationError

import scenecall
from scenecall import ConfigError, Unavailable
from scenecall.runtime import client_factory, codec, converter
from scenecall.runtime.client_factory import ClientFactory
from scenecall.workflows import display
from tests.ciphers import BoundToContext, client_with, example_codec

IMPORTS = """
import asyncio, os, sys, threading
from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.converter import DataConverter, PayloadCodec

def lazy(address="own:7233", **options):
    return Client.connect(address, lazy=True, **options)

class Hex(PayloadCodec):
    async def encode(self, payloads):
        return [Payload(data=p.SerializeToString().hex().encode()) for p in payloads]
    async def decode(self, payloads):
        return [Payload.FromString(bytes.fromhex(p.data.decode())) for p in payloads]
"""
FERNET = example_codec(Fernet.generate_key())


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    async def load(code):
        module = f"factory_{uuid.uuid4().hex}"
        (tmp_path / f"{module}.py").write_text(IMPORTS + code)
        return await ClientFactory.load(f"{module}:make", tmp_path)

    return load


@pytest.mark.parametrize(
    ("code", "address"),
    [
        ("async def make(): return await lazy()", "own:7233"),
        ("def make(): return lazy()", "own:7233"),
        ("def make(): return asyncio.run(lazy())", "own:7233"),
        ("def make(namespace='n', **more): return lazy()", "own:7233"),
        ("def make(target, /): return lazy(target)", "given:7233"),
        ("def make(*, address=None): return lazy(address)", "given:7233"),
    ],
)
async def test_a_factory_connects_by_itself_or_is_given_the_address(load, code, address):
    factory = await load(code)
    client = await factory.connect("given:7233")
    assert client.service_client.config.target_host == address
    assert factory.connects_by_itself == (address == "own:7233")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("", "has no 'make'"),
        ("import absent_package", "no module 'absent_package'"),
        ("def make(: 's3cret'", r"SyntaxError at .*factory_\w+\.py:15"),
        ("make = 's3cret'", "is a str, not a function"),
        ("def make(host, key): pass", "needs host and key"),
        ("def make(): return 's3cret'", "returned a str"),
        ("async def make(): pass", "returned None"),
        ("async def make(): int('s3cret')", r"ValueError at .*factory_\w+\.py:15"),
        ("def make(): raise TimeoutError('s3cret')", "raised TimeoutError"),
        ("def make(): sys.exit('s3cret')", "raised SystemExit"),
        ("def make(): os.environ['ABSENT_KEY']", "Is ABSENT_KEY set"),
        ("def make(): {}['s3cret']", "raised KeyError"),
        ("make = lambda: lazy(data_converter=DataConverter(payload_codec=Hex()))", "2.00 times"),
    ],
)
async def test_a_bad_factory_is_named_and_shows_no_secret(load, code, message):
    with pytest.raises(ConfigError, match=f"^client_factory factory_.*{message}") as raised:
        await (await load(code)).connect()
    assert "s3cret" not in str(raised.value)
    assert raised.value.__suppress_context__ or raised.value.__context__ is None


@pytest.mark.parametrize(
    "code", ["def make(): threading.Event().wait(2)", "async def make(): await asyncio.Future()"]
)
async def test_a_factory_that_hangs_is_given_up(load, monkeypatch, code):
    factory = await load(code)
    monkeypatch.setattr(client_factory, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(Unavailable, match=r"did not finish in 0\.05 s"):
        await factory.connect()


async def test_a_name_without_a_function_is_refused_in_the_config(tmp_path):
    path = tmp_path / "scenecall.yaml"
    path.write_text("client_factory: myapp.connect\nbudget: {daily: 1}\nproviders: {}\n")
    with pytest.raises(ConfigError, match=r"client_factory.*module:function"):
        await scenecall.connect(path)


@pytest.mark.parametrize("cipher", [FERNET, BoundToContext()], ids=["fernet", "aes"])
@pytest.mark.parametrize("letter", ["a", "场", "𠀀"])
async def test_a_summary_fits_once_it_is_encrypted(cipher, letter):
    label = display.call_label(letter * 100, letter * 100, "v1")
    [payload] = await DataConverter(payload_codec=cipher).encode([label])
    assert label.startswith(f"Scene {letter * 8}")
    assert payload.ByteSize() <= 325


async def test_an_old_failure_that_is_raised_again_is_hidden_with_its_causes():
    client = converter.with_encoded_failures(await client_with(FERNET, "own:7233", lazy=True))
    error = ApplicationError("private outside")
    error.__cause__ = ValueError("private inside")
    await DataConverter.default.encode_failure(error, old := Failure())

    hiding = client.data_converter
    await hiding.encode_failure(await hiding.decode_failure(old), new := Failure())

    assert b"private" not in new.SerializeToString()
    read = await hiding.decode_failure(new)
    assert (read.message, read.cause.message) == ("private outside", "private inside")


async def test_a_worker_without_a_codec_differs_unless_its_release_cannot_say():
    client = await client_with(FERNET, "own:7233", lazy=True)
    assert "no payload codec" in await codec.mismatch(client, "1@host project:a ledger:b")
    assert await codec.mismatch(client, "1@host ledger:b") is None
