"""Sign in to the dashboard, and out of it."""

from datetime import timedelta

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from scenecall.ledger import sign_ins
from scenecall.server import cookies, viewers
from scenecall.server.dashboard.posting import Fields, local_address, require_own_form
from scenecall.server.pages import page
from scenecall.server.service import CurrentService

router = APIRouter(include_in_schema=False)


@router.get("/sign-in")
async def show_form(request: Request, service: CurrentService, back: str = "/") -> Response:
    if await request.app.state.access.is_open():
        return RedirectResponse(local_address(back), 303)
    return page("sign_in", service, back=local_address(back), problem=None)


@router.post("/sign-in")
async def sign_in(request: Request, service: CurrentService, fields: Fields) -> Response:
    back = local_address(fields["back"])
    secret = await viewers.sign_in(service, request.app.state.access, fields["token"].strip())
    if secret is None:
        problem = "That is not an operator's token, or it is revoked or has expired."
        refused = page("sign_in", service, back=back, problem=problem)
        refused.status_code = 403
        return refused
    await _end_sign_in(request, service)
    response = RedirectResponse(back, 303)
    cookies.put(request, response, viewers.COOKIE, secret, sign_ins.LIFETIME)
    cookies.put(request, response, cookies.USES_SIGN_IN, "yes", timedelta(days=365))
    return response


@router.post("/sign-out")
async def sign_out(request: Request, service: CurrentService, fields: Fields) -> Response:
    if viewer := await viewers.find_viewer(request):
        await require_own_form(viewer, fields)
    await _end_sign_in(request, service)
    response = RedirectResponse("/sign-in", 303)
    cookies.remove(request, response, viewers.COOKIE)
    return response


async def _end_sign_in(request: Request, service: CurrentService) -> None:
    if secret := request.cookies.get(viewers.COOKIE):
        await service.database.write(sign_ins.remove, secret)
