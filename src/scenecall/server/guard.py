"""What is done for every request: bound its size, refuse other sites, and join its trace."""

from urllib.parse import urlsplit

from opentelemetry import context, propagate
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenecall.server.problems import respond

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_EMBEDDINGS_BODY_BYTES = 16 * 1024 * 1024

_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "script-src 'self'; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    # Under `no-referrer`, browsers would post our own forms with `Origin: null`.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, size = Headers(scope=scope), 0
        limit = MAX_EMBEDDINGS_BODY_BYTES if scope["path"] == "/v1/embeddings" else MAX_BODY_BYTES
        too_large = f"The body is over the limit of {limit:,} bytes."

        async def receive_bounded() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if int(headers.get("content-length", 0)) > limit:
            app = respond(413, too_large)
        elif _is_from_another_site(scope["method"], headers):
            # A browser adds an operator's password to any site's request.
            app = respond(403, "Requests from pages on other sites are refused.")
        token = context.attach(propagate.extract(headers))
        try:
            await app(scope, receive_bounded, send_with_headers)
        finally:
            context.detach(token)


def _is_from_another_site(method: str, headers: Headers) -> bool:
    site = headers.get("sec-fetch-site")
    if site == "same-origin":  # No page can forge this, and it holds where a proxy changes Host.
        return False
    if site in ("cross-site", "same-site") and method not in ("GET", "HEAD"):
        return True
    try:
        return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    except ValueError:
        return True
