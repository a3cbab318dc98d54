"""What the harness adds to PostgreSQL: a proxy in front, and the times of its commits."""

import asyncio
import contextlib
import socket
import threading

import psycopg
import sqlalchemy as sa

import scenecall
from scenecall.ledger import tables
from tests.silent_proxy import SilentProxy


class LastingProxy(SilentProxy):
    """A proxy that also outlasts restarts of the server, and deaths of its clients.

    It closes the connections that have ended, since a long run makes thousands.
    """

    def __init__(self, database_url):
        self._gate_of, self._both_ways_ended = {}, {}
        super().__init__(database_url)

    def silence(self):
        ended = []
        for connection, gate in self._gate_of.copy().items():
            if not gate.is_set():  # Those of the last silence would use up the server's slots.
                _hang_up(connection)
                ended.append(gate)
        for gate in ended:
            gate.set()
        self._gates = [gate for gate in self._gates if gate not in ended]
        super().silence()

    def _accept(self):
        while self._listener.fileno() != -1:
            accepted = len(self._sockets)
            super()._accept()  # It returns when the server refuses the newest client.
            if len(self._sockets) > accepted:
                _hang_up(self._sockets[-1])
                if (len(self._sockets) - accepted) % 2:  # It has no partner, and so no thread.
                    self._sockets[-1].close()

    def _forward(self, source, target, gate):
        self._gate_of[source] = gate
        ended = self._both_ways_ended.setdefault(gate, threading.Barrier(2))
        super()._forward(source, target, gate)
        gate.wait()
        _hang_up(target)  # After a reset, the other end would never hear.
        ended.wait()
        del self._gate_of[source]
        source.close()


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def track_commits(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        connection.execute("ALTER SYSTEM SET track_commit_timestamp = on")
        connection.execute("ALTER SYSTEM SET max_connections = 300")  # Silent ones stay open.
    postgres.stop()
    postgres.start()


async def read_when_up(database, query):
    """Return the query's one value. The server may be down, or have been restarted."""
    while True:
        with contextlib.suppress(scenecall.Unavailable):
            return await database.read(lambda tx: tx.execute(query).scalar())
        await asyncio.sleep(1)


def answers_committed_at(database):
    """Return when each answered call's answer became visible to other workers, by call id.

    A row's `settled_at` is earlier: by a whole pause, if its worker is paused while it settles.
    """
    calls, said = tables.requests.c, tables.exchanges.c
    committed = sa.literal_column(f"pg_xact_commit_timestamp({tables.exchanges.name}.xmin)")
    query = sa.select(said.call_id, committed).where(
        said.call_id == calls.call_id, said.attempt == calls.answer_attempt
    )
    with database.transaction(writing=False) as tx:
        return dict(tx.execute(query).all())
