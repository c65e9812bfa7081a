"""How long each page of a running console takes to arrive, with 100,000 incidents and 50 million flows stored."""

import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ..measure import Command, Comparison

_CURL = (
    "curl",
    "--silent",
    "--show-error",
    "--fail",
    "--noproxy",
    "*",
    "--output",
    "page",
    "--write-out",
    "%{time_total}",
)


def comparisons(folder: Path) -> Iterator[Comparison]:
    from redshank.store import accounts, credentials, verdicts
    from redshank.store.incidents import last_change, list_incidents

    from ..large_store import large_store

    with large_store(folder / "store") as store:
        name = f"benchmark-{secrets.token_hex(4)}"
        accounts.add_user(store, name, "analyst", secrets.token_urlsafe())
        first, second = (each.incident.id for each in list_incidents(store, limit=2))
        verdicts.give_verdict(store, second, "benign", name)
        pages = _pages(first, second, last_change(store))
        command = [sys.executable, "-m", "redshank", "console", "--store", store.name, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as console:
            try:
                url, port = re.search(r"(http://[\d.]+:(\d+))", console.stdout.readline()).groups()
                cookie = f"redshank-{port}={credentials.start_session(store, name)}"
                commands = [
                    Command(
                        "redshank", label, [*_CURL, "--cookie", cookie, url + path], warm_up=True, times_itself=True
                    )
                    for label, path in pages.items()
                ]
                yield Comparison("Console pages, 100,000 incidents and 50 million flows (memory is curl's)", commands)
            finally:
                console.terminate()
                verdicts.undo_verdict(store, second, name)
                accounts.remove_user(store, name)


def _pages(incident: str, benign: str, change: int) -> dict[str, str]:
    return {
        "Queue": "/",
        "Queue, last page": "/?page=2000",
        "Queue, low beacons": "/?severity=low&kind=beacon",
        "Queue, one hour": "/?since=2025-03-05T02:00&until=2025-03-05T03:00",
        "Queue, one host": "/?host=10.0.0.8",
        "Queue, a network that holds all": "/?host=10.0.0.0/8",
        "Queue, a common word": "/?text=beacon",
        "Queue, a rare word": "/?text=pc-1999.office",
        "Live update": "/queue?seen=0",
        "Live update, nothing new": f"/queue?seen={change}",
        "Incident": f"/incidents/{incident}",
        "Benign incident, with its offer": f"/incidents/{benign}",
        "Flows behind evidence": f"/incidents/{incident}/evidence/1",
        "Host": "/hosts?name=10.0.0.8",
        "Host that is seldom seen": "/hosts?name=198.19.134.160",
        "Allow rules": "/rules",
        "Health": "/health",
    }
