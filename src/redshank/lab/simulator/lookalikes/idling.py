"""Like slow denial of service: many connections that stay open and say little."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..addresses import public_ipv4
from ..conversations import conversations
from ..office import Office
from ..simulation import Scene, harmless
from ..sites import Sites, outside_site

_HELD_REQUESTS: dict[str, Any] = {"exchanges": 30, "request_bytes": 450, "response_bytes": 210, "pause": 60}


def connection_pool(office: Office, connections: int = 20, port: int = 5432, lifetime: float = 1800) -> Scene:
    """The mail server keeps connections to a database open, tests each once a minute and renews them in time."""
    renewals = np.arange(0, office.seconds, lifetime)
    start = renewals[:, None] + office.rng.uniform(0, 2, (len(renewals), connections))
    tests: dict[str, ArrayLike] = {
        "exchanges": int(lifetime / 60),
        "request_bytes": 14,
        "response_bytes": 66,
        "pause": 60,
    }
    return harmless(
        conversations(office.rng, office.mail_server, office.file_server, start=start, server_port=port, **tests)
    )


def long_polling(office: Office) -> Scene:
    """A quarter of the hosts run a chat program, whose every request is held until there is news or a minute passes."""
    chat = outside_site(office.lasting, "events.teamchat.example")
    return harmless(office.fetch(chat, *office.timer(office.workstations[::4], 1800, 0.02), **_HELD_REQUESTS))


def branch_long_polling(office: Office, people: int = 120) -> Scene:
    """A whole branch, behind one outside address, starts work and waits on the office's web mail for news."""
    web_mail, start = Sites(["mail.office.example"], office.mail_server), office.rng.uniform(0, 600, people)
    return harmless(web_mail.visits(office.rng, public_ipv4(office.rng, 1), start=start, **_HELD_REQUESTS))
