"""Connect to the Temporal server that the environment names, or else to the embedded one."""

import asyncio
import atexit
import contextlib
from dataclasses import dataclass, field
from typing import Self

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig

from scenecall.errors import ConfigError, Unavailable
from scenecall.runtime import tracing
from scenecall.runtime.converter import DATA_CONVERTER
from scenecall.runtime.embedded import EmbeddedServer
from scenecall.runtime.home import Home

CONNECT_TIMEOUT_SECONDS = 8


@dataclass(frozen=True)
class Server:
    client: Client
    address: str
    ui_url: str | None = None
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    """Blocking callbacks, run on `close` or else when the program exits."""

    @classmethod
    async def connect(cls, home: Home, port: int | None = None, ui_port: int | None = None) -> Self:
        cleanup = contextlib.ExitStack()
        atexit.register(cleanup.close)
        try:
            if given := given_server():
                return cls(await connect_to(given), given["target_host"], None, cleanup)
            home.create()
            embedded = EmbeddedServer(home.directory / "temporal")
            cleanup.callback(embedded.leave)
            info = await asyncio.to_thread(embedded.join, port, ui_port)
            client = await connect_to({"target_host": info.address})
            return cls(client, info.address, info.ui_url, cleanup)
        except BaseException:
            await _run(cleanup)
            raise

    async def close(self) -> None:
        await _run(self.cleanup)


def given_server() -> ClientConnectConfig | None:
    """Return the settings of the server that the environment names, or None.

    They come from TEMPORAL_ADDRESS and the SDK's other variables, or from its profile file.
    """
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise ConfigError(f"Temporal's client settings cannot be read: {error}") from None
    return config if config.get("target_host") else None


async def _run(cleanup: contextlib.ExitStack) -> None:
    await asyncio.to_thread(cleanup.close)
    atexit.unregister(cleanup.close)


async def connect_to(config: ClientConnectConfig) -> Client:
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
            return await Client.connect(
                **config,
                data_converter=DATA_CONVERTER,
                interceptors=tracing.interceptors(),
            )
    except (RuntimeError, ValueError, TimeoutError) as error:
        refused = "refused" in str(error).lower()
        reason = "the connection was refused" if refused else str(error) or "it did not answer"
        raise Unavailable(
            f"Cannot reach Temporal at {config['target_host']}: {reason}. "
            "Check TEMPORAL_ADDRESS, or unset it to use the embedded server."
        ) from None
