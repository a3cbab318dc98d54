"""The simulator's HTTP server, including the faults that it can simulate."""

import json
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from scenecall.simulator.billing import Charge
from scenecall.simulator.script import Reply, error_reply

_TICK_SECONDS = 0.1


@dataclass
class Received:
    """The provider's own record of one request."""

    kind: str
    """The kind of provider that the request was sent to."""
    body: dict[str, Any]
    """The request's JSON."""
    headers: dict[str, str]
    """The request's HTTP headers."""
    at: float = field(default_factory=time.monotonic)
    """When it arrived, by `time.monotonic`."""
    id: str = field(default_factory=lambda: f"simulated-{secrets.token_hex(8)}")
    """The id that the simulator gave it."""
    cost: Decimal = Decimal(0)
    """What the simulator billed for it, in CNY."""
    abandoned: bool = False
    """Whether the sender closed the connection before the reply was whole."""
    endpoint: str = "chat/completions"
    """`chat/completions` or `embeddings`."""
    arrived_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When it arrived, in UTC."""
    charges: list[Charge] = field(default_factory=list)
    """What `cost` is made of."""


class Server(ThreadingHTTPServer):
    request_queue_size = 4096
    block_on_close = False

    def __init__(
        self,
        respond: Callable[[Received], Reply],
        tell_balance: Callable[[str], Reply] | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.tell_balance = respond, tell_balance

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # A worker was killed; that is often the point of the test.
            return

    def do_GET(self) -> None:
        if self.server.tell_balance and self.path == "/deepseek/user/balance":
            key = self.headers.get("Authorization", "").removeprefix("Bearer ")
            self._send(self.server.tell_balance(key))
        else:
            self._send(error_reply(404, "", "Not found"))

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        kind, _, endpoint = self.path.strip("/").partition("/")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(kind, json.loads(data), headers, endpoint=endpoint)
        found = endpoint in ("chat/completions", "embeddings")
        try:
            self._send(self.server.respond(request) if found else error_reply(404, "", "Not found"))
        except ConnectionError:
            request.abandoned = True
            raise

    def _send(self, reply: Reply) -> None:
        streamed = isinstance(reply.body, Iterator)
        kind = "text/event-stream" if streamed else "application/json"
        if not reply.keep_alive:
            self._wait(reply.delay, b"")
        self.send_response(reply.status)
        headers = {"Content-Type": kind, "Transfer-Encoding": "chunked"}
        for name, value in (headers | dict(reply.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if reply.keep_alive:
            self._wait(reply.delay, reply.keep_alive)
        if streamed:
            chunks = list(reply.body)
        else:
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            chunks = [body[: len(body) // 2], body[len(body) // 2 :]] if reply.hang_up else [body]
        for chunk in chunks[: len(chunks) // 2] if reply.hang_up else chunks:
            self._chunk(chunk)
            self._wait(reply.chunk_delay, b"")
        if reply.hang_up:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _chunk(self, data: bytes) -> None:
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _wait(self, seconds: float, filler: bytes) -> None:
        """Sleep on the socket, to notice at once if the sender goes away."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._chunk(filler)
            self.connection.settimeout(min(left, _TICK_SECONDS) if filler else left)
            try:
                if not self.connection.recv(1, socket.MSG_PEEK):
                    raise ConnectionResetError
            except TimeoutError:
                continue
            finally:
                self.connection.settimeout(None)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing. `Simulator.requests` records every request."""
