"""The messages that an engine takes from the broker. An input is one without its compression."""

from collections.abc import Callable
from functools import cache
from random import Random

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


def mutate(content: bytes, random: Random, edit: Callable[[bytes], bytes]) -> bytes:
    """Coverage cannot see into Polars, and favours short inputs. So most are sound rows with a few words changed."""
    if random.random() < 0.3:
        return edit(content)
    changed = bytearray(random.choice(seeds()))
    for _ in range(random.randint(1, 3)):
        at = random.randrange(_HEADER, len(changed), 4)
        changed[at : at + 4] = random.choice([0, 1, 2, 3, 8, 2**31 - 1, 2**31, 2**32 - 1]).to_bytes(4, "little")
    return bytes(changed)


@cache
def seeds() -> list[bytes]:
    bodies = [pack_heartbeat(Heartbeat(machine="a", packets=5, troubles=("b",)))]
    for layout in layouts():
        bodies += pack_rows(layout.table, pl.DataFrame([_sample(*column) for column in layout.columns.items()]))
    return [body.stamped(_STAMP)[:_HEADER] + zstd.decompress(body.data) for body in bodies]


def _sample(name: str, kind: pl.DataType) -> pl.Series:
    if isinstance(kind, pl.Enum | pl.List):
        return pl.Series(name, [kind.categories[0]] * 2 if isinstance(kind, pl.Enum) else [["a"], []], kind)
    return pl.Series(name, [0, 1]).cast(kind)
