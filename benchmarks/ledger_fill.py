"""Fill a ledger with many days of use, in SQL that both databases take.

Call number `n` counts back from now. So two ledgers of different sizes have the same latest days.
"""

import contextlib
import time

import sqlalchemy as sa

from scenecall.ledger import tables
from scenecall.ledger.database import Database

CALLS_A_DAY = 5_000
"""At this rate, 100,000 calls cover the longest range that a page shows, which is 14 days."""
RETENTION_DAYS = 14

_SCATTER, _MODULUS = 2_654_435_761, 2**32  # Ids are in no order, as real ones are.


def call_id(n):
    return f"ask-{n * _SCATTER % _MODULUS}"


# Ten calls are a user's two flows. One flow in two is an agent's, and has five steps.
_ID = f"'ask-' || ((%s) * {_SCATTER} %% {_MODULUS})"
_LABELS = {
    "id": _ID % "n",
    "id_before": _ID % "n + 1",
    "its_tenant": "'tenant-' || (n / 10 % 20)",
    "its_user": "'user-' || (n / 10)",
    "its_flow": "'flow-' || (n / 5)",
    "its_agent": "CASE WHEN n % 10 < 5 THEN 'agent-' || (n / 10) END",
}
_IS_OLD = f"n >= {RETENTION_DAYS * CALLS_A_DAY}"
_IS_REFUSED = "n % 50 = 7"
_IS_ESTIMATED = "n % 50 = 8"
_IS_SHARED = "n % 20 = 9"
_BEGINS_AGENT = "n % 10 = 4"


def _if(condition, value, otherwise="NULL"):
    return f"CASE WHEN {condition} THEN {value} ELSE {otherwise} END"


_OF_CALL = {
    "call_id": "id",
    "workflow_id": "id",
    "tenant": "its_tenant",
    "user_id": "its_user",
    "root_flow": "its_flow",
    "parent_flow": "its_agent",
    "track": _if("n % 10 = 6", "'canary'", "track"),
}
_WORDS = """'[{"role": "user", "content": "电热水壶 退款"}]'"""

_COPIES = [
    (
        tables.requests,
        "true",
        _OF_CALL
        | {
            "created_at": "moment",
            "deadline_at": "moment",
            "erased_at": _if(_IS_OLD, "moment"),
            "messages": _if(_IS_OLD, "'[]'", _if("n % 30 = 5", _WORDS, "messages")),
            "agent_key": "its_agent || '.1'",
            "continues": _if("n % 10 < 4", "id_before"),
            "prompt_hash": _if(_IS_REFUSED, "''", "prompt_hash"),
            "error": _if(_IS_REFUSED, "'InvalidInput'"),
            "answer_attempt": _if(_IS_REFUSED, "NULL", "answer_attempt"),
        },
    ),
    (
        tables.attempts,
        f"NOT {_IS_REFUSED}",
        _OF_CALL
        | {
            **dict.fromkeys(("started_at", "settled_at", "expires_at"), "moment"),
            "budget_day": "its_day",
            "in_user_counter": "true",
            "route_index": _if("n % 50 = 6", "1", "0"),
            "cost_estimated": _IS_ESTIMATED,
            "outcome": _if(_IS_SHARED, "'shared'", "outcome"),
            "shared_from": _if(f"{_IS_SHARED} AND NOT {_IS_OLD}", "id_before"),
        },
    ),
    (tables.exchanges, f"NOT {_IS_REFUSED}", {"call_id": "id"}),
]
"""Each table, the calls that have a row in it, and how that differs from a real call's row."""

_COUNTER = {"stripe": "0", "refusals": "0", "spent_nanos": "1000000", "held_nanos": "0"}
_AGENT_KEY = "its_agent || '.1'"

