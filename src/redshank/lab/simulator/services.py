"""Services that people log in to, and how a refused login and a working session look in each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import messages
from .conversations import Outcome, conversations
from .table import Table


class Talk(NamedTuple):
    """What follows the greetings. The fields are columns of a conversation."""

    exchanges: int
    request_bytes: int
    response_bytes: int
    pause: float


class Service(NamedTuple):
    port: int
    request: bytes
    response: bytes
    refusal: Talk
    session: Talk
    server_first: bool = False
    outcome: Outcome = Outcome.COMPLETED


SERVICES = {
    "ssh": Service(
        22,
        messages.SSH_CLIENT,
        messages.SSH_SERVER,
        Talk(5, 300, 380, 0.6),
        Talk(60, 300, 1300, 1.5),
        server_first=True,
    ),
    "ftp": Service(
        21, messages.FTP_CLIENT, messages.FTP_SERVER, Talk(2, 12, 28, 3), Talk(40, 18, 70, 2), server_first=True
    ),
    "rdp": Service(
        3389,
        messages.RDP_REQUEST,
        messages.RDP_RESPONSE,
        Talk(4, 330, 420, 0.02),
        Talk(200, 140, 2600, 1.5),
        outcome=Outcome.ABORTED,
    ),
    "smb": Service(
        445, messages.SMB_NEGOTIATE, b"", Talk(3, 230, 240, 0.01), Talk(45, 2600, 260, 0.3), outcome=Outcome.ABORTED
    ),
    "winrm": Service(
        5985, messages.WINRM_REQUEST, messages.WINRM_RESPONSE, Talk(2, 520, 330, 0.01), Talk(16, 3400, 1900, 0.8)
    ),
}


def logins(
    rng: np.random.Generator, name: str, client: ArrayLike, server: ArrayLike, works: ArrayLike, **columns: ArrayLike
) -> Table:
    """A connection for each of `works`: a session where it is true, else a refusal. Passwords differ in length."""
    service = SERVICES[name]
    talk = dict(zip(Talk._fields, map(np.where, [works] * 4, service.session, service.refusal), strict=True))
    talk["request_bytes"] = talk["request_bytes"] + 4 * rng.integers(4, size=np.shape(works))
    greeting: dict[str, ArrayLike] = {
        "server_port": service.port,
        "request": np.array(service.request, object),
        "response": np.array(service.response, object),
        "server_first": service.server_first,
        "outcome": service.outcome,
    }
    return conversations(rng, client, server, **greeting | talk | columns)
