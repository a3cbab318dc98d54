"""PostgreSQL connections that notice when the server has gone silent.

After a failover, or behind a stuck proxy, a socket stays open and nothing comes back. A timeout
cannot tell that from a long report. So a connection that has heard nothing for a while asks the
server, on a new connection, whether its statement is running.
"""

import math
import os
import selectors
import threading
import time
import uuid
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

QUIET_SECONDS = 3
"""How long a connection may hear nothing before the server is asked about it."""

T = TypeVar("T")

# The second of grace is for an answer that is on its way.
_WAITS_FOR_US = """coalesce(
    wait_event IN ('ClientRead', 'ClientWrite') AND state_change < now() - interval '1 s', false
)"""
_IS_WORKING = f"SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND NOT {_WAITS_FOR_US}"
_END_SESSIONS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE strpos(application_name, %s) > 0 AND {_WAITS_FOR_US}
"""
_SERVER_IS_FULL = ("too many", "connection slots")  # A failure to connect has no error code.


class Connector:
    """Opens the connections of one pool, and knows when they can no longer be trusted."""

    def __init__(self, closing: threading.Event) -> None:
        self.closing = closing
        self.silent_at = -math.inf
        """Every connection that was opened before this time is given up."""
        self._id = uuid.uuid4().hex[:12]
        self._asking = threading.Lock()
        self._parameters: dict[str, Any] = {}

    def connect(self, parameters: dict[str, Any]) -> "Connection":
        """Open a connection with a name of its own.

        A process id would not do: a pooler hides it, and the next server may use it again.
        """
        self._parameters = parameters
        given = parameters.get("application_name") or os.environ.get("PGAPPNAME") or "scenecall"
        # The server keeps 63 bytes of a name, and escapes those outside ASCII.
        prefix = given.encode("ascii", "replace").decode()[:40]
        name = f"{prefix} {self._id}-{uuid.uuid4().hex[:8]}"
        named: dict[str, Any] = {**parameters, "application_name": name}
        connection = Connection.connect(**named)
        connection.connector, connection.name = self, name
        return connection

    def check(self, connection: "Connection") -> bool:
        """Give up the pool if this connection is silent. Return False if another is checking."""
        if not self._asking.acquire(blocking=False):
            return False
        try:
            with Connection.connect(**self._parameters, autocommit=True) as second:
                working = second.execute(_IS_WORKING, [connection.name]).fetchone()
                if not working and not connection.has_input():
                    self.silent_at = time.monotonic()
                    # This frees their locks, and a commit that arrives late then does nothing.
                    second.execute(_END_SESSIONS, [self._id])
        except psycopg.Error as error:
            is_full = any(words in str(error) for words in _SERVER_IS_FULL)
            if not is_full and not connection.has_input():
                self.silent_at = time.monotonic()
        finally:
            self._asking.release()
        return True


class Connection(psycopg.Connection[Any]):
    """A connection whose statements, commits and rollbacks all end if the server is silent."""

    connector: Connector | None = None
    name = ""
    limit_seconds = math.inf
    """The longest wait for one statement, even while the server is working on it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._opened_at = time.monotonic()

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watch(gen), *args, **kwargs)

    def commit(self) -> None:
        try:
            super().commit()
        except psycopg.OperationalError as error:
            if not self.closed:
                raise
            message = f"a commit was not confirmed, and may have taken effect: {error}"
            raise psycopg.OperationalError(message) from error

    def has_input(self) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self.fileno(), selectors.EVENT_READ)
            return bool(selector.select(0))

    def _watch(self, operation: PQGen[T]) -> PQGen[T]:
        """Run one of psycopg's operations. It wakes ten times a second, ready or not."""
        began = heard_at = time.monotonic()
        try:
            wanted = next(operation)
            while True:
                ready = yield wanted
                if ready or self._check_wait(began, heard_at):
                    heard_at = time.monotonic()
                wanted = operation.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result

    def _check_wait(self, began: float, heard_at: float) -> bool:
        """Raise if the wait must end. Return whether the server was asked about it."""
        now, connector = time.monotonic(), self.connector
        if now - began > self.limit_seconds:
            raise self._give_up(f"a statement took over {self.limit_seconds:g} s")
        if connector is not None and connector.silent_at > self._opened_at:
            raise self._give_up("its connections went silent")
        if now - heard_at < QUIET_SECONDS:
            return False
        if connector is None or connector.closing.is_set():
            raise self._give_up(f"it said nothing for {QUIET_SECONDS:g} s")
        return connector.check(self)

    def _give_up(self, reason: str) -> psycopg.OperationalError:
        # SQLAlchemy sees that it is closed, and replaces the pool's idle connections too.
        self.close()
        return psycopg.OperationalError(reason)
