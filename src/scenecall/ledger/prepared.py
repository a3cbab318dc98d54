"""Statements that every call runs. SQLAlchemy compiles each once, and the driver then runs it.

SQLAlchemy's own `execute` takes several times as long as SQLite needs for such a statement.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

Row = sa.Row[*tuple[Any, ...]]
Values = Mapping[str, Any]
Statement = sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update


class Prepared:
    """Build one once, as a module's constant. It may not have an expanding `IN`."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._forms: dict[tuple[str, ...], _Compiled] = {}

    def run(self, connection: sa.Connection, values: Values) -> tuple[Sequence[Row], int]:
        """Return the rows that the statement gives, and how many it changed."""
        if connection.dispatch.before_cursor_execute:  # A tracer is listening to SQLAlchemy.
            result = connection.execute(
                self._statement, values, execution_options={"preserve_rowcount": True}
            )
            return result.all() if result.returns_rows else [], result.rowcount
        # The names of the values decide which columns an insert or an update sets.
        key = (connection.dialect.name, *values)
        if (form := self._forms.get(key)) is None:
            form = self._forms[key] = _Compiled(self._statement, connection.dialect, list(values))
        return form.run(connection, values)


class _Compiled:
    """A statement's SQL for one database, and the conversions that its columns' types ask for."""

    def __init__(self, statement: Statement, dialect: sa.Dialect, given: list[str]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=given)
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        self._sql, self._order = compiled.string, compiled.positiontup
        self._constants = {name: b.effective_value for name, b in binds.items() if not b.required}
        self._writers = [
            (name, write)
            for name, bind in binds.items()
            if (write := bind.type.dialect_impl(dialect).bind_processor(dialect))
        ]
        self._types = [column.type.dialect_impl(dialect) for column in statement.exported_columns]
        self._read_row: Callable[[Sequence[Any]], Row] | None = None

    def run(self, connection: sa.Connection, values: Values) -> tuple[Sequence[Row], int]:
        named = {**self._constants, **values}
        for name, write in self._writers:
            named[name] = write(named[name])
        parameters = named if self._order is None else [named[name] for name in self._order]
        try:
            cursor = self._cursor(connection)
            cursor.execute(self._sql, parameters)
            found = cursor.fetchall() if self._types else []
        except connection.dialect.loaded_dbapi.Error as error:
            # It raises SQLAlchemy's error, and replaces the pool's connections if this one is lost.
            connection._handle_dbapi_exception(error, self._sql, None, None, None)
        if not found:
            return [], cursor.rowcount
        if self._read_row is None:
            self._read_row = self._row_reader(connection.dialect, cursor.description)
        return list(map(self._read_row, found)), cursor.rowcount

    def _cursor(self, connection: sa.Connection) -> Any:
        """Keep one for each statement, since psycopg's looks its conversions up on first use."""
        driver = connection.connection
        if self not in driver.info:
            driver.info[self] = driver.cursor()
        return driver.info[self]

    def _row_reader(self, dialect: sa.Dialect, columns: Any) -> Callable[[Sequence[Any]], Row]:
        make_row = sa.result_tuple([column[0] for column in columns])
        readers = [
            (index, read)
            for index, (kind, column) in enumerate(zip(self._types, columns, strict=True))
            if (read := kind.result_processor(dialect, column[1]))
        ]

        def read_row(stored: Sequence[Any]) -> Row:
            row = list(stored)
            for index, read in readers:
                row[index] = read(row[index])
            return make_row(row)

        return read_row
