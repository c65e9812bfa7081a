"""Words whatever went wrong: as a page, or for the API as JSON."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException

from redshank.console.access.shield import SAFETY_HEADERS
from redshank.console.rendering import render
from redshank.schema.errors import RedshankError
from redshank.schema.verdicts import ConflictError
from redshank.schema.wording import printable
from redshank.store import StoreError

_log = logging.getLogger(__name__)


def explain_failures(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(StoreError)(_unavailable)
    app.exception_handler(RedshankError)(_mistaken)
    app.exception_handler(Exception)(_broken)


def _refused(request: Request, error: HTTPException) -> Response:
    is_visit = request.headers.get("sec-fetch-mode", "navigate") == "navigate"  # a script is told 401 instead
    if error.status_code == 401 and is_visit and not _is_api(request):
        wanted = f"{request.url.path}?{request.url.query}".rstrip("?") if request.method == "GET" else "/"
        return RedirectResponse("/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}", 303)
    return _failure(request, error.status_code, error.detail, error.headers)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return _failure(request, 400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")


def _mistaken(request: Request, error: RedshankError) -> Response:
    return _failure(request, 409 if isinstance(error, ConflictError) else 400, str(error))


def _unavailable(request: Request, error: StoreError) -> Response:
    _log.warning("%s", printable(str(error)))  # the cause names our hosts and files, so visitors are not told it
    return _failure(request, 503, "the store cannot be reached; the console's log says why", {"Retry-After": "5"})


def _broken(request: Request, error: Exception) -> Response:
    """This one is sent from outside the shield."""
    return _failure(request, 500, "this is a fault in Redshank; the console's log has the details", SAFETY_HEADERS)


def _failure(request: Request, status: int, problem: str, headers: Mapping[str, str] | None = None) -> Response:
    if _is_api(request):
        return JSONResponse({"error": printable(problem)}, status, headers)
    response = render(request, "access/failure.html", status, heading=HTTPStatus(status).phrase, problem=problem)
    response.headers.update(headers or {})
    return response


def _is_api(request: Request) -> bool:
    return request.url.path.startswith("/api/")
