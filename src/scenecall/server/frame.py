"""What surrounds every page: who is looking, the notices, and what operators have changed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import quote, unquote

from fastapi import Request

from scenecall.errors import Unavailable
from scenecall.ledger import controls, scene_changes
from scenecall.ledger.database import Row, Transaction
from scenecall.server import cookies
from scenecall.server.notices.notice import Notice
from scenecall.server.viewers import Viewer, find_viewer


@dataclass
class Frame:
    address: str
    """Of this page, for its forms to come back to."""
    as_of: datetime
    refreshes: bool
    recorded: str
    viewer: Viewer | None = None
    notices: list[Notice] = field(default_factory=list)
    pauses: dict[str, Row] = field(default_factory=dict)
    pins: dict[str, Row] = field(default_factory=dict)
    shares: dict[str, Row] = field(default_factory=dict)

    @property
    def can_act(self) -> bool:
        return self.viewer is not None and self.viewer.can_act


async def frame_of(request: Request, status: int) -> Frame:
    """Return a page's frame. Only an operator's has anything from the ledger."""
    query = request.scope["query_string"].decode(errors="replace")
    path = quote(request.scope["raw_path"], safe="/%")  # As it was sent: an id may have a slash.
    frame = Frame(
        address=path + (f"?{query}" if query else ""),
        as_of=datetime.now(UTC),
        refreshes=request.method == "GET" and status == 200,
        recorded=unquote(request.cookies.get(cookies.RECORDED, "")),
        viewer=getattr(request.state, "viewer", None),
    )
    if status == 401 or status >= 500:  # Asking again would only fail again, and slowly.
        return frame
    try:
        frame.viewer = await find_viewer(request)
        if frame.viewer is not None:
            frame.notices = await request.app.state.notices.current()
            await request.app.state.service.database.read(_add_scene_changes, frame)
    except Unavailable:
        frame.notices = [_LEDGER_IS_AWAY] if frame.viewer else []
    return frame


def _add_scene_changes(tx: Transaction, frame: Frame) -> None:
    frame.pauses = {row.scene: row for row in controls.all_pauses(tx)}
    frame.pins = {row.scene: row for row in scene_changes.all_pins(tx)}
    frame.shares = {row.scene: row for row in scene_changes.all_shares(tx)}


_LEDGER_IS_AWAY = Notice(
    "ledger",
    "The ledger does not answer.",
    "There may be trouble that is not shown here.",
    None,
    "Run `scenecall doctor`.",
    None,
)
