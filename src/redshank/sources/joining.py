"""Joins the one-way records of NetFlow and its kin into the two-way flows that the meter would have made.

Records are cut into blocks of a fixed size, so the result does not depend on how they arrive. Within a block they are
sorted by endpoints and time, which makes each connection a run of rows. The newest wait for the next block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from redshank.native.jit import Array
from redshank.schema.addresses import NO_SINGLE_HOST, split_halves, within
from redshank.schema.protocols import ACK, ICMP, ICMP_COUNTERPARTS, ICMP_REPLY_TO, ICMPV6, PORT_RANKS, SECOND, SYN, TCP
from redshank.schema.protocols import SERVICE_PORT as SERVICE_RANK
from redshank.schema.settings import MeterSettings
from redshank.schema.states import connection_state
from redshank.schema.tables import ENDPOINTS, SIDES, conform
from redshank.sources.reading import Reading

BLOCK_ROWS = 750_000
MAX_WAITING = 500_000
WAIT_SECONDS = 900
_ROWS_HANDED_ON = 100_000  # a few batches are read ahead, and that many blocks would fill the memory

_COUNTS = ("packets", "bytes", "flags")
_ONE_WAY = ["start", "end", *ENDPOINTS, *(f"src_{count}" for count in _COUNTS)]
_IS_TWO_WAY = pl.col("dst_packets").is_not_null() | pl.col("dst_bytes").is_not_null()
_IS_TCP, IS_ICMP = pl.col("proto") == TCP, (pl.col("proto") == ICMP) | (pl.col("proto") == ICMPV6)


def join_directions(frames: Iterable[pl.DataFrame], reading: Reading) -> Iterator[pl.DataFrame]:
    """Two-way flows with the columns of `frames`, roughly in the order in which they ended.

    A record with `dst_packets` or `dst_bytes` passes as it is. Of any other, only the times, endpoints, packets, bytes
    and flags are kept; see `icmp_ports` for its ports. Flags that are not known must be null, not 0.
    """
    joiner = Joiner(reading.settings.meter)
    pending: list[pl.DataFrame] = []
    for frame in frames:
        pending.append(frame)
        while sum(map(len, pending)) > BLOCK_ROWS:
            yield from joiner.add([_take_block(pending)], is_last=False).iter_slices(_ROWS_HANDED_ON)
    yield from joiner.add(pending, is_last=True).iter_slices(_ROWS_HANDED_ON)


@dataclass
class Joiner:
    settings: MeterSettings
    waiting: pl.DataFrame = field(default_factory=pl.DataFrame)
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)  # of the records; it has no rows

    def add(self, frames: Sequence[pl.DataFrame], is_last: bool) -> pl.DataFrame:
        """The flows that can get no more records. With `is_last`, all."""
        if not (frames or (is_last and len(self.waiting))):
            return self.columns
        block = pl.concat(frames) if frames else self.columns
        self.columns = block.clear()
        flows = block.filter(_IS_TWO_WAY)
        if len(records := self._sorted_with(block)):
            records = _number(records, self.settings)
            waits = np.zeros(len(records), bool) if is_last else _waits(records, block)
            self.waiting = records.drop("connection", "piece", "flow").filter(waits)
            if not waits.all():
                records = _thriftily(records, lambda column: column.filter(~waits))
                flows = pl.concat([flows, conform(_flows(records), block.schema)])
        return flows.sort("end", maintain_order=True)

    def _sorted_with(self, block: pl.DataFrame) -> pl.DataFrame:
        records = pl.concat([self.waiting, _keyed(block.lazy().filter(~_IS_TWO_WAY))], how="diagonal")
        self.waiting = pl.DataFrame()
        order = pl.Series(_order(records))
        return _thriftily(records, lambda column: column.rechunk().gather(order))


def _thriftily(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Empties the frame as it goes, so that old and new are never both whole."""
    return pl.DataFrame([change(frame.drop_in_place(name)) for name in frame.columns])


