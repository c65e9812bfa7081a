import httpx

from tests.support.consoles import PASSWORD


def test_the_first_start_prints_a_link_and_no_secret_reaches_the_log(console, sqlite_store):
    running = console(sqlite_store)
    key = running.link.partition("key=")[2]
    with httpx.Client(base_url=running.url, trust_env=False) as browser:
        assert browser.get("/").headers["location"] == "/login"
        assert browser.get(running.link).status_code == 200
        browser.post("/welcome", data={"key": key, "name": "ana", "password": PASSWORD, "again": PASSWORD})
        assert "ana" in browser.get("/account").text
        assert browser.get(running.link).status_code == 403
        browser.post("/login", data={"name": PASSWORD, "password": "in the wrong field"})
        (session,) = browser.cookies.values()
    running.process.terminate()
    assert running.process.wait() == 0
    log = running.log.read_text() + running.process.stdout.read()
    assert "127.0.0.1 - POST /login 403" in log
    assert not any(secret in log for secret in (key, session, PASSWORD, "Traceback"))
