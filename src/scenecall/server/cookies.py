"""Set the dashboard's cookies, all with the same protections."""

from datetime import timedelta

from fastapi import Request, Response

USES_SIGN_IN = "scenecall_uses_sign_in"
"""This browser has signed in before, so it gets the form and not its own dialog for a password."""
RECORDED = "scenecall_recorded"
"""What a form has just changed, for the next page to say."""


def put(request: Request, response: Response, name: str, value: str, lasts: timedelta) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin may tell that it is in use.
    told = (request.headers.get(header, "") for header in ("origin", "x-forwarded-proto"))
    is_secure = any(text.startswith("https") for text in (request.url.scheme, *told))
    seconds = int(lasts.total_seconds())
    # Lax, so that a link in an alert opens its page.
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="lax")


def remove(request: Request, response: Response, name: str) -> None:
    put(request, response, name, "", timedelta(0))
