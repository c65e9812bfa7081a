from datetime import timedelta

import pytest

from redshank.console.access import throttle
from redshank.console.access.throttle import Throttle
from redshank.store import accounts, credentials
from redshank.store.accounts import User
from tests.support.consoles import PASSWORD, app_on, client_of

NEW = {"password": "another long password", "again": "another long password"}


def log_in(client, name="ana", password=PASSWORD, **more):
    return client.post("/login", data={"name": name, "password": password, **more})


def is_in(client):
    return client.get("/account").status_code == 200


def test_only_a_good_form_spends_a_link(stranger, sqlite_store):
    key = credentials.create_link(sqlite_store)
    for _ in range(2):
        assert stranger.get("/welcome", params={"key": key}).status_code == 200
    for wrong, said in [({"again": ""}, "differ"), ({"password": "a", "again": "a"}, "12 to"), ({"name": "<"}, "name")]:
        response = stranger.post("/welcome", data={"key": key, "name": "ana", **NEW, **wrong})
        assert (response.status_code, said in response.text, is_in(stranger)) == (400, True, False)
    assert stranger.post("/welcome", data={"key": key, "name": "Ana", **NEW}).status_code == 303
    assert is_in(stranger)
    assert stranger.post("/welcome", data={"key": key, "name": "eve", **NEW}).status_code == 403
    assert accounts.list_users(sqlite_store) == [User("ana", "analyst")]


def test_a_link_lets_in_one_who_is_locked_out(stranger, viewer, sqlite_store):
    assert [log_in(stranger, "vic", "wrong").status_code for _ in range(6)][-1] == 429
    stranger.post("/welcome", data={"key": credentials.create_link(sqlite_store, "vic"), "name": "other", **NEW})
    assert (is_in(stranger), is_in(viewer)) == (True, False)
    assert accounts.list_users(sqlite_store) == [User("vic", "viewer")]


def test_failures_look_alike_whether_or_not_the_name_exists(stranger, analyst):
    def tries(name):
        responses = [log_in(stranger, name, "wrong") for _ in range(5)] + [log_in(stranger, name.upper())]
        return [(each.status_code, each.text.replace(f'"{name}"', "")) for each in responses]

    known = tries("ana")
    assert known == tries("bob")
    assert [status for status, _ in known] == [403] * 5 + [429]


def test_the_throttle_counts_by_name_and_by_client_and_forgets(monkeypatch):
    monkeypatch.setattr(throttle.time, "monotonic", lambda: now)
    guard, now = Throttle(), 0
    assert [guard.admit("ana", f"192.0.2.{each}") for each in range(6)] == [0] * 5 + [300]
    assert [guard.admit(f"n{each}", f"2001:db8::{each}") for each in range(21)] == [0] * 20 + [300]
    guard.forgive("n0", "2001:db8::1")
    now = 100
    assert [guard.admit("next", "2001:db8::1") for _ in range(2)] == [0, 200]
    now = 300
    assert guard.admit("ana", "2001:db8::1") == 0


def test_ipv4_clients_behind_an_ipv6_proxy_do_not_share_one_limit():
    guard = Throttle()
    assert [guard.admit(f"n{each}", f"::ffff:192.0.2.{each}") for each in range(30)] == [0] * 30


@pytest.mark.parametrize("public", ["http://127.0.0.1:8470", "https://ids.example.com"])
def test_the_cookie(sqlite_store, quick_hashing, public):
    accounts.add_user(sqlite_store, "ana", "viewer", PASSWORD)
    cookie = log_in(client_of(app_on(sqlite_store, public), public)).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Path=/", "Max-Age=43200"} < set(cookie.split("; "))
    assert cookie.endswith("; Secure") == cookie.startswith("__Host-") == public.startswith("https")


def test_the_login_leads_only_to_our_own_pages(stranger, analyst):
    assert log_in(stranger, wanted="/incidents/1?a=%2F").headers["location"] == "/incidents/1?a=%2F"
    for wanted in ("//example.com", "https://example.com", "/\\example.com", "/\t/example.com", "/\n", "javascript:0"):
        assert log_in(stranger, wanted=wanted).headers["location"] == "/"


def test_a_copy_of_the_cookie_dies_with_the_logout(app, analyst):
    copy = client_of(app, cookies=dict(analyst.cookies))
    assert is_in(copy)
    analyst.post("/logout")
    assert (is_in(copy), dict(analyst.cookies)) == (False, {})


def test_a_new_password_needs_the_old_and_ends_other_sessions(stranger, viewer):
    log_in(stranger, "vic")
    assert viewer.post("/account", data={"current": "wrong", **NEW}).status_code == 400
    assert is_in(stranger)
    assert viewer.post("/account", data={"current": PASSWORD, **NEW}).status_code == 303
    assert (is_in(viewer), is_in(stranger)) == (True, False)
    assert [log_in(stranger, "vic", each).status_code for each in (PASSWORD, NEW["password"])] == [403, 303]


def test_a_session_expires_whatever_the_browser_keeps(app, analyst, monkeypatch):
    monkeypatch.setattr(credentials, "SESSION_LIFE", timedelta())
    secret = credentials.start_session(app.state.store, "ana")
    assert not is_in(client_of(app, cookies={app.state.site.cookie: secret}))


def test_what_was_typed_stays_text(stranger):
    assert "<b>" not in log_in(stranger, '"><b>\0', wanted='"><b>').text