def icmp_ports() -> list[pl.Expr]:
    """The meter's ports for ICMP, from type and code: as `src_port` and `dst_port`, or both in `dst_port`."""
    src, dst = pl.col("src_port"), pl.col("dst_port")
    packed = pl.max_horizontal(src, dst)
    kind = pl.when(packed > 255).then(packed // 256).otherwise(src)
    row = (pl.col("proto") == ICMPV6).cast(pl.UInt16) * 256
    counterpart = pl.lit(pl.Series(ICMP_COUNTERPARTS.ravel())).gather(row + kind)
    code = pl.when(packed > 255).then(packed % 256).otherwise(dst)
    other = pl.when(counterpart >= 0).then(counterpart).otherwise(code).cast(pl.UInt16)
    return [pl.when(IS_ICMP).then(new).otherwise(old).alias(f"{side}_port") for side, old, new in
            (("src", src, kind), ("dst", dst, other))]  # fmt: skip


def _take_block(frames: list[pl.DataFrame]) -> pl.DataFrame:
    records = pl.concat(frames)
    frames[:] = [records[BLOCK_ROWS:]]
    return records[:BLOCK_ROWS]


def _rank(side: str) -> pl.Expr:
    return pl.lit(pl.Series(PORT_RANKS)).gather(pl.col(f"{side}_port").fill_null(0))


def _keyed(records: pl.LazyFrame) -> pl.DataFrame:
    """Add `key`, which both directions share, and `serves`: whether the sender looks more like the server."""

    def endpoint(side: str) -> pl.Expr:
        high, low = split_halves(pl.col(f"{side}_ip"))
        port = pl.col(f"{side}_port").fill_null(0).cast(pl.UInt64) * 65536 + pl.col("proto").fill_null(0)
        return ((high.hash() ^ low.reinterpret(signed=False)).hash() ^ port).hash()

    src, dst = pl.col("src_port").fill_null(0), pl.col("dst_port").fill_null(0)
    by_number = pl.when(src != dst).then(src < dst).otherwise(pl.col("src_ip") < pl.col("dst_ip"))
    serves = pl.when(_rank("src") != _rank("dst")).then(_rank("src") > _rank("dst")).otherwise(by_number)
    records = records.select(_ONE_WAY).with_columns(icmp_ports())
    return records.with_columns(key=endpoint("src") + endpoint("dst"), serves=serves).collect()


def _number(records: pl.DataFrame, settings: MeterSettings) -> pl.DataFrame:
    """Number the `connection`, its `piece`, and the `flow` that each of the sorted records is part of."""
    start, end = (records[name].to_physical().to_numpy() for name in ("start", "end"))
    idle = np.where(records["proto"].fill_null(0).to_numpy() == TCP, settings.tcp_idle_seconds, settings.idle_seconds)
    opens = _changes(records["key"].to_numpy())
    opens[1:] |= start[1:] - _running(np.maximum, end, opens)[:-1] > idle[1:] * SECOND
    opens |= _reopens(records, opens)
    # By a record's middle, since the two directions of a piece never start at quite the same time.
    age = np.where(opens, 0, (start + end) // 2 - start[_first_of_run(opens)])
    age = _running(np.maximum, age // round(settings.active_seconds * SECOND), opens)
    flow = np.cumsum(opens | _changes(age))
    return records.with_columns(connection=np.cumsum(opens), piece=flow - flow[_first_of_run(opens)], flow=flow)


def _order(records: pl.DataFrame) -> Array:
    """By key, then start, then clients first. The rank in time replaces the key's low bits: one sort is faster."""
    time = pl.col("start").to_physical() * 2 + pl.col("serves")
    by_time = records.select(pl.arg_sort_by(time, maintain_order=True)).to_series().to_numpy()
    rank_bits = np.uint64((1 << len(records).bit_length()) - 1)
    packed = records["key"].to_numpy()[by_time] & ~rank_bits | np.arange(len(records), dtype=np.uint64)
    return np.asarray(by_time[np.sort(packed) & rank_bits])


def _reopens(records: pl.DataFrame, opens: Array) -> Array:
    """A further SYN from the side that sent the first is a new connection on the same ports."""
    serves, has_syn = records["serves"].to_numpy(), records["src_flags"].fill_null(0).to_numpy() & SYN != 0
    rows = np.flatnonzero(has_syn)
    from_client = rows[serves[rows] == serves[rows][_first_of_run(_changes(np.cumsum(opens)[rows]))]]
    spoken = _running(np.bitwise_or, serves + np.uint8(1), opens)
    reopens = np.zeros_like(opens)
    reopens[from_client] = spoken[from_client - 1] & (serves[from_client] + 1) != 0
    return reopens


def _changes(values: Array) -> Array:
    return np.concatenate([np.ones(min(1, len(values)), bool), values[1:] != values[:-1]])


def _first_of_run(opens: Array) -> Array:
    return np.maximum.accumulate(np.arange(len(opens), dtype=np.int32) * opens)


def _running(combine: np.ufunc, values: Array, opens: Array) -> Array:
    """Accumulate within each run, in strides that double. `combine` must not mind seeing a value twice."""
    values, depth = values.copy(), np.arange(len(opens), dtype=np.int32) - _first_of_run(opens)
    rows, stride = np.flatnonzero(depth), 1
    while len(rows):
        values[rows] = combine(values[rows], values[rows - stride])
        stride *= 2
        rows = rows[depth[rows] >= stride]
    return values


def _waits(records: pl.DataFrame, block: pl.DataFrame) -> Array:
    """The records of flows that may yet get more. The clock is a median, so that one wild time moves nothing."""
    firsts = np.flatnonzero(_changes(records["flow"].to_numpy()))
    ends = np.maximum.reduceat(records["end"].to_physical().to_numpy(), firsts)
    ends = np.repeat(ends, np.diff(firsts, append=len(records)))
    horizon = np.median(block["end"].tail(1001).to_physical().to_numpy()) - WAIT_SECONDS * SECOND
    if len(ends) > MAX_WAITING:
        horizon = max(horizon, np.partition(ends, -MAX_WAITING - 1)[-MAX_WAITING - 1])
    return np.asarray(ends > horizon)


def _flows(records: pl.DataFrame) -> pl.DataFrame:
    flows = _sum_sides(records)
    opens = _changes(flows["connection"].to_numpy())
    backwards = flows.select(_opened_by_dst().fill_null(False)).to_series().gather(_first_of_run(opens))
    flows = flows.with_columns(
        pl.when(backwards).then(pl.col(f"{other}_{name}")).otherwise(pl.col(f"{side}_{name}")).alias(f"{side}_{name}")
        for side, other in (SIDES, SIDES[::-1])
        for name in ("ip", "port", "spoke", *_COUNTS)
    )
    state = connection_state(*(pl.col(f"{side}_{name}") for name in ("flags", "spoke") for side in SIDES))
    state = pl.when(pl.coalesce("src_packets", "src_bytes").is_not_null()).then(state)
    return flows.with_columns(state, *(pl.when(_IS_TCP).then(pl.col(f"{side}_flags")) for side in SIDES))


def _sum_sides(records: pl.DataFrame) -> pl.DataFrame:
    """One row a flow, with `src` for now the sender of its connection's first record."""
    opens, serves = _changes(records["connection"].to_numpy()), records["serves"].to_numpy()
    firsts, leaders = np.flatnonzero(_changes(records["flow"].to_numpy())), _first_of_run(opens)
    forward, has_packets = serves == serves[leaders], records["src_packets"].ne_missing(0).to_numpy()
    columns = {"piece": records["piece"].gather(firsts), "start": records["start"].gather(firsts)}
    ends = np.maximum.reduceat(records["end"].to_physical().to_numpy(), firsts)
    columns["end"] = pl.Series(ends).cast(records["end"].dtype)
    for side, sent in zip(SIDES, (forward, ~forward), strict=True):
        columns[f"{side}_spoke"] = pl.Series(np.logical_or.reduceat(sent & has_packets, firsts))
        for name in _COUNTS:
            values = records[f"src_{name}"]
            own = values.fill_null(0).to_numpy() * sent
            total = pl.Series(
                np.bitwise_or.reduceat(_running(np.bitwise_or, own, opens), firsts)
                if name == "flags"
                else np.add.reduceat(own, firsts)
            )
            if values.has_nulls():
                total = total.set(pl.Series(~np.logical_or.reduceat(values.is_not_null().to_numpy(), firsts)), None)
            columns[f"{side}_{name}"] = total
    return records.select(*ENDPOINTS, "connection", "serves")[leaders[firsts]].with_columns(**columns)


def _opened_by_dst() -> pl.Expr:
    """The meter's rules, for flags that are summed over a record and clocks that may count only seconds."""
    src, dst = pl.col("src_flags").fill_null(0), pl.col("dst_flags").fill_null(0)
    is_reply = pl.any_horizontal(
        (pl.col("proto") == proto) & pl.col("src_port").is_in(list(replies.values()))
        for proto, replies in ICMP_REPLY_TO.items()
    )
    is_coarse = pl.col("start").to_physical() % SECOND == 0
    from_server = _rank("src") > _rank("dst")
    return (
        pl.when(~pl.col("dst_spoke") & within(pl.col("dst_ip"), NO_SINGLE_HOST))
        .then(False)
        .when(IS_ICMP)
        .then(is_reply)
        .when(src & (SYN | ACK) == SYN)
        .then(False)
        .when(dst & (SYN | ACK) == SYN)
        .then(True)
        .when((src == SYN | ACK) & (dst != src))
        .then(_rank("src") >= _rank("dst"))
        .when(pl.col("dst_spoke") & is_coarse)
        .then(pl.col("serves"))
        .when(src & dst & SYN != 0)
        .then(False)
        .otherwise(from_server & ((_rank("src") >= SERVICE_RANK) | (_IS_TCP & (src & SYN != 0))))
    )
