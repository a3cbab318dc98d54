"""Errors in OpenAI's shape, with the header that tells its clients whether to retry.

A person in a browser gets the same message as a page.
"""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from scenecall import errors
from scenecall.errors import RoutesExhausted, SceneError
from scenecall.helpers.text import shorten, storable
from scenecall.server import cookies
from scenecall.server.pages import page

_STATUSES: dict[type[SceneError], int] = {
    errors.InvalidInput: 400,
    errors.ContentRefused: 400,
    errors.UnknownScene: 404,
    errors.UnknownCall: 404,
    errors.IdempotencyConflict: 409,
    errors.CallCancelled: 409,
    errors.AgentEnded: 409,
    errors.AnswerErased: 410,
    errors.VolatilePrefix: 422,
    errors.PromptRefused: 422,
    errors.BudgetExceeded: 429,
    errors.ScenePaused: 503,
    errors.Unavailable: 503,
    errors.DeadlineExceeded: 504,
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "insufficient_quota"}


class Problem(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None
    call_id: str | None = None
    cost: str | None = None


class ErrorBody(BaseModel):
    error: Problem


class UnsupportedParameter(Exception):
    """A parameter that we cannot honour."""

    def __init__(self, param: str, why: str) -> None:
        super().__init__(f"{param}: {why}")
        self.param = param


def describe(error: SceneError) -> Problem:
    problem = _problem(_status(error), str(error))
    problem.code = re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).lower()
    problem.call_id = error.call_id and storable(error.call_id)
    problem.cost = None if error.cost is None else f"{error.cost:f}"
    return problem


def respond(status: int, message: str) -> Response:
    return _as_json(status, _problem(status, message), {})


def install(app: FastAPI) -> None:
    @app.exception_handler(SceneError)
    async def scene_error(request: Request, error: SceneError) -> Response:
        # We have retried already. A client's own retry is safe only where it cannot pay twice.
        safe = error.call_id is None or "idempotency-key" in request.headers
        retry = {"x-should-retry": "true"} if isinstance(error, errors.Unavailable) and safe else {}
        if isinstance(error, errors.BudgetExceeded) and error.resets_at:
            seconds = (error.resets_at - datetime.now(UTC)).total_seconds()
            retry["retry-after"] = str(max(1, math.ceil(seconds)))
        return _error_response(request, _status(error), describe(error), retry)

    @app.exception_handler(UnsupportedParameter)
    async def refused(request: Request, error: UnsupportedParameter) -> Response:
        return _error_response(request, 400, _problem(400, str(error), error.param), {})

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        first: dict[str, Any] = error.errors()[0]
        if first["type"] == "json_invalid" or len(first["loc"]) == 1:
            return respond(400, "The body should be a JSON object, sent as application/json.")
        param = shorten(".".join(map(str, first["loc"][1:])), 120)
        why = "scenecall cannot honour this" if first["type"] == "extra_forbidden" else first["msg"]
        return await refused(request, UnsupportedParameter(param, f"{why}."))

    @app.exception_handler(HTTPException)
    async def http_error(request: Request, error: HTTPException) -> Response:
        status = error.status_code
        return _error_response(request, status, _problem(status, error.detail), error.headers or {})


def _status(error: SceneError) -> int:
    unusable = errors.InvalidOutput | errors.OutputTruncated | errors.ProviderNotFiled
    if isinstance(error, RoutesExhausted):
        causes = [c for c in error.causes.values() if not isinstance(c, errors.RouteLeftOut)]
        answered = any(not isinstance(cause, errors.ProviderNotFiled) for cause in causes)
        if answered and all(isinstance(cause, unusable) for cause in causes):
            return 422  # The providers work, but cannot satisfy this request.
    return _STATUSES.get(type(error), 502)


def _problem(status: int, message: str, param: str | None = None) -> Problem:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return Problem(message=storable(message), type=kind, param=param and storable(param))


def _error_response(
    request: Request, status: int, problem: Problem, headers: Mapping[str, str]
) -> Response:
    # Some HTTP libraries ask for HTML by default, so the API's own routes never give it.
    if request.url.path.startswith("/v1/") or "text/html" not in request.headers.get("accept", ""):
        return _as_json(status, problem, headers)
    service = request.app.state.service
    if status == 401 and request.url.path != "/metrics":
        shown = page("sign_in", service, back=None, problem=None)
        if _should_use_the_form(request):
            headers = {"WWW-Authenticate": "Bearer"}  # A browser has no dialog for this scheme.
    else:
        shown = page("problem", service, status=HTTPStatus(status), problem=problem)
    shown.status_code = status
    shown.headers.update(headers)
    return shown


def _should_use_the_form(request: Request) -> bool:
    """Return whether to spare a browser its own dialog for a Basic password.

    A browser sends that password only when asked for it. So a server that has the environment's
    key goes on asking, until this browser has used the form.
    """
    if cookies.USES_SIGN_IN in request.cookies:
        return True
    is_browser = request.headers.get("user-agent", "").startswith("Mozilla/")
    return is_browser and not request.app.state.access.has_operator_key


def _as_json(status: int, problem: Problem, headers: Mapping[str, str]) -> Response:
    body = ErrorBody(error=problem).model_dump()
    return JSONResponse(body, status, {"x-should-retry": "false", **headers})
