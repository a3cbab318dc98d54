"""The page of spend over a range of days, and its CSV files."""

import asyncio
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import HTMLResponse, Response

from scenecall.errors import ConfigError
from scenecall.ledger import reports
from scenecall.ledger.reports import Dimension
from scenecall.operations.costs_csv import costs_as_csv
from scenecall.operations.ledger_view import LedgerView, Record
from scenecall.server.charts import columns_by_day
from scenecall.server.dashboard.fields import Day, Text
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

ROWS_ON_A_PAGE = 1000

_HEADINGS = {
    "scene": "Scene",
    "provider,model": "Provider",
    "prompt,version": "Prompt version",
    "tenant": "Tenant",
    "user": "User",
    "flow": "Flow",
}


@dataclass(frozen=True)
class Table:
    """One page of the groups of a breakdown."""

    heading: str
    by: list[Dimension]
    since: date
    until: date
    rows: list[Record]
    count: int
    """The rows on all of its pages."""
    number: int = 1

    @property
    def skipped(self) -> int:
        return (self.number - 1) * ROWS_ON_A_PAGE

    def query(self, **more: object) -> str:
        return urlencode({"by": ",".join(self.by), "since": self.since, "until": self.until} | more)

    def calls_query(self, row: Record) -> str:
        """Return the filters of the list of calls that find just this row's."""
        if self.by == [Dimension.DAY]:
            return urlencode({"since": row["day"], "until": row["day"]})
        filters = [
            (f"no_{name}", 1) if row[name] is None else (name, row[name]) for name in self.by
        ]
        return urlencode([*filters, ("since", self.since), ("until", self.until)])


@router.get("/spend")
async def spend(
    service: CurrentService,
    since: Day = None,
    until: Day = None,
    by: Text = "",
    number: Annotated[int, Query(alias="page", ge=1, le=1_000_000)] = 1,
) -> HTMLResponse:
    if by and by not in _HEADINGS:
        raise HTTPException(400, f"by: choose from {'; '.join(_HEADINGS)}.")

    def gather(ledger: LedgerView) -> dict[str, Any]:
        first, last = sorted([since or until or ledger.today, until or ledger.today])
        days = sorted(ledger.spend([Dimension.DAY], first, last), key=lambda row: row["day"])
        columns, days_in_column = columns_by_day(days, first, last)
        if by:
            tables = [_table(ledger, by, first, last, number)]
        else:
            tables = [_table(ledger, names, first, last, 1) for names in _HEADINGS]
            tables.append(Table("Day", [Dimension.DAY], first, last, days, len(days)))
        return {
            "since": first,
            "until": last,
            "total": ledger.spend([], first, last)[0],
            "columns": columns,
            "days_in_column": days_in_column,
            "tables": tables,
            "ranges": {n: ledger.today - timedelta(days=n - 1) for n in (1, 7, 30)},
        }

    return page("spend", service, **await service.read(gather))


@router.get("/spend.csv")
async def download(
    service: CurrentService,
    since: Day = None,
    until: Day = None,
    by: Annotated[list[str] | None, Query()] = None,
) -> Response:
    try:
        dimensions = reports.dimensions_named(by or ["scene"])
        report = await service.read(lambda ledger: ledger.costs(dimensions, since, until))
    except (ValueError, ConfigError) as error:
        raise HTTPException(400, str(error)) from None
    name = f"spend-by-{'-'.join(dimensions)}-{report['since']}-to-{report['until']}.csv"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(await asyncio.to_thread(costs_as_csv, report), 200, headers, "text/csv")


def _table(ledger: LedgerView, names: str, first: date, last: date, number: int) -> Table:
    by, skip = reports.dimensions_named([names]), (number - 1) * ROWS_ON_A_PAGE
    found = reports.page_of_spend(ledger.tx, by, first, last, skip, ROWS_ON_A_PAGE)
    if skip and not found:
        raise HTTPException(404, f"This table has no page {number}.")
    rows = [row._asdict() for row in found]
    return Table(_HEADINGS[names], by, first, last, rows, rows[0]["groups"] if rows else 0, number)
