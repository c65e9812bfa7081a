"""Joins the marks against one party, window after window, into a finding that grows."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from redshank.detect.backbone.blame import Party, Role, strongest_reasons
from redshank.detect.backbone.method import Mark, Reason
from redshank.detect.backbone.window import BINS, TICKS, TICKS_PER_BIN, Side, Window
from redshank.detect.detector import summarise
from redshank.schema.tables import TIME

_PAUSE_TICKS = 3 * TICKS  # a longer silence ends an episode
_CHART_BINS = 240
_CONTACT = ("episode", "src_ip", "dst_ip", "dst_port", "proto")


@dataclass
class Episode:
    number: int
    address: int
    side: Side
    role: Role
    last_tick: int = 0
    ratio: float = 0
    reasons: tuple[Reason, ...] = ()
    packets: dict[int, float] = field(default_factory=dict)  # by the first tick of each bin


class Episodes:
    def __init__(self, tick: int, most_rows: int) -> None:
        self._tick, self._most_rows = tick, most_rows
        self._latest: dict[Party, Episode] = {}
        self._count = self._now = 0
        self._fresh: list[pl.DataFrame] = []
        self._contacts: list[pl.DataFrame] = []
        self.revised: dict[int, Episode] = {}
        """Those in the latest findings, by number."""
        self.evicted = 0

    def add(self, window: Window, party: Party, mark: Mark, ratio: float) -> None:
        if not self._fresh:
            self.revised = {}
        rows = window.flows.frame[window.rows[mark.pieces]]
        episode, self._now = self._latest.get(party), window.first_tick
        if episode is None or self._is_over(episode):
            self._count += 1
            episode = self._latest[party] = Episode(self._count, rows[party.side][0], party.side, party.role)
        episode.last_tick, episode.ratio = window.first_tick, max(episode.ratio, ratio)
        episode.reasons = strongest_reasons(episode.reasons + mark.reasons)
        packets = window.amounts["packets"][mark.pieces]
        if len(episode.packets) < _CHART_BINS:
            by_bin = np.bincount(window.bins[mark.pieces], packets, BINS).tolist()
            episode.packets |= {self._now + TICKS_PER_BIN * number: each for number, each in enumerate(by_bin)}
        self.revised[episode.number] = episode
        added = {
            "episode": np.full(len(rows), episode.number),
            "tick": self._now + window.ticks[mark.pieces],
            "carried": packets,
            "flows": window.amounts["flows"][mark.pieces].astype(np.int64),
        }
        self._fresh.append(rows.hstack(pl.DataFrame(added)))

    def findings(self) -> pl.DataFrame | None:
        """A row for each episode that has grown since the last call."""
        if not self._fresh:
            return None
        contacts = self._folded()
        ratios = {number: episode.ratio for number, episode in self.revised.items()}
        findings = (
            contacts.filter(pl.col("episode").is_in(list(ratios)))
            .group_by("episode")
            .agg(*summarise("packets"), pl.sum("packets", "flows", "answered"))
            .with_columns(ratio=pl.col("episode").replace_strict(ratios, return_dtype=pl.Float64))
            .sort("episode")
        )
        self._keep_open(contacts)
        return findings

    def _is_over(self, episode: Episode) -> bool:
        return self._now - episode.last_tick > _PAUSE_TICKS

    def _folded(self) -> pl.DataFrame:
        opening = pl.col("tick") * self._tick
        fresh = pl.concat(self._fresh).select(
            *_CONTACT,
            "src_port",
            "flows",
            start=pl.max_horizontal("start", opening.cast(TIME)),
            end=pl.min_horizontal("end", (opening + self._tick).cast(TIME)),
            packets="carried",
            answered=pl.col("flows") * pl.col("answered"),
        )
        self._fresh = []
        return (
            pl.concat([*self._contacts, fresh], how="diagonal")
            .group_by(_CONTACT)
            .agg(
                pl.col("src_port").filter(pl.col("start") == pl.min("start")).min(),
                pl.min("start"),
                pl.max("end"),
                pl.sum("packets", "flows", "answered"),
            )
        )

    def _keep_open(self, contacts: pl.DataFrame) -> None:
        self._latest = {party: each for party, each in self._latest.items() if not self._is_over(each)}
        contacts = contacts.filter(pl.col("episode").is_in([each.number for each in self._latest.values()]))
        if len(contacts) > self._most_rows:
            self.evicted += len(contacts) - self._most_rows
            # Each episode keeps its earliest contacts, and so its start.
            contacts = contacts.sort("start", *_CONTACT)
            place = pl.int_range(pl.len()).over("episode")
            contacts = contacts.sort(place, maintain_order=True).head(self._most_rows)
        self._contacts = [contacts]
