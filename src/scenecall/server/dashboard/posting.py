"""What every form does: check where it came from, make its change, and go back or say why not."""

import hmac
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated
from urllib.parse import parse_qsl, quote

from fastapi import Depends, HTTPException, Request
from fastapi.responses import RedirectResponse, Response

from scenecall.errors import InvalidInput, SceneError, Unavailable
from scenecall.helpers.text import shorten, storable
from scenecall.ledger.controls import Operator
from scenecall.server import cookies
from scenecall.server.access import refuse_read_only
from scenecall.server.pages import page
from scenecall.server.service import CurrentService, Service
from scenecall.server.viewers import CurrentViewer

MAX_FIELDS = 20
MAX_REASON_CHARACTERS = 1000

_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]{0,4000}")


async def read_fields(request: Request) -> defaultdict[str, str]:
    """Return a posted form's fields. One that is missing is empty."""
    body = (await request.body()).decode(errors="replace")
    try:
        pairs = parse_qsl(body, max_num_fields=MAX_FIELDS)
    except ValueError:
        raise HTTPException(400, f"A form has at most {MAX_FIELDS} fields.") from None
    return defaultdict(str, {name: storable(value) for name, value in pairs})


Fields = Annotated[defaultdict[str, str], Depends(read_fields)]


def local_address(address: str) -> str:
    """Return the address if it is a page of this server, and otherwise the first page's."""
    return address if _LOCAL_ADDRESS.fullmatch(address) else "/"


async def require_own_form(viewer: CurrentViewer, fields: Fields) -> None:
    if not hmac.compare_digest(fields["form_token"].encode(), viewer.form_token.encode()):
        raise HTTPException(403, "That form is out of date, or not ours. Reload its page.")


@dataclass(frozen=True)
class Form:
    request: Request
    service: Service
    operator_name: str
    fields: defaultdict[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields[name].strip()

    async def record(self, act: Callable[[Operator], str]) -> str:
        """Run `act` in one transaction, and return what it says that it did."""
        name, reason = self.operator_name, self["reason"]
        return await self.service.database.write(lambda tx: act(Operator(tx, name, reason)))

    async def change(self, name: str, act: Callable[[Operator], str]) -> Response:
        return await self.submit(name, lambda: self.record(act))

    async def submit(self, name: str, work: Callable[[], Awaitable[str]]) -> Response:
        """Do the form's work, and go back. If it is refused, show the form `name` as it was."""
        back = local_address(self["back"])
        try:
            if not 0 < len(self["reason"]) <= MAX_REASON_CHARACTERS:
                raise InvalidInput(f"Give a reason, of up to {MAX_REASON_CHARACTERS:,} characters.")
            done = await work()
        except SceneError as error:
            data = {"form": name, "given": self.fields, "problem": str(error), "back": back}
            shown = page("form_again", self.service, **data)
            shown.status_code = 503 if isinstance(error, Unavailable) else 400
            return shown
        response = RedirectResponse(back, 303)
        said = quote(shorten(done, 300))  # A cookie holds 4 KB.
        cookies.put(self.request, response, cookies.RECORDED, said, timedelta(minutes=1))
        return response


async def _form(
    request: Request, service: CurrentService, viewer: CurrentViewer, fields: Fields
) -> Form:
    refuse_read_only(viewer.grant)
    await require_own_form(viewer, fields)
    return Form(request, service, viewer.grant.name, fields)


PostedForm = Annotated[Form, Depends(_form)]
