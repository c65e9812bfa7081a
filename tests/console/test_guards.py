"""Walks every route of the application, so a new one is held to these rules without being named here."""

import re

import pytest
from fastapi import APIRouter, Request
from fastapi.routing import iter_route_contexts

from redshank.console import api, pages
from redshank.console.access.guards import CSRF_HEADER
from redshank.store.accounts import set_role
from redshank.store.credentials import create_link
from tests.support.consoles import app_on, client_of, with_token

OPEN = {"GET /login", "POST /login", "GET /welcome", "POST /welcome"}
OWN_ACCOUNT = {"POST /account", "POST /logout"}


def _forgetful(request: Request):
    return "done"


@pytest.fixture
def app(sqlite_store, quick_hashing, monkeypatch):
    """With routes whose author thought of no guard."""
    monkeypatch.setattr(pages, "router", more_pages := _holding(pages.router))
    more_pages.api_route("/future", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])(_forgetful)
    monkeypatch.setattr(api.router, "routes", list(api.router.routes))
    api.router.api_route("/future", methods=["GET", "POST", "DELETE"], include_in_schema=False)(_forgetful)
    return app_on(sqlite_store)


def _holding(router):
    outer = APIRouter()
    outer.include_router(router)
    return outer


def requests_to(app, unsafe=False):
    found = []
    for route in iter_route_contexts(app.routes):
        if route.path == "/static":
            continue
        assert route.methods, f"{route.path} is a mount or a socket, which the guards do not cover"
        found += [(method, re.sub(r"\{.*?\}", "1", route.path)) for method in route.methods]
    assert {("PUT", "/future"), ("POST", "/api/v1/future"), ("GET", "/")} < set(found)
    return [each for each in found if " ".join(each) not in OPEN and not (unsafe and each[0] in ("GET", "HEAD"))]


def is_sent_away(response):
    return response.status_code == 401 or response.headers.get("location", "").startswith("/login")


def test_no_route_is_open(app, analyst):
    link = create_link(app.state.store, "ana")
    guessed = {"Authorization": f"Bearer {link}", "Cookie": f"{app.state.site.cookie}={link}"}
    for client in (client_of(app), client_of(app, headers=guessed)):
        assert [each for each in requests_to(app) if not is_sent_away(client.request(*each))] == []


def test_a_token_opens_no_page_and_a_cookie_no_api(app, analyst):
    script = with_token(app, "analyst")
    for method, path in requests_to(app):
        if path != "/api/v1/openapi.json":
            assert is_sent_away((analyst if path.startswith("/api/") else script).request(method, path)), path


def test_a_viewer_changes_nothing_but_their_own_account(app, viewer):
    script = with_token(app, "viewer")
    for method, path in requests_to(app, unsafe=True):
        if f"{method} {path}" not in OWN_ACCOUNT:
            response = (script if path.startswith("/api/") else viewer).request(method, path)
            assert (response.status_code, "analyst role" in response.text) == (403, True), path
    assert viewer.get("/future").json() == script.get("/api/v1/future").json() == "done"


def test_every_change_needs_the_csrf_token_of_that_session(app, analyst, viewer):
    token = analyst.headers.pop(CSRF_HEADER)
    for method, path in requests_to(app, unsafe=True):
        for given in ({}, {"headers": {CSRF_HEADER: viewer.headers[CSRF_HEADER]}}, {"data": {"csrf": "é"}}):
            if not path.startswith("/api/"):
                response = analyst.request(method, path, **given)
                assert (response.status_code, "out of date" in response.text) == (403, True), path
    assert token in analyst.get("/account").text
    assert analyst.post("/future", data={"csrf": token}).json() == "done"
    assert analyst.put("/future", headers={CSRF_HEADER: token}).json() == "done"


def test_a_new_role_holds_at_once(app, analyst):
    assert analyst.post("/future").status_code == 200
    set_role(app.state.store, "ana", "viewer")
    assert analyst.post("/future").status_code == 403


def test_a_script_is_told_401_and_a_visitor_is_led_back(stranger):
    assert stranger.get("/future", headers={"Sec-Fetch-Mode": "cors"}).status_code == 401
    assert stranger.get("/future?a=b").headers["location"] == "/login?next=%2Ffuture%3Fa%3Db"
