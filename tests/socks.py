"""A SOCKS5 proxy on loopback. Whatever host it is asked for, it connects to loopback."""

import asyncio
import contextlib


class SocksProxy:
    def __init__(self):
        self.hosts, self.logins = [], []
        self.behaviour = "relay"
        """Or `refuse`, `silent`, `http`, or `hang up` once the request has come."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _serve(self, reader, writer):
        async def field():
            return await reader.readexactly((await reader.readexactly(1))[0])

        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            if self.behaviour in ("silent", "http"):
                await reader.read(-1 if self.behaviour == "silent" else 4096)
                writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
                return
            await reader.readexactly(1)
            method = await field()
            writer.write(b"\x05" + method)
            if method == b"\x02":
                await reader.readexactly(1)
                self.logins.append(((await field()).decode(), (await field()).decode()))
                writer.write(b"\x01\x00")
            await reader.readexactly(4)
            self.hosts.append((await field()).decode())
            port = int.from_bytes(await reader.readexactly(2))
            writer.write(bytes([5, 5 if self.behaviour == "refuse" else 0, 0, 1, *bytes(6)]))
            if self.behaviour == "hang up":
                await reader.readuntil(b"}")
            elif self.behaviour == "relay":
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
