"""The page that finds calls."""

import time
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from scenecall.errors import InvalidInput
from scenecall.helpers.text import storable
from scenecall.helpers.words import snippet, words_of
from scenecall.ledger import agents, call_lists, call_search, flow_calls
from scenecall.ledger.call_search import Position, Search
from scenecall.ledger.database import Database, Transaction
from scenecall.server import links
from scenecall.server.dashboard.fields import Day
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter()

CALLS_PER_PAGE = 50
SEARCH_SECONDS = 2.0

_LABELS = ("scene", "tenant", "user", "flow", "provider", "model", "prompt", "version")
_Label = Annotated[str, Field(max_length=1100), AfterValidator(storable)]


class Filters(BaseModel):
    q: Annotated[str, Field(max_length=1100), AfterValidator(lambda q: storable(q).strip())] = ""
    scene: _Label = ""
    tenant: _Label = ""
    user: _Label = ""
    flow: _Label = ""
    provider: _Label = ""
    model: _Label = ""
    prompt: _Label = ""
    version: _Label = ""
    no_tenant: bool = False
    no_user: bool = False
    no_flow: bool = False
    failed: bool = False
    since: Day = None
    until: Day = None
    before: AwareDatetime | None = None
    before_id: _Label = ""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}

    @property
    def labels(self) -> dict[str, str | None]:
        absent = {"tenant": self.no_tenant, "user": self.no_user, "flow": self.no_flow}
        given = {name: value for name in _LABELS if (value := getattr(self, name))}
        return {name: None for name, is_asked in absent.items() if is_asked} | given

    @property
    def position(self) -> Position | None:
        return Position(self.before, self.before_id) if self.before else None

    def search(self, zone: ZoneInfo) -> Search:
        if self.since and self.until and self.since > self.until:
            raise InvalidInput(f"until: {self.until} is before the first day, {self.since}.")
        if self.before and not 2000 <= self.before.year < 3000:
            raise InvalidInput("before: The year should be from 2000 to 2999.")
        return Search(zone, words_of(self.q), self.labels, self.failed, self.since, self.until)


@dataclass(frozen=True)
class Found:
    ids: list[str]
    next_before: Position | None = None
    is_cut_short: bool = False
    is_by_id: bool = False


@router.get("/calls")
async def calls(
    request: Request, service: CurrentService, filters: Annotated[Filters, Query()]
) -> HTMLResponse:
    database = service.database
    search = filters.search(ZoneInfo(service.project.config.budget.timezone))
    if filters.q and (ids := await database.read(call_search.ids_named, filters.q, CALLS_PER_PAGE)):
        found = Found(list(ids), is_by_id=True)
    else:
        found = await _find(database, search, filters.position)
    shown = await database.read(_rows, found.ids, search, filters.q)
    older = None
    if found.next_before:
        moment, call_id = found.next_before
        position = {"before": moment.isoformat(), "before_id": call_id}
        older = f"/calls?{urlencode({**request.query_params, **position})}"
    return page("calls", service, filters=filters, found=found, older=older, **shown)


async def _find(database: Database, search: Search, before: Position | None) -> Found:
    """Search until a page is full or the time is up. Other work can run between stretches."""
    deadline = time.monotonic() + SEARCH_SECONDS
    matches: list[Position] = []
    while True:
        more, before = await database.read(call_search.next_stretch, search, before)
        matches += more
        ids = [match.call_id for match in matches[:CALLS_PER_PAGE]]
        if len(matches) > CALLS_PER_PAGE:
            return Found(ids, matches[CALLS_PER_PAGE - 1])
        if before is None or time.monotonic() >= deadline:
            return Found(ids, before, is_cut_short=before is not None)


def _rows(tx: Transaction, ids: list[str], search: Search, text: str) -> dict[str, Any]:
    rows = call_lists.with_ids(tx, ids)
    snippets = {row.call_id: snippet(search.words, call_search.searched_texts(row)) for row in rows}
    named = {}
    if text and flow_calls.owners(tx, text):
        named["flow"] = links.flow(text)
    if text and (agents.read(tx, text) or agents.latest_key(tx, text)):
        named["agent"] = links.agent(text)
    return {"calls": rows, "snippets": snippets, "named": named}
