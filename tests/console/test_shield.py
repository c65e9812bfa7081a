import re
from importlib.resources import files
from pathlib import Path

from redshank.console.app import LARGEST_BODY
from tests.support.consoles import URL, app_on, client_of


def test_only_our_own_names_are_answered(stranger):
    for host in ("localhost:9000", "LOCALHOST", "[::1]:8470", "127.0.0.1"):
        assert stranger.get("/login", headers={"Host": host}).status_code == 200
    for host in ("rebound.example", "127.0.0.1.example", "localhost@example", "localhost:x", "localhost/a", "[", ""):
        assert stranger.get("/login", headers={"Host": host}).status_code == 400, host


def test_a_change_from_another_site_is_refused_even_with_the_csrf_token(analyst):
    elsewhere = [{"Origin": each} for each in ("https://example.com", "null", "http://127.0.0.1:8471")]
    for headers in (*elsewhere, {"Sec-Fetch-Site": "same-site"}):
        for path in ("/logout", "/login"):
            assert "another site" in analyst.post(path, headers=headers).text
    assert analyst.post("/logout", headers={"Origin": URL, "Sec-Fetch-Site": "same-origin"}).status_code == 303


def test_a_proxy_may_pass_on_the_public_name_or_put_in_ours(sqlite_store, quick_hashing):
    proxy = client_of(app_on(sqlite_store, "https://ids.example.com"), headers={"Origin": "https://ids.example.com"})
    for host in ("ids.example.com", "127.0.0.1:8470"):
        response = proxy.post("/login", headers={"Host": host})
        assert "password is wrong" in response.text
        assert "max-age" in response.headers["strict-transport-security"]


def test_every_kind_of_answer_has_the_safety_headers(app):
    app.get("/fault")(lambda: 1 / 0)
    client = client_of(app, raise_server_exceptions=False)
    responses = [client.get(path) for path in ("/login", "/static/icon.svg", "/", "/api/v1/health", "/no", "/fault")]
    responses += [client.get("/", headers={"Host": "example"}), client.post("/login", data={"a": "a" * LARGEST_BODY})]
    assert [each.status_code for each in responses] == [200, 200, 303, 401, 404, 500, 400, 413]
    for response in responses:
        policy = response.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in policy
        assert (response.headers["x-content-type-options"], response.headers["x-frame-options"]) == ("nosniff", "DENY")
        assert "ZeroDivision" not in response.text


def test_a_body_of_unstated_length_is_limited_too(stranger):
    chunks, kind = iter([b"name=", b"a" * LARGEST_BODY]), {"Content-Type": "application/x-www-form-urlencoded"}
    assert stranger.post("/login", content=chunks, headers=kind).status_code == 413


def test_no_template_needs_what_the_policy_forbids():
    paths = list(Path(files("redshank.console") / "templates").rglob("*.html"))
    forbidden = re.compile(r"<script(?![^>]*\bsrc=)|<style|\s(style|on[a-z]+)=[\"']|\bsrc=[\"'](https?:)?//")
    assert paths
    assert [path.name for path in paths if forbidden.search(path.read_text())] == []
