import random
import struct
from contextlib import suppress
from dataclasses import replace

import polars as pl
import pytest

from redshank.lab.simulator import Office, Simulation, attacks, everyday
from redshank.pipeline.cluster.broker.arrow import MOST_ROWS, layouts
from redshank.pipeline.cluster.broker.wire import (
    MOST_BYTES,
    BadMessageError,
    Body,
    Heartbeat,
    Kind,
    Stamp,
    decode,
    pack_heartbeat,
    pack_rows,
    zstd,
)
from redshank.schema.tables import DNS, TIME, conform
from tests.support.feeds import from_files

STAMP = Stamp(7, 3, 1_700_000_000_000_000)
LAYOUTS = pytest.mark.parametrize("layout", layouts(), ids=lambda each: f"{each.table}-{len(each.columns)}")


def sample(columns, count=9):
    """Every column has values, and all but the times have a null too."""

    def values(kind):
        if isinstance(kind, pl.Enum):
            return [kind.categories[n % len(kind.categories)] for n in range(count)]
        if kind in (pl.String, pl.List):
            return [f"né{'x' * n}" if kind == pl.String else ["T1046"] * n for n in range(count)]
        return list(range(count))

    series = [
        pl.Series(name, values(kind), kind if isinstance(kind, pl.List) else None) for name, kind in columns.items()
    ]
    rows = pl.DataFrame(series).cast(dict(columns))
    return rows.with_columns(pl.exclude(TIME).shift(1))


def with_plain(body, plain):
    return replace(body, data=zstd.compress(plain)).stamped(STAMP)


@LAYOUTS
@pytest.mark.parametrize("part", [slice(None), slice(3, 6), slice(0, 1), slice(0, 0)])
def test_rows_come_back_as_they_went(layout, part):
    rows = sample(layout.columns)[part]
    [body] = pack_rows(layout.table, rows.with_columns(unwanted=1), Kind.INTERIM)
    message = decode(body.stamped(STAMP))
    assert (message.kind, message.stamp, list(message.batch)) == (Kind.INTERIM, STAMP, [layout.table])
    assert message.batch[layout.table].equals(rows) and message.batch[layout.table].schema == rows.schema


def test_a_flow_costs_under_50_bytes(tmp_path):
    office = Office(seed=3, hosts=4, hours=1)
    Simulation([everyday.browsing(office), attacks.host_sweep(office, office.workstations[1])]).write(tmp_path / "a")
    flows = from_files(tmp_path / "a")["flows"]
    assert sum(len(body.stamped(STAMP)) for body in pack_rows("flows", flows)) / len(flows) < 50


def test_what_is_too_much_for_one_message_is_split_in_order():
    noise = random.Random(1)
    names = [noise.randbytes(24).hex() for _ in range(MOST_ROWS + 5)]
    names[9] = noise.randbytes(2 * MOST_BYTES).hex()
    rows = conform(pl.DataFrame({"time": range(len(names)), "query": names}), DNS)
    back = pl.concat(decode(body.stamped(STAMP)).batch["dns"] for body in pack_rows("dns", rows))
    assert back["query"].to_list() == names[:9] + names[10:]


def test_each_misfit_is_named():
    flows, dns = (next(each for each in layouts() if each.table == table) for table in ("flows", "dns"))
    [body] = pack_rows("dns", rows := sample(DNS))
    plain, good = dns.write(rows), body.stamped(STAMP)
    twice = rows.write_ipc_stream(None, compression="zstd", compat_level=pl.CompatLevel.oldest()).getvalue()
    misfits = [
        ("not a message", b""),
        ("damaged", good[:10]),
        ("damaged", good[:-1]),
        ("damaged", good + b"x"),
        ("version", good[:2] + b"\x02" + good[3:]),
        ("has over", good + bytes(MOST_BYTES)),
        ("expands", with_plain(body, bytes(1 << 25))),
        ("columns", replace(body, mark=1).stamped(STAMP)),
        ("columns", replace(body, mark=flows.mark).stamped(STAMP)),
        ("compressed twice", with_plain(body, twice[8 + int.from_bytes(twice[4:8], "little") : -8])),
        ("not one Arrow", with_plain(body, plain + plain)),
        ("claims more", with_plain(body, plain.replace(struct.pack("<qq", 9, 1), struct.pack("<qq", 1 << 40, 1)))),
        ("time", with_plain(body, dns.write(rows.with_columns(pl.col("time").shift(1))))),
        ("time", with_plain(body, dns.write(rows.with_columns(time=pl.lit(1 << 62).cast(TIME))))),
        ("watermark", body.stamped(Stamp(1, 1, -1))),
        ("heartbeat", with_plain(Body(Kind.HEARTBEAT), b'{"flows": -1}')),
        ("heartbeat", with_plain(Body(Kind.HEARTBEAT), b"[" * 100_000)),
    ]
    for words, data in misfits:
        with pytest.raises(BadMessageError, match=words):
            decode(data)
    assert decode(pack_heartbeat(Heartbeat(flows=3)).stamped(STAMP)).heartbeat == Heartbeat(flows=3)


@LAYOUTS
def test_damaged_rows_raise_one_error_or_are_sound(layout, rounds=300):
    [body], noise = pack_rows(layout.table, rows := sample(layout.columns)), random.Random(layout.mark)
    whole, sound = layout.write(rows), 0
    for _ in range(rounds):
        plain = bytearray(whole)
        for _ in range(noise.randint(1, 3)):
            plain[noise.randrange(len(plain))] = noise.choice([0, 1, 0x7F, 0xFF, noise.randrange(256)])
        with suppress(BadMessageError):
            back = decode(with_plain(body, plain)).batch[layout.table]
            assert back.schema == rows.schema and len(back.rows()) <= 255
            sound += 1
    assert 0 < sound < rounds
