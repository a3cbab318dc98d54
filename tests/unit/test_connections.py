"""The pool of connections to a provider."""

import asyncio

import httpx2
import pytest

from scenecall.providers import connections


async def test_connections_are_reused_and_closed_when_spare_or_cancelled(monkeypatch):
    opened, closed, heard = [], asyncio.Queue(), asyncio.Event()

    async def serve(reader, writer):
        opened.append(writer)
        while (head := await reader.read(4096)) != b"":
            if b"/silent" in head:
                heard.set()
            else:
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        writer.close()
        closed.put_nowait(writer)

    monkeypatch.setattr(connections, "IDLE_SECONDS", 60)
    async with asyncio.timeout(30), await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with httpx2.AsyncClient(transport=connections.Connections(None)) as client:
            for _ in range(2):
                await asyncio.gather(*(client.get(url) for _ in range(3)))
            assert len(opened) == 3

            monkeypatch.setattr(connections, "MAX_IDLE", 2)
            silent = asyncio.create_task(client.get(f"{url}/silent"))
            await heard.wait()
            await closed.get()  # The spare one.
            silent.cancel()
            with pytest.raises(asyncio.CancelledError):
                await silent
            await closed.get()
            assert (await client.get(url)).text == "ok"

            await asyncio.gather(*(client.get(url) for _ in range(10)))
            while sum(not writer.is_closing() for writer in opened) > 2:
                await closed.get()
        while not all(writer.is_closing() for writer in opened):
            await closed.get()