# What the sweep would delete is given a recent time, so that those tables stay full too.
# fmt: off
_ROWS = [
    (tables.agents, _BEGINS_AGENT, {
        "agent_key": _AGENT_KEY, "agent_id": "its_agent", "scene": "'ask'", "flow": "its_flow",
        "tenant": "its_tenant", "user_id": "its_user", "keep_open": "false", "last_position": "5",
        "started_at": "moment", "updated_at": "moment", "ended_at": "moment",
        "unanswered": _if(f"n % 100 = 4 AND NOT {_IS_OLD}", "json('[]')"),
    }),
    (tables.agent_events, "n % 10 < 5", {
        "agent_key": _AGENT_KEY, "position": "5 - n % 10", "kind": "'text'", "subject": "id",
        "details": """'{"text": "word"}'""", "created_at": "lately",
    }),
    (tables.approvals, _BEGINS_AGENT, {
        "agent_key": _AGENT_KEY, "approval_id": "'1.1'", "tool": "'refund'", "approved": "true",
        "arguments": _if(_IS_OLD, "NULL", "json('{}')"), "decided_by": "'alice'",
        "asked_at": "moment", "expires_at": "moment", "decided_at": "moment",
    }),
    (tables.alerts, _BEGINS_AGENT, {
        "alert_id": "id", "created_at": "moment",
        "body": """'{"id": "a", "event": "approval_waiting", "text": "", "at": "2026-01-01"}'""",
        "due_at": _if(f"n % 1000 = 4 AND n > {CALLS_A_DAY}", "moment"), "tries": "1",
        "problem": _if("n % 1000 = 4", "'HTTP 500'"),
    }),
    (tables.actions, _BEGINS_AGENT, {
        "at": "moment", "operator": "'alice'", "reason": "'checked'",
        "action": "'approved refund (1.1) for agent ' || its_agent",
    }),
    (tables.feedback, "n % 10 = 5", {
        "call_id": "id", "scene": "'ask'", "prompt_version": "'v1'", "track": "'current'",
        "called_at": "moment", "given_at": "moment", "score": "n % 7 / 6.0",
    }),
    (tables.adjustments, f"{_IS_ESTIMATED} AND n > {CALLS_A_DAY}", {
        "call_id": "id", "attempt": "1", "amount_nanos": "-1000", "created_at": "moment",
        "reason": "'a bill'",
    }),
    (tables.shared_answers, "n % 10 = 0", {
        "request_hash": "id", "call_id": "id", "revision": "1", "cache_seconds": "600",
        "expires_at": "tomorrow",
    }),
    (tables.keys, "n % 10 = 6", {
        "key_hash": "id", "fingerprint": "id", "call_id": "id", "expires_at": "tomorrow",
    }),
    (tables.events, "n % 10 = 6", {
        "call_id": "id", "position": "1", "attempt": "1", "kind": "'text'", "text": "'word'",
        "created_at": "lately",
    }),
    (tables.batch_lines, "n % 10 = 8", {
        "batch_id": "'batch-' || (n / 1000)", "number": "n", "request": "'{}'", "done": "true",
        "created_at": "lately",
    }),
    (tables.erasures, f"n % 100 = 0 AND {_IS_OLD}", {"user_id": "its_user", "erased_at": "moment"}),
    (tables.cap_refusals, "n % 100 = 0", {
        "day": "its_day", "setting": "'per_user_daily'", "scope": "'user:' || its_user",
        "calls": "1", "cap_nanos": "1", "hold_nanos": "1", "first_at": "moment",
        "last_at": "moment",
    }),
    (tables.budgets, "n % 5 = 0", _COUNTER | {
        "scope": "'flow:' || its_flow", "day": "'1970-01-01'",
    }),
    (tables.budgets, "n % 10 = 0", _COUNTER | {
        "scope": """'tenant_user:["' || its_tenant || '", "' || its_user || '"]'""",
        "day": "its_day",
    }),
    (tables.budgets, f"n % 10 = 0 AND n % {CALLS_A_DAY} < 200", _COUNTER | {
        "scope": "'tenant:' || its_tenant", "day": "its_day",
    }),
    (tables.budgets, f"n % {CALLS_A_DAY} = 0 AND n > 0", _COUNTER | {
        "scope": "'platform'", "day": "its_day",
    }),
    # Closed before all the changes above. Each page looks for that change, to say since when.
    (tables.tenant_caps, "n = 0", {"tenant": "'closed'", "daily_nanos": "0"}),
]
"""Each table, the calls that have a row in it, and that row."""
# fmt: on


def fill(url, calls, utc_offset_hours):
    """The ledger must have one answered call, which is copied."""
    with contextlib.closing(Database(url)) as database, database.transaction() as tx:

        def run(sql):
            return tx.execute(sa.text(sql.replace(":", r"\:")))

        if tx.on_postgres:
            run("SET LOCAL maintenance_work_mem = '256MB'")
            run("SET LOCAL temp_buffers = '256MB'")
        else:
            run("PRAGMA cache_size = -1000000")
        indexes = run(_POSTGRES_INDEXES if tx.on_postgres else _SQLITE_INDEXES).all()
        for name, _ in indexes:  # It is quicker to build them afterwards.
            run(f"DROP INDEX {name}")
        run(_numbered_calls(tx.on_postgres, calls, utc_offset_hours))
        for table, which, changes in _COPIES:
            values = {column.name: column.name for column in table.c} | changes
            run(_insert(table, values, f"calls, (SELECT * FROM {table} LIMIT 1) AS one", which))
        for table, which, values in _ROWS:
            run(_insert(table, values, "calls", which))
        for _, definition in indexes:
            run(definition)
    _settle(url)


# In their order, by which SQLite chooses between indexes that look equally good.
_SQLITE_INDEXES = "SELECT name, sql FROM sqlite_master WHERE name LIKE 'ix_ob_ai%' ORDER BY rowid"
_POSTGRES_INDEXES = "SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'ix_ob_ai%'"


def _numbered_calls(on_postgres, calls, utc_offset_hours):
    if on_postgres:
        instant, day = "to_timestamp({})", "date(to_timestamp({}) AT TIME ZONE 'UTC')"
    else:
        instant, day = "datetime({}, 'unixepoch') || '.000000'", "date({}, 'unixepoch')"
    now = int(time.time())
    second = f"{now} - n * 86400 / {CALLS_A_DAY}"
    columns = _LABELS | {
        "moment": instant.format(second),
        "its_day": day.format(f"{second} + {3600 * utc_offset_hours}"),
        "lately": instant.format(now),
        "tomorrow": instant.format(now + 86400),
    }
    return (
        "CREATE TEMP TABLE calls AS WITH RECURSIVE numbers(n) AS "
        f"(SELECT CAST({calls - 1} AS bigint) UNION ALL SELECT n - 1 FROM numbers WHERE n > 0) "
        f"SELECT n, {', '.join(f'{sql} AS {name}' for name, sql in columns.items())} FROM numbers"
    )


def _insert(table, values, source, which):
    names, expressions = ", ".join(values), ", ".join(values.values())
    return f"INSERT INTO {table} ({names}) SELECT {expressions} FROM {source} WHERE {which}"


def _settle(url):
    """Do now what each database would do by itself, in the middle of the measurements."""
    on_sqlite = url.startswith("sqlite")
    engine = sa.create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:
        for sql in ["PRAGMA wal_checkpoint(TRUNCATE)"] if on_sqlite else ["VACUUM ANALYZE"]:
            connection.exec_driver_sql(sql)
    engine.dispose()
