"""The statements of a plain call: how many there are, and that the quick way to run them agrees."""

import sqlalchemy as sa

from scenecall.ledger import attempts, call_requests
from tests.postgres import on_both_databases

MOST_STATEMENTS = {"sqlite": 24, "postgresql": 30}


def listen(calls):
    """While anyone listens, SQLAlchemy runs every statement itself."""
    seen = []
    sa.event.listen(calls.database._engine, "before_cursor_execute", lambda *e: seen.append(e[2]))
    return seen


@on_both_databases
async def test_a_plain_call_runs_few_statements(calls):
    await calls.attempt(await calls.plan())  # The day's first call creates its counter.
    calls.database._clock = None
    await calls.attempt(await calls.plan())
    seen = listen(calls)

    await calls.attempt(await calls.plan())

    assert 0 < len(seen) <= MOST_STATEMENTS[calls.database._engine.name]


@on_both_databases
async def test_a_prepared_statement_stores_and_reads_as_sqlalchemy_does(calls):
    def stored(tx, call_id):
        rows = [call_requests.read(tx, call_id), *attempts.of_call(tx, call_id)]
        own = ("call_id", "workflow_id", "deadline_at", "latency_ms", "provider_request_id")
        return [{k: repr(v) for k, v in row._asdict().items() if k not in own} for row in rows]

    async def call():
        plan = await calls.plan(tenant="租户", tags={"标签": "值"})
        return (await calls.attempt(plan)).call_id

    first = await call()
    quick = await calls.database.read(stored, first)
    listen(calls)

    assert await calls.database.read(stored, first) == quick
    assert await calls.database.read(stored, await call()) == quick
