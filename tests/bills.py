"""A ledger with chosen rows, and bills to hold against it."""

import io
import zipfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import sqlalchemy as sa

from scenecall.ledger import attempts, audit, tables
from scenecall.ledger.attempts import Settlement
from scenecall.ledger.controls import Operator
from scenecall.operations.bills.files import read_bill
from scenecall.operations.bills.reconciliation import Reconciliation, reading_for
from scenecall.operations.ledger_view import LedgerView

DAY = "2026-01-01T00:00:00+08:00,2026-01-02T00:00:00+08:00"
AMOUNT_HEADER = "user_id,start_time_iso,end_time_iso,model,api_key_name,api_key,type,price,amount"
COST_HEADER = "user_id,start_time_iso,end_time_iso,model,wallet_type,cost,currency"


def amount_file(*rows):
    return "\r\n".join(["\ufeff" + AMOUNT_HEADER, *rows, ""])


def amount_rows(requests, miss, out, period=DAY, key="prod", out_price="0.000008"):
    counts = [f"request_count,,{requests}", f"input_cache_miss_tokens,0.000002,{miss}"]
    counts.append(f"output_tokens,{out_price},{out}")
    return "\r\n".join(f"u,{period},flat,{key},sk-1***2,{count}" for count in counts)


def cost_file(*costs):
    """Each is a period and its cost."""
    rows = (f"u,{period},flat,Paid,{Decimal(cost):.16f},CNY" for period, cost in costs)
    return "\r\n".join(["\ufeff" + COST_HEADER, *rows, ""])


def plain(cost, day="2026-01-01", model="flat"):
    return f"day,model,cost\n{day},{model},{Decimal(cost):.9f}\n"


def zipped(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name if "." in name else f"{name}-2026-01.csv", text)
    return data.getvalue()


def causes(report):
    return [[finding["cause"] for finding in line["findings"]] for line in report["lines"]]


class BilledCalls:
    """Its clock starts at 08:00 on 1 January, Beijing time."""

    def __init__(self, calls):
        self.calls, self.database = calls, calls.database

    @property
    def config(self):
        return self.calls.context.project.config

    async def begin(self, scene="ask", **options):
        plan = await self.calls.plan(scene, **options)
        await self.calls.admit(plan)
        return plan.call_id

    async def answer(self, call_id, **columns):
        """It uses 100 tokens in and 100 out, which cost 0.001."""
        used = {"input_tokens": 100, "output_tokens": 100, "rate_input": "2", "rate_output": "8"}
        settlement = Settlement(tables.Outcome.OK, 1_000_000, columns=used | columns)
        await self.database.write(attempts.settle, call_id, 1, settlement)

    async def exact(self, count=1, **columns):
        for _ in range(count):
            await self.answer(await self.begin(), **columns)

    async def lost(self, scene="ask", **options):
        """Its hold, which is over 0.006, stands as its cost."""
        call_id = await self.begin(scene, **options)
        await self.database.write(attempts.abandon, call_id, 1, tables.Outcome.LOST, "it died")
        return call_id

    def go_to(self, beijing_time):
        self.calls.now = (datetime.fromisoformat(beijing_time) - timedelta(hours=8)).replace(
            tzinfo=UTC
        )

    def compared(self, data, keys=(), models=(), timezone=None, saved_at=None):
        data = data.encode() if isinstance(data, str) else data
        bill = read_bill(Path("bill"), data, reading_for(self.config, timezone, keys), saved_at)
        reconciliation = Reconciliation(self.config, "p", bill, models)
        with self.database.transaction(writing=False) as tx:
            reconciliation.compare(tx)
        return reconciliation

    def compare(self, data, **options):
        return self.compared(data, **options).report()

    def apply(self, data, **options):
        return self.finish(self.compared(data, **options))

    def finish(self, reconciliation):
        with self.database.transaction() as tx:
            reconciliation.apply(Operator(tx, "ann", "month end"))
        with self.database.transaction(writing=False) as tx:
            reconciliation.compare(tx)
            assert audit.suspects(tx) == []
        return reconciliation.report()

    def view(self, question):
        with self.database.transaction(writing=False) as tx:
            return question(LedgerView(self.config, tx))

    def select(self, table):
        with self.database.transaction(writing=False) as tx:
            return tx.execute(sa.select(table).order_by(*table.primary_key)).all()

    def everything(self):
        chosen = (tables.attempts, tables.adjustments, tables.budgets, tables.actions)
        return [self.select(table) for table in chosen]
