"""A real scan of a real host, in network namespaces: from the wire to the console, a mail and the firewall."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import httpx

from redshank.store import open_store
from redshank.store.blocks import list_blocks, undo_blocks
from redshank.store.credentials import create_token
from tests.support.listeners import eventually, mail_server
from tests.support.namespaces import GATEWAY, HOST, HOST6, SCANNER, SCANNER6, listen

OPEN = [22, 80, 443]


@contextmanager
def watching(folder):
    options = ["--interface", "outer", "--store", folder / "store", "--config", folder / "settings.toml"]
    with (log := folder / "watch.log").open("w") as errors:
        command = [sys.executable, "-m", "redshank", "watch", *options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
    try:
        eventually(lambda: "Watching" in log.read_text() or process.poll() is not None, 300)
        assert "as nobody" in log.read_text()
        yield process
    finally:
        process.kill()
        process.wait()
        print(log.read_text())


def scan(lab, target, source):
    """The open ports come last, so that no block can come in between."""
    return [
        port for port in sorted(range(1, 501), key=OPEN.__contains__) if lab.knock(target, port, source, 10) == "open"
    ]


def test_a_scanner_is_reported_cut_off_and_let_back_in(lab, tmp_path, console):
    with ExitStack() as stack:
        for port in OPEN:
            stack.enter_context(listen(lab.host, port))
        url, inbox = stack.enter_context(mail_server())
        (tmp_path / "settings.toml").write_text(f"""
            output = [{{ name = "mail", url = "{url}" }}, {{ name = "log", file = "{tmp_path / "log.json"}" }}]
            blocking = {{ mode = "on", action = "reset" }}
        """)
        watch = stack.enter_context(watching(tmp_path))
        store = stack.enter_context(open_store(tmp_path / "store"))
        token = create_token(store, "viewer", "viewer", timedelta(days=1))
        headers = {"Authorization": f"Bearer {token}"}
        api = stack.enter_context(httpx.Client(base_url=console(store).url, headers=headers, trust_env=False))

        assert scan(lab, HOST, SCANNER) == OPEN
        (found,) = eventually(lambda: api.get("/api/v1/incidents").json()["incidents"])
        assert (found["sources"], found["targets"], found["kinds"]) == ([SCANNER], [HOST], ["port_scan"])
        assert f"{SCANNER} scanned" in eventually(lambda: inbox)[0]["Subject"]
        assert json.loads(eventually((tmp_path / "log.json").read_text).splitlines()[0])["sources"] == [SCANNER]
        assert eventually(lab.blocked) == {SCANNER}
        assert lab.knock(HOST, 80, SCANNER, 10) == "refused"

        assert scan(lab, HOST, GATEWAY) == OPEN
        refusal = eventually(lambda: [each for each in list_blocks(store, True) if each.address == GATEWAY])[0]
        assert (refusal.state, refusal.reason) == ("refused", "it is a gateway of this machine")
        assert scan(lab, HOST6, SCANNER6) == OPEN
        eventually(lambda: lab.blocked() == {SCANNER, SCANNER6})

        watch.kill()
        eventually(lambda: not lab.tables())
        watch = stack.enter_context(watching(tmp_path))
        assert eventually(lab.blocked) == {SCANNER, SCANNER6}
        undo_blocks(store, SCANNER, "ana")
        eventually(lambda: lab.blocked() == {SCANNER6})
        assert [lab.knock(HOST, 80, SCANNER, 10), lab.knock(HOST6, 80, SCANNER6, 10)] == ["open", "refused"]
        watch.terminate()
        assert (watch.wait(60), lab.tables()) == (0, [])
        assert [each.state for each in list_blocks(store, True) if each.address == SCANNER] == ["undone"]
