"""A loopback TCP proxy whose connections can go silent, while the kernel still acknowledges."""

import contextlib
import socket
import threading

import sqlalchemy as sa


class SilentProxy:
    def __init__(self, database_url):
        url = sa.make_url(database_url)
        self._server = (url.host, url.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.set(port=self._listener.getsockname()[1]).render_as_string()
        self._sockets, self._gates, self._new_are_silent = [], [], False
        self.silence_at = None
        """Go silent when a client sends these bytes, and hold them back."""
        self.silence_after = None
        """Go silent when a client sends these bytes, but pass them on."""
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self, *, new_too=False):
        self._new_are_silent = new_too
        for gate in self._gates:
            gate.clear()

    def serve_new_connections(self):
        self._new_are_silent = False

    def deliver_what_was_held(self):
        for gate in self._gates:
            gate.set()

    def close(self):
        for end in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
        self.deliver_what_was_held()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                if self._new_are_silent:
                    continue
                server, gate = socket.create_connection(self._server), threading.Event()
                gate.set()
                self._sockets.append(server)
                self._gates.append(gate)
                for ends in ((client, server), (server, client)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._forward, args=(*ends, gate), daemon=True).start()

    def _forward(self, source, target, gate):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if self.silence_at and self.silence_at in data:
                    self.silence_at = None
                    self.silence()
                gate.wait()
                if self.silence_after and self.silence_after in data:
                    self.silence_after = None
                    self.silence()
                target.sendall(data)
            gate.wait()
            target.shutdown(socket.SHUT_WR)
