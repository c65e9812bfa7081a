"""Tells the rows that are already stored, whichever origin stored them and wherever its batches were cut."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from redshank.schema.tables import ENDPOINTS
from redshank.store.flows.parts import Part

_IDENTITY = {
    "flows": ["start", "end", *ENDPOINTS, "src_packets", "src_bytes"],
    "dns": ["time", *ENDPOINTS, "query", "type"],
}
_MOST_HASHES = 20_000_000
_MOST_HOURS = 2000


@dataclass
class _Hour:
    unclaimed: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"hash": pl.UInt64}))
    known: dict[str, int] = field(default_factory=dict)  # for each origin, up to which row


class Repeats:
    """Each stored row cancels one new row, so a log that really holds two alike keeps both."""

    def __init__(self) -> None:
        self._hours: dict[tuple[Path, str], _Hour] = {}

    @contextmanager
    def leaving_out(self, rows: pl.DataFrame, parts: Sequence[Part], place: tuple[Path, str]) -> Iterator[pl.DataFrame]:
        """The rows that are not in these parts. If the block fails, the same rows can be offered again."""
        hour, identity = self._recall(place), pl.struct(_IDENTITY[place[1]]).hash().alias("hash")
        for part in parts:
            if (known := hour.known.get(part.origin, 0)) < part.end:
                hashes = part.read(lambda stored: stored.select(identity))[max(known - part.first, 0) :]
                hour.unclaimed, hour.known[part.origin] = pl.concat([hour.unclaimed, hashes]), part.end
        if hour.unclaimed.is_empty():
            yield rows
            return
        offered = rows.select(identity)
        yield rows.filter(_is_surplus(offered["hash"], hour.unclaimed["hash"]))
        hour.unclaimed = hour.unclaimed.filter(_is_surplus(hour.unclaimed["hash"], offered["hash"]))

    def note_own(self, part: Part) -> None:
        self._hours[part.hour, part.table].known[part.origin] = part.end

    def _recall(self, place: tuple[Path, str]) -> _Hour:
        hour = self._hours.pop(place, None) or _Hour()
        while (
            len(self._hours) > _MOST_HOURS or sum(len(each.unclaimed) for each in self._hours.values()) > _MOST_HASHES
        ):
            del self._hours[next(iter(self._hours))]
        self._hours[place] = hour
        return hour


def _is_surplus(hashes: pl.Series, others: pl.Series) -> pl.Series:
    """Whether each comes after as many like it as `others` has."""
    counts = others.filter(others.is_in(hashes.implode())).value_counts()
    if counts.is_empty():
        return pl.repeat(True, len(hashes), eager=True)
    paired = hashes.to_frame().join(counts, on="hash", how="left", maintain_order="left")
    rank = pl.int_range(pl.len()).over("hash") if hashes.n_unique() < len(hashes) else pl.lit(0)
    return paired.select(rank >= pl.col("count").fill_null(0)).to_series()
