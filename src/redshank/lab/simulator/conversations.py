"""The table that scenes fill and the renderer reads: one row for each connection or attempt at one."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from .addresses import as_numbers, is_private, mac_of
from .table import Table

ICMP, TCP, UDP, ARP = 1, 6, 17, 0x806
FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32
FULL_WINDOW = 64240


class Outcome(IntEnum):
    COMPLETED = 0  # answered and, in TCP, closed by both sides
    ABORTED = 1  # like COMPLETED, but the client ends with a reset
    HALF_OPEN = 2  # the SYN-ACK is met with a reset
    ABANDONED = 3  # the SYN-ACK is met with silence
    UNANSWERED = 4
    REFUSED = 5  # a TCP reset, or an ICMP "port unreachable" for UDP
    EXPIRED = 6  # an ICMP "time exceeded" for UDP, from `reporter`


_DEFAULTS: Table = {
    "start": np.array(0.0),  # seconds into the simulation
    "proto": np.array(TCP, np.int16),
    "server_port": np.array(0, np.uint16),
    "client_port": np.array(0, np.uint16),  # ephemeral unless given
    "client_mac": np.array(0),  # the client's own unless given
    "outcome": np.array(Outcome.COMPLETED, np.uint8),
    "reporter": np.array(0),  # who sends the ICMP error; the server unless given
    "flags": np.array(SYN, np.uint8),  # of the opening TCP packet; with ACK, ARP opens with a reply
    "tries": np.array(1, np.uint8),  # copies of the opening packet, after waits of 1, 2, 4... seconds
    "ttl": np.array(64, np.uint8),  # of the client's packets
    "fragment_bytes": np.array(0, np.uint16),  # of IP payload in each of the client's fragments; 0 for none
    "request": np.array(b"", object),  # the client's first payload
    "response": np.array(b"", object),  # the server's first payload
    "server_first": np.array(False),  # the TCP server greets, as in SSH
    "padded_to": np.array(0, np.uint16),  # least size of the first UDP or ICMP payload each way
    "exchanges": np.array(0, np.int32),  # rounds of request and response after the first payloads
    "request_bytes": np.array(0),  # in each exchange
    "response_bytes": np.array(0),
    "acknowledged": np.array(False),  # an exchange in which only one side speaks gets a bare ACK
    "window": np.array(FULL_WINDOW, np.uint16),  # that the client advertises
    "pause": np.array(0.0),  # mean seconds between exchanges
    "rate": np.array(5e6),  # bytes a second within a request or response
    "round_trip": np.array(0.0),  # seconds; by the distance to the server unless given
    "nonce": np.array(0, np.uint32),  # seeds sequence numbers, IP ids and pauses
}


def conversations(rng: np.random.Generator, client: ArrayLike, server: ArrayLike, **columns: ArrayLike) -> Table:
    """Make a table from the columns of `_DEFAULTS`. Values broadcast against each other, then are flattened."""
    client, server = as_numbers(client), as_numbers(server)
    given = {name: np.asarray(value, _DEFAULTS[name].dtype) for name, value in columns.items()}
    shape = np.broadcast_shapes(client.shape, server.shape, *(value.shape for value in given.values()))
    distance = np.where(is_private(client) & is_private(server), 0.0005, 0.01 + (client ^ server) % 97 / 1000)
    derived = {
        "client": client,
        "server": server,
        "client_port": rng.integers(32768, 61000, shape, np.uint16),
        "client_mac": mac_of(client),
        "reporter": server,
        "round_trip": distance * rng.uniform(1, 1.3, shape),
        "nonce": rng.integers(1 << 32, size=shape, dtype=np.uint32),
    }
    return {name: np.broadcast_to(value, shape).flatten() for name, value in (_DEFAULTS | derived | given).items()}
