"""What the traffic shows about a source, beyond its incident."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from redshank.detect.relays import Relays
from redshank.schema.addresses import ADDRESS, address_number
from redshank.schema.findings import Evidence
from redshank.schema.protocols import TCP

_HAS_SERVED = pl.col("state").is_in(["S1", "S2", "S3", "SF", "RSTO", "RSTR"]) & (pl.col("dst_payload_bytes") > 0)
_IS_GENUINE = (pl.col("proto") == TCP) & pl.coalesce("handshake", _HAS_SERVED)
"""Anyone can forge a SYN and then an ACK, and draw a SYN-ACK. Only a sender that got it knows its sequence number.
Logs do not compare those numbers, but a server sends data only once it has.
"""


@dataclass(frozen=True, eq=False)
class Sight:
    relays: Relays
    flows: Sequence[pl.DataFrame]  # the latest, closed or still open
    evidence: Mapping[str, Sequence[Evidence]]  # all that each incident rests on, as it shows only the weightiest

    def has_shaken_hands(self, source: int, evidence: Evidence, since: datetime, until: datetime) -> bool:
        """On a connection that it opened to a target of this evidence."""
        tests = [pl.col("src_ip") == pl.lit(source, ADDRESS), pl.col("start").is_between(since, until), _IS_GENUINE]
        if evidence.target_count <= len(evidence.targets):  # else not all are named
            targets = pl.Series(map(address_number, evidence.targets), dtype=ADDRESS)
            tests.append(pl.col("dst_ip").is_in(targets.implode()))
        return any(frame.select(pl.all_horizontal(tests).any()).item() for frame in self.flows if len(frame))
