"""The `packets` table: a bounded view of each payload. The kernel has a folder, so a cache, of its own."""

import numpy as np
import polars as pl

from redshank.packets.decoder import Packets
from redshank.schema.addresses import join_halves
from redshank.schema.protocols import ARP
from redshank.schema.tables import BYTE_KINDS, HEAD_BYTES, PACKETS, SIDES, VIEWED_BYTES, conform
from redshank.sources.payloads.dialogues import TURN, follow_dialogues, new_dialogues
from redshank.sources.payloads.viewing import view_payloads

_FIELDS = ("time", "src_high", "src_low", "dst_high", "dst_low", "src_port", "dst_port", "proto", "flags", "payload")


class PayloadViewer:
    def __init__(self) -> None:
        self._dialogues = new_dialogues()

    def view(self, batch: Packets) -> pl.DataFrame:
        turns = np.zeros(len(batch.packets), TURN)
        follow_dialogues(batch.packets, self._dialogues, turns)
        rows = np.flatnonzero((batch.packets["payload"] > 0) & (batch.packets["proto"] != ARP))
        packets, turns = batch.packets.take(rows), turns.take(rows)
        head, mix = (np.zeros((len(rows), width), np.uint8) for width in (HEAD_BYTES, len(BYTE_KINDS)))
        variety = np.zeros(len(rows), np.uint8)
        view_payloads(batch.data, packets, VIEWED_BYTES, np.full(256, -1), head, mix, variety)
        fields = {name: packets[name].copy() for name in _FIELDS} | {
            name: turns[name].copy() for name in TURN.names or ()
        }
        frame = pl.DataFrame(fields | {"head": head, "mix": mix, "variety": variety})
        return conform(frame.with_columns(*_client_first(), **_MENDED), PACKETS)


_MENDED = {"payload_bytes": pl.col("payload"), "variety": pl.when(pl.col("variety") > 0).then("variety")}


def _client_first() -> list[pl.Expr]:
    columns = []
    for side, other in (SIDES, SIDES[::-1]):
        high, low, port = (
            pl.when("is_reply").then(f"{other}_{name}").otherwise(f"{side}_{name}") for name in ("high", "low", "port")
        )
        columns += [join_halves(high, low).alias(f"{side}_ip"), port.alias(f"{side}_port")]
    return columns
