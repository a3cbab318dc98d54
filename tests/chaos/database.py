"""What the harness adds to PostgreSQL: a proxy in front, and the times of its commits."""

import contextlib
import socket

import psycopg
import sqlalchemy as sa

from scenecall.ledger import tables
from tests.silent_proxy import SilentProxy


class LastingProxy(SilentProxy):
    """A proxy that also outlasts restarts of the server, and deaths of its clients."""

    def _accept(self):
        while self._listener.fileno() != -1:
            accepted = len(self._sockets)
            super()._accept()  # It returns when the server refuses the newest client.
            if len(self._sockets) > accepted:
                _hang_up(self._sockets[-1])

    def _forward(self, source, target, gate):
        super()._forward(source, target, gate)
        gate.wait()
        _hang_up(target)  # After a reset, the other end would never hear.


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def track_commits(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        connection.execute("ALTER SYSTEM SET track_commit_timestamp = on")
    postgres.stop()
    postgres.start()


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
