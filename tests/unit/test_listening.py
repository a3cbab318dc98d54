"""The socket that the HTTP API and the dashboard are served on."""

import socket

from scenecall.server import hosting


def test_a_connection_sends_each_write_at_once():
    """Otherwise a reply's body waits 40 ms for the client to acknowledge its headers."""
    with (
        hosting.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
