"""LISYS (Hofmeyr and Forrest): random detectors that have outlived self raise the alarm at what they match."""

import zlib
from datetime import datetime

import numpy as np
import polars as pl

from redshank.detect.detector import Detector, Finding, hosts_phrase, seconds_of, summarise
from redshank.detect.immune.kernels.lifecycle import MEMORY
from redshank.detect.immune.repertoire import Repertoire
from redshank.detect.immune.tissue import SLICE, SLICE_SECONDS, TISSUE, blame, in_tissues, subject_of
from redshank.detect.immune.triples import TISSUE_NUMBER, TRIPLE
from redshank.detect.site import Site
from redshank.learn.state import State
from redshank.schema.findings import Evidence, Observation
from redshank.schema.settings import Settings
from redshank.schema.verdicts import Lessons
from redshank.schema.wording import counted, duration, listed

_MOST_TRIPLES, _MOST_PENDING = 200, 50_000  # kept for verdicts: of one piece of evidence, and in all
_FEW_MATURE = 0.05


class NegativeSelection(Detector):
    name = "negative-selection"
    grouped_by = "host"  # of its findings; the repertoire is the whole site's

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits = settings.negative_selection
        self.repertoire = Repertoire(self._limits)
        keys = (*TISSUE, "slice", "src_ip", "dst_ip", "proto", "dst_port")
        sums = pl.sum("alarms", "recalled"), pl.min("src_port", "triple"), pl.all("stray", "is_lone")
        self._alarms = self.tally(keys, *sums, worth=pl.col("alarms"))
        self._pending = np.empty((0, 2), np.int64)  # the key of some evidence, and a triple behind it
        self._verdicts: dict[int, bool] = {}  # by that key, whether it was confirmed
        self._has_looked = False

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        flows = in_tissues(pane).sort("end", maintain_order=True).with_columns(TRIPLE, TISSUE_NUMBER)
        if flows.is_empty():
            return None
        self._has_looked = True
        seen = flows["triple"], flows["tissue"], flows["end"].dt.epoch("s")
        stages = pl.Series(self.repertoire.expose(*(column.to_numpy() for column in seen)))
        one = pl.lit(1, pl.Int64)
        alarms = flows.with_columns(SLICE, alarms=one, recalled=one * (stages == MEMORY)).filter(stages > 0)
        if alarms.is_empty():
            return None
        regulars = flows.join(alarms, on="src_ip", how="semi").filter(pl.col("src_ip").is_duplicated())["src_ip"]
        alarms = alarms.with_columns(is_lone=~pl.col("src_ip").is_in(regulars.implode()) & (pl.col("recalled") == 0))
        episode = [*TISSUE, "slice"]
        return (
            self._alarms.add(alarms, now)
            .join(alarms, on=episode, how="semi", maintain_order="left")
            .group_by(episode)
            .agg(
                *summarise("alarms"),
                pl.sum("alarms", "recalled"),
                is_reply=pl.col("stray").mean() > 0.5,
                speak_once=pl.col("is_lone").mean() > 0.5,
                triples=pl.col("triple").unique(maintain_order=True).head(_MOST_TRIPLES),
            )
            .with_columns(ratio=1 + pl.col("alarms").log10())
        )

    def explain(self, finding: Finding) -> Evidence:
        alarms, recalled, subject = finding["alarms"], finding["recalled"], subject_of(finding)
        peers = counted(finding["source_count"], "address") if finding["is_inbound"] else hosts_phrase(finding)
        ports = f" on port {listed(finding['ports'], finding['port_count'])}" if finding["ports"] else ""
        memory = f"; {recalled:,} of them matched the memory of a confirmed attack" if recalled else ""
        span = duration(seconds_of(finding)) if seconds_of(finding) else "under a second"
        deed, suffering = f"made unfamiliar connections to {hosts_phrase(finding)}", "got unfamiliar connections"
        evidence = self.evidence(
            finding,
            subject=subject,
            summary=(
                f"{counted(alarms, 'connection')} {subject}, with {peers}{ports}, set off detectors in {span}. Each "
                f"detector had matched nothing in its first {duration(3600 * self._limits.tolerisation_hours)}, and "
                f"was first set off by {counted(self._limits.activation_matches, 'connection')} close together{memory}"
            ),
            techniques=(),
            observations=(
                self.count("connections that activated a detector", alarms, "connections", 0),
                Observation("mature detectors", self.repertoire.mature, "detectors"),
            ),
            **blame(finding, self.site, deed, f"{suffering} from {peers}"),
        )
        key, others = _key(evidence), self._pending[self._pending[:, 0] != _key(evidence)]
        self._pending = np.vstack([others, [(key, triple) for triple in finding["triples"]]])[-_MOST_PENDING:]
        if key in self._verdicts:  # judged from an early look, or in an earlier run
            self.costimulate(evidence, self._verdicts[key])
        return evidence

    def teach(self, lessons: Lessons) -> None:
        retracted, benign, confirmed = (
            [each for each in some if each.detector == self.name]
            for some in (lessons.retracted, lessons.benign, lessons.confirmed)
        )
        for each in retracted:
            self.repertoire.retract(self._triples(each))
        news = [(each, False) for each in benign if self._verdicts.get(_key(each)) is not False]
        for each, is_confirmed in news + [(each, True) for each in confirmed]:
            self.costimulate(each, is_confirmed)
        self._verdicts = dict.fromkeys(map(_key, benign), False) | dict.fromkeys(map(_key, confirmed), True)

    def costimulate(self, evidence: Evidence, confirmed: bool) -> int:
        """An analyst's verdict: the detectors behind the evidence become memory detectors, or else die.

        Returns their number, which is 0 for another detector's evidence and for a verdict that comes too late.
        """
        return self.repertoire.costimulate(self._triples(evidence), confirmed)

    def _triples(self, evidence: Evidence) -> np.ndarray:
        return np.asarray(self._pending[self._pending[:, 0] == _key(evidence), 1])

    def state(self) -> State:
        """The detectors, and what a verdict on recent evidence needs."""
        return self.repertoire.state() | State.of({}, {"pending": self._pending})

    def resume(self, state: State) -> None:
        """Raises ValueError, and changes nothing, unless the state is sound and fits the settings."""
        pending = state.array("pending", np.int64, None, 2)
        self.repertoire.resume(state)
        self._pending = pending[-_MOST_PENDING:]

    @property
    def caveat(self) -> str | None:
        mature, needed = self.repertoire.mature, 3600 * self._limits.tolerisation_hours
        if not self._has_looked or mature >= _FEW_MATURE * self._limits.detectors:
            return None
        if self.repertoire.now < needed:
            return f"{self.name} judged nothing: its detectors mature after {duration(needed)} of traffic"
        return (
            f"{self.name} is nearly blind: only {mature:,} of {self._limits.detectors:,} detectors have matured; "
            "give it more traffic, or raise contiguous_bits"
        )


def _key(evidence: Evidence) -> int:
    """The same for every revision of one piece of evidence."""
    quarter_hour = int(evidence.start.timestamp()) // SLICE_SECONDS
    return quarter_hour << 32 | zlib.crc32(f"{evidence.detector} {evidence.subject}".encode())
