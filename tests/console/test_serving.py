import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
from click.testing import CliRunner
from sqlalchemy import event

from redshank.cli.console import console as command
from redshank.console.serving import listen, tls_context
from redshank.schema.errors import FileError, RedshankError, UsageError
from redshank.store import open_store
from redshank.store.accounts import add_user
from tests.support.consoles import PASSWORD, app_on, logged_in, with_token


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
    assert "127.0.0.1 ana POST /welcome 303\n127.0.0.1 - GET /welcome 403\n127.0.0.1 - POST /login 403" in log
    assert not any(secret in log for secret in (key, session, PASSWORD, "Traceback"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls(console, sqlite_store, quick_hashing, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    subprocess.run([*making.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key], check=True)
    with pytest.raises(FileError, match="not a PEM certificate"):
        tls_context(key, certificate)
    add_user(sqlite_store, "ana", "viewer", PASSWORD)
    running = console(sqlite_store, "--certificate", certificate, "--key", key)
    trust = ssl.create_default_context(cafile=certificate)
    with httpx.Client(base_url=running.url, verify=trust, trust_env=False, headers={"Origin": running.url}) as browser:
        assert "; Secure" in browser.post("/login", data={"name": "ana", "password": PASSWORD}).headers["set-cookie"]
        assert browser.get("/account").status_code == 200
    running.process.terminate()
    assert running.process.stdout.read() == ""  # no link, once there is an account


def test_the_network_is_refused_without_tls_before_anything_listens(monkeypatch):
    monkeypatch.delattr(socket, "create_server")
    for host in ("0.0.0.0", "::", "192.0.2.1"):
        with pytest.raises(UsageError, match="needs TLS"):
            listen(host, 0, False, None)
    for url in ("http://ids.example.com", "ids.example.com", "https://ids.example.com/under"):
        with pytest.raises(UsageError, match="--public-url"):
            listen("127.0.0.1", 0, False, url)


def test_mistakes_at_the_start_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(RedshankError, match="already in use"):
        listen("127.0.0.1", taken.getsockname()[1], False, None)
    with pytest.raises(UsageError, match="go together"):
        tls_context(None, tmp_path)
    with pytest.raises(FileError, match="missing"):
        tls_context(tmp_path / "none", tmp_path / "none")


def test_a_dead_database_gives_503_until_it_is_back(postgresql_url, quick_hashing, tmp_path, caplog):
    with open_store(f"{postgresql_url}&sslpassword=hunter2") as store:
        app = app_on(store)
        browser, script = logged_in(app, "ana", "viewer"), with_token(app, "viewer")

        def nowhere(dialect, record, arguments, options):
            return dialect.connect(*arguments, **options | {"host": str(tmp_path)})

        store.engine.dispose()
        event.listen(store.engine, "do_connect", nowhere)
        responses = [browser.get("/"), browser.post("/login"), script.get("/api/v1/health")]
        assert [(each.status_code, "cannot be reached" in each.text) for each in responses] == [(503, True)] * 3
        assert "connection" in caplog.text
        assert "hunter2" not in caplog.text
        event.remove(store.engine, "do_connect", nowhere)
        assert browser.get("/account").status_code == script.get("/api/v1/health").status_code == 200


def test_a_console_that_cannot_see_the_flows_says_so(postgresql_url, monkeypatch):
    open_store(postgresql_url).close()
    monkeypatch.setattr("redshank.console.serving.serve", lambda *_: None)
    assert "no flows can be read in" in CliRunner().invoke(command, ["--store", postgresql_url, "--port", "0"]).output
