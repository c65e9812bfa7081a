"""The messages that an engine takes from the broker. An input is one without its compression."""

from collections.abc import Iterator

import polars as pl

from redshank.pipeline.cluster.broker.arrow import layouts
from redshank.pipeline.cluster.broker.wire import Body, Heartbeat, Kind, Stamp, decode, pack_heartbeat, pack_rows, zstd

LARGEST = 32768
_STAMP = Stamp(7, 3, 1_700_000_000_000_000)
_HEADER = len(Body(Kind.ENDED).stamped(_STAMP))


def check(content: bytes) -> None:
    message = decode(content[:_HEADER] + zstd.compress(content[_HEADER:]))
    for rows in message.batch.values():
        rows.hash_rows()  # follows every offset


def seeds() -> Iterator[bytes]:
    bodies = [pack_heartbeat(Heartbeat(machine="a", packets=5, troubles=("b",)))]
    for layout in layouts():
        bodies += pack_rows(layout.table, pl.DataFrame([_sample(*column) for column in layout.columns.items()]))
    for body in bodies:
        yield body.stamped(_STAMP)[:_HEADER] + zstd.decompress(body.data)


def _sample(name: str, kind: pl.DataType) -> pl.Series:
    if isinstance(kind, pl.Enum | pl.List):
        return pl.Series(name, [kind.categories[0]] * 2 if isinstance(kind, pl.Enum) else [["a"], []], kind)
    return pl.Series(name, [0, 1]).cast(kind)
