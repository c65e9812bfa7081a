"""What verdicts change in the baseline.

They are laid over what a method has learnt and never mixed into it, so a verdict that is undone leaves nothing behind.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import polars as pl

from redshank.detect.baseline.counting.kernel import METRIC_NAMES, SPANS, TICK_SECONDS
from redshank.detect.baseline.profiles import Profiles
from redshank.schema.addresses import ADDRESS
from redshank.schema.findings import Evidence, Level
from redshank.schema.verdicts import Lessons

_SIZES = BENIGN, CONFIRMED, USUAL_THEN = range(3)
_ALIKE = 3  # a confirmed deed is known again at this fraction of its size
_CHANNELS = {"src_ip": ADDRESS, "dst_ip": ADDRESS, "port": pl.UInt16()}


class Coach:
    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles
        self._levels: dict[int, np.ndarray] = {}  # of an address: by size, scale and metric, with zero for none
        self._channels = pl.DataFrame(schema=_CHANNELS)  # of confirmed attacks
        self._sightings = pl.DataFrame(schema={"address": ADDRESS, "seconds": pl.Int64})

    def teach(self, lessons: Lessons) -> None:
        self._levels = {}
        for levels, level in self._places(lessons.benign):  # what five minutes may hold, so may an hour
            place = BENIGN, slice(level.scale, None), METRIC_NAMES.index(level.metric)
            levels[place] = np.maximum(levels[place], level.value)
        for levels, level in self._places(lessons.confirmed):
            if level.value > _ALIKE * level.usual:  # or ordinary traffic would be taken for it
                for size, figure in ((CONFIRMED, level.value), (USUAL_THEN, level.usual)):
                    at = size, level.scale, METRIC_NAMES.index(level.metric)
                    levels[at] = min(levels[at] or figure, figure)
        channels = {
            channel
            for each in lessons.confirmed
            if not (each.is_weak or each.is_relayed or each.kind in ("dns_tunnel", "generated_domains"))
            for channel in product(each.traffic.hosts, each.traffic.peers, each.traffic.ports or (None,))
        }  # the flows of a relay, and those to a resolver, are mostly innocent
        self._channels = pl.DataFrame(list(channels), _CHANNELS, orient="row")

    def notice(self, panes: Sequence[pl.DataFrame]) -> None:
        """Finds the ticks in which each host took part in a confirmed attack's traffic."""
        if self._channels.is_empty() or not panes:
            self._sightings = self._sightings.clear()
            return
        flows = pl.concat(pane.select("src_ip", "dst_ip", "dst_port", "end") for pane in panes)
        hits = flows.join(self._channels, on=("src_ip", "dst_ip")).filter(
            pl.col("port").is_null() | (pl.col("port") == pl.col("dst_port"))
        )
        seconds = pl.col("end").dt.epoch("s") // TICK_SECONDS * TICK_SECONDS
        sides = (hits.select(address=side, seconds=seconds) for side in ("src_ip", "dst_ip"))
        self._sightings = pl.concat(sides).unique()

    def tainted(self, tick: int) -> np.ndarray:
        """The slots of those hosts."""
        if self._sightings.is_empty():
            return np.empty(0, np.int64)
        now = self._sightings.filter(seconds=int(self._profiles.time_of(tick).timestamp()))
        slots = self._profiles.hosts.find(now["address"]).to_numpy()
        return np.asarray(slots[slots >= 0])

    def levels(self, slots: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """For each of these hosts that has any, its place among them."""
        if self._levels:
            taught = self._profiles.hosts.find(pl.Series(list(self._levels), dtype=ADDRESS)).to_numpy()
            for row in np.flatnonzero(np.isin(slots, taught)).tolist():
                yield row, self._levels[self._profiles.hosts.address(slots[row])]

    def correct(self, levels: np.ndarray, values: np.ndarray, scores: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """Alters one host's scores and usual figures, by scale and column. Returns the columns that may not settle."""
        is_held = np.zeros(scores.shape[1], np.bool_)
        values, scores, usual = (each[:, : len(METRIC_NAMES)] for each in (values, scores, usual))
        benign, confirmed, usual_then = levels
        is_vouched, is_back = benign > usual, (confirmed > 0) & (values * _ALIKE >= confirmed)
        over_benign, over_then = (self._profiles.margins_above(values, each.clip(1)) for each in (benign, usual_then))
        np.minimum(scores, over_benign, out=scores, where=is_vouched)
        np.maximum(usual, benign, out=usual, where=is_vouched)
        np.maximum(scores, over_then, out=scores, where=is_back)
        np.minimum(usual, usual_then, out=usual, where=is_back)
        is_held[: len(METRIC_NAMES)] = is_back.any(axis=0)
        return is_held

    def _places(self, evidence: Iterable[Evidence]) -> Iterator[tuple[np.ndarray, Level]]:
        shape = len(_SIZES), len(SPANS), len(METRIC_NAMES)
        for level in (level for each in evidence for level in each.levels if level.metric in METRIC_NAMES):
            yield self._levels.setdefault(level.host, np.zeros(shape, np.float32)), level
