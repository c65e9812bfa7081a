"""What only the flow meter can tell about conversations, learnt by metering a few of them as packets."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import redshank
from redshank.schema.protocols import PORT_RANKS, SERVICE_PORT

from .addresses import ipv6_twin, is_ipv6
from .conversations import UDP
from .pcap import write_pcap
from .table import Array, Table, take

_FIRST_CLIENT = 240 << 24  # reserved, so no scene's server is among the specimens' clients
_DNS_PORT = 53


def metered(conversations: Table, epoch: int) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "specimens.pcap")).open("wb") as file:
            write_pcap(file, conversations, epoch, None)
        return redshank.read_flows(path)


def readings(conversations: Table, epoch: int) -> pl.DataFrame:
    """Each conversation's `service` and `server_name`, and whether the meter takes its ends as `swapped`.

    These depend on the opening alone, so one specimen stands for all the conversations that open alike.
    """
    _, rows, kind = np.unique(_openings(conversations), return_index=True, return_inverse=True)
    specimens, number = take(conversations, rows), np.arange(len(rows))
    client = _FIRST_CLIENT + number
    specimens |= {
        "client": np.where(is_ipv6(specimens["server"]), ipv6_twin(client), client),
        "start": number.astype(float),  # a second apart, which keeps their flows in order
        "exchanges": np.zeros_like(number),
    }
    flows = metered(specimens, epoch)
    assert len(flows) == len(rows), "each specimen makes one flow"
    is_client = pl.col("dst_ip").str.contains(r"^(240\.|2001:db8:f0)")
    return flows.sort("start").select("service", "server_name", swapped=is_client)[kind]


def _openings(conversations: Table) -> Array:
    """A number that is equal for conversations that open alike."""
    # Equal messages are mostly one object. Look-ups all differ, but in nothing that a flow shows.
    is_lookup = (conversations["proto"] == UDP) & (conversations["server_port"] == _DNS_PORT)
    traits = {name: conversations[name] for name in ("proto", "outcome", "server_first")}
    for name in ("request", "response"):
        messages = conversations[name]
        traits[name] = np.where(is_lookup, messages.astype(bool), np.fromiter(map(id, messages), np.int64))
    for name in ("client_port", "server_port"):
        rank = PORT_RANKS[conversations[name]]
        traits[name] = np.where(rank >= SERVICE_PORT, conversations[name], rank)
    traits["is_group"] = conversations["server"] >> 28 == 0xE
    traits["is_padded"] = conversations["padded_to"] > 0
    return pl.DataFrame(traits).hash_rows().to_numpy()
