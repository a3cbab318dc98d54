"""Connections and transactions, for SQLite and PostgreSQL alike."""

import contextlib
import functools
import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from scenecall.errors import ConfigError, Unavailable
from scenecall.ledger.prepared import Prepared, Values
from scenecall.ledger.prepared import Row as Row
from scenecall.ledger.threads import Threads

POSTGRES_CONNECTIONS = 10
LOCK_TIMEOUT_SECONDS = 10
WRITE_STATEMENT_SECONDS = 60
"""For `write` on PostgreSQL. Reads, commands and migrations take as long as the server works."""

P = ParamSpec("P")
T = TypeVar("T")
Column = sa.Column[Any]
Clock = Callable[[], datetime]


class Transaction:
    def __init__(self, connection: sa.Connection, clock: Clock | None) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.on_postgres = connection.dialect.name == "postgresql"
        self._clock = clock

    @functools.cached_property
    def now(self) -> datetime:
        """Return the database's time, so that all workers agree on days and leases."""
        if self._clock is not None:
            return self._clock()
        if self.on_postgres:
            now: datetime = self.one(_CLOCK, {})[0]
            return now.astimezone(UTC)
        return datetime.now(UTC)

    def all(self, statement: Prepared, values: Values) -> Sequence[Row]:
        return statement.run(self.connection, values)[0]

    def first(self, statement: Prepared, values: Values) -> Row | None:
        return next(iter(self.all(statement, values)), None)

    def one(self, statement: Prepared, values: Values) -> Row:
        if (row := self.first(statement, values)) is None:
            raise sa.exc.NoResultFound("No row was found when one was required")
        return row

    def change(self, statement: Prepared, values: Values) -> int:
        """Run an insert or an update, and return how many rows it changed."""
        return statement.run(self.connection, values)[1]

    def insert_if_absent(self, table: sa.Table, **values: Any) -> bool:
        """Insert a row unless its key exists. Return whether it was inserted."""
        return bool(self.change(_insert_if_absent(table, self.on_postgres), values))

    def insert_and_read(self, columns: tuple[Column, ...], **values: Any) -> Row | None:
        """Insert a row into the table of these columns, and return them. None if its key exists."""
        return self.first(_insert_if_absent(columns[0].table, self.on_postgres, columns), values)


_CLOCK = Prepared(sa.select(sa.func.clock_timestamp()))


@functools.cache
def _insert_if_absent(
    table: sa.Table, on_postgres: bool, read: tuple[Column, ...] = ()
) -> Prepared:
    insert = postgresql.insert(table) if on_postgres else sqlite.insert(table)
    insert = insert.on_conflict_do_nothing()
    return Prepared(insert.returning(*read) if read else insert)


class Database:
    """A connection pool. Each transaction runs on one thread, and commits whole or not at all.

    If its task is cancelled before the commit, it is rolled back. After `Unavailable` it may have
    committed, so work that is tried again must be safe to repeat.
    """

    def __init__(self, url: str, clock: Clock | None = None) -> None:
        self._closing = threading.Event()
        self._engine = _create_engine(url, self._closing)
        self._clock = clock
        # SQLite has one writer; more threads would only queue for its lock.
        threads = 1 if self._engine.name == "sqlite" else POSTGRES_CONNECTIONS
        self._threads = Threads(threads, self._unavailable)

    def __str__(self) -> str:
        return self._engine.url.set(drivername=self._engine.name, query={}).render_as_string()

    @contextlib.contextmanager
    def transaction(
        self, *, writing: bool = True, statement_seconds: float = math.inf
    ) -> Iterator[Transaction]:
        try:
            with self._engine.begin() as connection:
                driver: Any = connection.connection.dbapi_connection
                if self._engine.name == "sqlite":
                    # SQLite has no row locks. Its one write lock, taken first, stands in for them.
                    driver.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                else:
                    driver.limit_seconds = statement_seconds
                yield Transaction(connection, self._clock)
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error) as error:
            reason = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise self._unavailable(reason) from error

    async def write(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(lambda tx: work(tx, *args, **kwargs), writing=True)

    async def read(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(lambda tx: work(tx, *args, **kwargs), writing=False)

    async def _run(self, work: Callable[[Transaction], T], writing: bool) -> T:
        seconds = WRITE_STATEMENT_SECONDS if writing else math.inf

        def transact(require_caller: Callable[[], None]) -> T:
            with self.transaction(writing=writing, statement_seconds=seconds) as tx:
                result = work(tx)
                require_caller()
                return result

        return await self._threads.run(transact)

    def close(self) -> None:
        self._closing.set()
        self._threads.close()
        self._engine.dispose()

    def _unavailable(self, reason: str) -> Unavailable:
        return Unavailable(f"The ledger at {self} cannot be used: {reason}")


def _create_engine(text: str, closing: threading.Event) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    common: dict[str, Any] = {
        "hide_parameters": True,  # They hold users' text.
        "json_serializer": functools.partial(json.dumps, ensure_ascii=False),
    }
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _postgres_engine(url, common, closing)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _sqlite_engine(Path(str(url.database)), common)
    raise ConfigError("The database URL should be sqlite:///path/to/file or postgresql://…")


def _postgres_engine(url: sa.URL, common: dict[str, Any], closing: threading.Event) -> sa.Engine:
    try:
        from scenecall.ledger.postgres import Connector  # It needs the extra.

        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query}),
            pool_size=POSTGRES_CONNECTIONS,
            pool_timeout=LOCK_TIMEOUT_SECONDS,
            **common,
        )
    except ImportError:
        raise ConfigError("PostgreSQL needs scenecall's `postgres` extra. Install it.") from None

    connector = Connector(closing)

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, _arguments: Any, parameters: dict[str, Any]) -> Any:
        return connector.connect(parameters)

    @sa.event.listens_for(engine, "connect")
    def bound_waiting(connection: Any, _: Any) -> None:
        # A worker that freezes in mid-transaction must not keep the budget's row locked.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{LOCK_TIMEOUT_SECONDS}s'")
        connection.execute(f"SET lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'")
        # The planner overrates the look-up of adjustments, and would compile reports for seconds.
        connection.execute("SET jit = off")
        connection.commit()

    return engine


def _sqlite_engine(path: Path, common: dict[str, Any]) -> sa.Engine:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot create the ledger at {path}: {error.strerror}") from None
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path.resolve())),
        connect_args={"timeout": LOCK_TIMEOUT_SECONDS, "isolation_level": None},
        **common,
    )
    sa.event.listen(engine, "connect", _use_write_ahead_log)
    return engine


def _use_write_ahead_log(connection: sqlite3.Connection, _: Any) -> None:
    """Switch SQLite to its write-ahead log, so that readers never block the writer.

    The switch ignores SQLite's own busy timeout, so this retries it.
    """
    connection.execute("PRAGMA secure_delete = ON")  # Erased text is overwritten, not just freed.
    give_up = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.02)
