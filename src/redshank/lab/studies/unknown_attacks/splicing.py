"""Makes an attack, or a decoy, the work of one of a benign day's own hosts.

    material = load_material(Path("traffic"), roles=["choosing"])   # from .material; reads each file once
    for day in material.days["choosing"]:                           # day.batch is the unspliced day
        for episode in material.episodes:                           # .name, .kind, .is_decoy, .is_victim
            spliced = splice(day, episode)                          # .host, .start, .end
            evidence = list(Engine(choose_detectors(["baseline"]), Settings(), Ledger()).run([spliced.batch]))
            found = any(spliced.is_named_by(each) and not each.is_weak for each in evidence)

Nothing but behaviour may give a splice away, so its times, addresses and columns are all made to fit the day.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from random import Random

import polars as pl

from redshank.lab.studies.unknown_attacks.alarms import Alarm, overlaps
from redshank.lab.studies.unknown_attacks.days import Day
from redshank.lab.studies.unknown_attacks.episodes import Episode
from redshank.lab.studies.unknown_attacks.parties import addresses_in
from redshank.schema.addresses import ADDRESS, IPV4, address_text
from redshank.schema.tables import CLOCKS, TIME, Batch

_COUNTS = pl.col("^(src|dst)_(payload_)?(packets|bytes)$")
_LAST_BYTE = 255
_ELSEWHERE = 1 << 24  # flips the lowest bit of an IPv4 address's first byte


@dataclass(frozen=True, eq=False)
class Splice:
    episode: Episode
    host: str
    start: datetime
    end: datetime
    batch: Batch  # the whole day, with the episode in it

    def is_named_by(self, alarm: Alarm) -> bool:
        """Whether an alarm blames the host, or names it at all where it is the victim, at about the right time."""
        parties = alarm.sources + alarm.targets * self.episode.is_victim
        return self.host in parties and overlaps(alarm, self.start, self.end)


def splice(day: Day, episode: Episode, seed: int = 0) -> Splice:
    random = Random(f"{seed} {day.name} {episode.name}")
    host = random.choice(day.hosts)
    moves = _moves(day, episode, host)
    added = {table: _readdressed(rows, moves) for table, rows in _retimed(day, episode.batch, random).items()}
    batch = {
        table: pl.concat([rows, _like(rows, added[table])]).sort(CLOCKS[table], maintain_order=True)
        for table, rows in day.batch.items()
    }
    return Splice(episode, address_text(host), *_span(added["flows"]), batch)


def _span(flows: pl.DataFrame) -> tuple[datetime, datetime]:
    start, end = flows.select(pl.min("start"), pl.max("end")).row(0)
    return start, end


def _retimed(day: Day, batch: Batch, random: Random) -> Batch:
    """It starts after the first quarter, with room for all of it or for a quarter of the day."""
    start, end = _span(batch["flows"])
    earliest, latest = day.start + day.quarter, day.end - min(end - start, day.quarter)
    shift = earliest + (latest - earliest) * random.random() - start
    flows, dns = (batch[table].with_columns(pl.col(TIME) + shift) for table in ("flows", "dns"))
    return {"flows": _cut_at(flows, day.end), "dns": dns.filter(pl.col("time").is_between(start + shift, day.end))}


def _cut_at(flows: pl.DataFrame, last: datetime) -> pl.DataFrame:
    """A flow that runs past the end keeps its share of packets and bytes."""
    start, end = pl.col("start"), pl.col("end")
    share = pl.when(end > last).then((last - start).dt.total_microseconds() / (end - start).dt.total_microseconds())
    kept = (_COUNTS * share.otherwise(1)).ceil().cast(pl.Int64)
    return flows.filter(start <= last).with_columns(kept, end=pl.min_horizontal(end, last))


def _moves(day: Day, episode: Episode, host: int) -> dict[int, int]:
    """New addresses. Outsiders keep theirs, unless the day has them for its own."""
    moves = dict.fromkeys(episode.actors, host)
    if day.resolver is not None:
        moves |= dict.fromkeys(episode.resolvers, day.resolver)
    free = cycle(_free_addresses(day, host))
    for address in sorted(episode.insiders - moves.keys()):
        is_broadcast = address in IPV4 and address & _LAST_BYTE == _LAST_BYTE
        moves[address] = host | _LAST_BYTE if is_broadcast else next(free)
    outsiders = addresses_in(episode.batch["flows"]) - moves.keys()
    return moves | {each: each ^ _ELSEWHERE for each in outsiders if each in day.addresses and each in day.home}


def _free_addresses(day: Day, host: int) -> Iterator[int]:
    """Those of the host's /24 that the day does not use, and then those of the blocks beside it."""
    blocks = ((host >> 8 ^ step) << 8 for step in range(256))
    return (block | last for block in blocks for last in range(1, _LAST_BYTE) if block | last not in day.addresses)


def _readdressed(rows: pl.DataFrame, moves: dict[int, int]) -> pl.DataFrame:
    old, new = (pl.Series(list(side), dtype=ADDRESS) for side in (moves, moves.values()))
    return rows.with_columns(pl.col(ADDRESS).replace(old, new))


def _like(own: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """Without the columns, or the whole table, that the day's own logs lack."""
    lacking = [pl.lit(None, column.dtype).alias(column.name) for column in own if column.null_count() == len(own)]
    return added.with_columns(lacking) if len(own) else own
