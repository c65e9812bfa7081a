"""The two ways in: a password, and a one-time link."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Request
from fastapi.responses import RedirectResponse, Response

from redshank.console.access.guards import OpenStore, session_secret
from redshank.console.rendering import render
from redshank.schema.wording import duration
from redshank.store import Store, credentials
from redshank.store.accounts import SHORTEST_PASSWORD, AccountError

router = APIRouter()
Field = Annotated[str, Form()]
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")  # browsers read a backslash as a slash, and drop tabs
_SPENT = "this link has expired or was used; `redshank users link` prints a new one"


@router.get("/login")
def login_form(request: Request, wanted: Annotated[str, Query(alias="next")] = "/") -> Response:
    return render(request, "access/login.html", wanted=wanted, name="", problem="")


@router.post("/login")
def log_in(request: Request, store: OpenStore, name: Field = "", password: Field = "", wanted: Field = "/") -> Response:
    if not (session := try_password(request, store, name, password)):
        problem = "that name or password is wrong"
        return render(request, "access/login.html", 403, wanted=wanted, name=name, problem=problem)
    return entered(request, store, session, wanted if _OWN_PATH.fullmatch(wanted) else "/")


@router.get("/welcome")
def link_form(request: Request, store: OpenStore, key: str = "") -> Response:
    """Only the form spends the link, so a chat program that fetches a preview does not."""
    return _link_form(request, store, key)


@router.post("/welcome")
def use_link(
    request: Request, store: OpenStore, key: Field = "", name: Field = "", password: Field = "", again: Field = ""
) -> Response:
    if not credentials.find_link(store, key):  # so that a stranger never takes the writer's turn
        raise HTTPException(403, _SPENT)
    try:
        session = credentials.spend_link(store, key, name, typed_twice(password, again))
    except AccountError as error:
        return _link_form(request, store, key, name, str(error))
    if not session:
        raise HTTPException(403, _SPENT)
    return entered(request, store, session, "/")


def try_password(request: Request, store: Store, name: str, password: str) -> str | None:
    """A new session, if it is right."""
    throttle, client = request.app.state.throttle, request.client.host if request.client else ""
    if wait := throttle.admit(name, client):
        raise HTTPException(429, f"too many failed logins; try again in {duration(wait)}", {"Retry-After": str(wait)})
    if session := credentials.log_in(store, name, password):
        throttle.forgive(name, client)
    return session


def entered(request: Request, store: Store, session: str, path: str) -> Response:
    """The new session takes the place of any that the browser had."""
    credentials.end_session(store, session_secret(request))
    request.state.user = credentials.session_user(store, session)  # for the log
    return redirect_with_cookie(request, path, session)


def redirect_with_cookie(request: Request, path: str, session: str) -> Response:
    site, response = request.app.state.site, RedirectResponse(path, 303)
    seconds = int(credentials.SESSION_LIFE.total_seconds()) if session else 0
    response.set_cookie(site.cookie, session, seconds, secure=site.is_secure, httponly=True, samesite="lax")
    return response


def typed_twice(password: str, again: str) -> str:
    if password != again:
        raise AccountError("the two passwords differ")
    return password


def _link_form(request: Request, store: Store, key: str, name: str = "", problem: str = "") -> Response:
    if not (link := credentials.find_link(store, key)):
        raise HTTPException(403, _SPENT)
    values = {"link": link, "key": key, "name": name, "problem": problem, "shortest": SHORTEST_PASSWORD}
    return render(request, "access/welcome.html", 400 if problem else 200, **values)
