"""The addresses of the pages for calls, flows and agents, whose ids may hold any text."""

from urllib.parse import quote, urlencode


def call(call_id: str) -> str:
    return f"/calls/{quote(call_id, safe='')}"


def calls(**filters: str | None) -> str:
    return f"/calls?{urlencode({name: value for name, value in filters.items() if value})}"


def flow(flow_id: str, tenant: str | None = None, page: int | None = None) -> str:
    """Pass `tenant` for a flow that the tenant has named for itself."""
    return _address("flows", flow_id, tenant=tenant, page=page)


def agent(key: str, page: int | None = None) -> str:
    return _address("agents", key, page=page)


def _address(section: str, name: str, **query: str | int | None) -> str:
    # A browser removes a segment of dots, and no route matches a line break.
    if name in (".", "..") or "\n" in name:
        name, query = "", {"id": name, **query}
    given = urlencode({key: value for key, value in query.items() if value})
    return f"/{section}/{quote(name, safe='')}" + (f"?{given}" if given else "")
