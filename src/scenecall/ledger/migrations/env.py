"""Alembic's entry point. It runs inside the transaction that `ledger.schema` has opened."""

from alembic import context

from scenecall.ledger.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
