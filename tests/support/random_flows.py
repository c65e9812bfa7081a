"""Flow tables made up without packets."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from redshank.schema.addresses import address_number
from redshank.schema.tables import FLOW_DETAILS, FLOWS, conform

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
_COLUMNS = {**FLOWS, **FLOW_DETAILS}
_USUAL = {"src_ip": "10.0.0.1", "src_port": 50_000, "dst_ip": "10.0.0.2", "dst_port": 80, "proto": 6, "state": "SF"}


def flow_table(*flows):
    """Each flow is a dict of what sets it apart, with `at` and `lasts` in seconds."""
    rows = []
    for flow in flows:
        row = _USUAL | flow
        start = NOON + timedelta(seconds=row.pop("at", 0))
        addresses = {side: address_number(row[side]) for side in ("src_ip", "dst_ip")}
        rows.append(row | addresses | {"start": start, "end": start + timedelta(seconds=row.pop("lasts", 0))})
    return conform(pl.DataFrame(rows, schema=_COLUMNS), _COLUMNS)


def random_flows(seed, count, longest):
    """About 30 a second, with many ties, in order of their end."""
    random = np.random.default_rng(seed)

    def one_of(*values):
        return values[random.integers(len(values))]

    flows = (
        {
            "at": int(random.integers(count // 3)) / 10,
            "lasts": random.uniform(0, longest),
            "src_port": one_of(1025, 1026, 50_000),
            "dst_ip": one_of("10.0.0.2", "10.0.0.3", "192.0.2.9", "2001:db8::1"),
            "dst_port": one_of(22, 80, 81, 82, None),
            "proto": one_of(6, 6, 6, 17),
            "state": one_of("SF", "S0", "S1", "REJ", "RSTO", "OTH", None),
            "flow_id": number,
        }
        for number in range(count)
    )
    return flow_table(*flows).sort("end")
