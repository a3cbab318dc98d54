"""Connect to the Temporal server that the project or the environment names, or the embedded one."""

import asyncio
import atexit
import contextlib
from dataclasses import dataclass, field
from typing import Self

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig

from scenecall.errors import ConfigError, Unavailable
from scenecall.project.config import Config
from scenecall.runtime import tracing
from scenecall.runtime.client_factory import ClientFactory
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
    async def connect(
        cls, home: Home, config: Config | None, port: int | None = None, ui_port: int | None = None
    ) -> Self:
        factory = await _factory_of(home, config)
        cleanup = contextlib.ExitStack()
        atexit.register(cleanup.close)
        try:
            if factory and factory.connects_by_itself:
                client = await factory.connect()
                return cls(client, client.service_client.config.target_host, None, cleanup)
            if given := given_server():
                return cls(await connect_to(given, factory), given["target_host"], None, cleanup)
            home.create()
            embedded = EmbeddedServer(home.directory / "temporal")
            cleanup.callback(embedded.leave)
            info = await asyncio.to_thread(embedded.join, port, ui_port)
            client = await connect_to({"target_host": info.address}, factory)
            return cls(client, info.address, info.ui_url, cleanup)
        except BaseException:
            await _run(cleanup)
            raise

    async def close(self) -> None:
        await _run(self.cleanup)


async def is_remote(home: Home, config: Config | None) -> bool:
    """Return whether the project uses another server than the embedded one."""
    factory = await _factory_of(home, config)
    return bool(factory and factory.connects_by_itself) or given_server() is not None


async def _factory_of(home: Home, config: Config | None) -> ClientFactory | None:
    if config is None or config.client_factory is None:
        return None
    return await ClientFactory.load(config.client_factory, home.config_path.parent)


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


async def connect_to(config: ClientConnectConfig, factory: ClientFactory | None = None) -> Client:
    if factory:
        return await factory.connect(config["target_host"])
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
