"""Danger theory: a host is suspect if the cells that sampled it mostly matured, amid signs of damage."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from redshank.detect.detector import Detector, Finding, Need, hosts_phrase, seconds_of, summarise
from redshank.detect.immune.signals import EPISODE, FAILURES, STEP, STEP_SECONDS, mature_contexts
from redshank.detect.immune.tissue import TISSUE, blame, in_tissues, subject_of
from redshank.detect.site import Site
from redshank.detect.tally import Tally
from redshank.schema.findings import Evidence, Observation
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration

_MEMORY_HOURS = 1
_STEP_KEYS = (*TISSUE, "step")
_BYSTANDER = 0.01  # of the failures of the worst sender; honest clients of a flooded server fail too


class DendriticCells(Detector):
    name = "dendritic-cells"
    grouped_by = "host"
    needs = Need(("dst_packets", "dst_bytes", "state"), "replies", "signs of damage")

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits, self._flows = settings.dendritic_cells, 0
        windows, counts = replace(settings.windows, memory_hours=_MEMORY_HOURS), pl.sum("failures", "answers")
        self._steps = Tally(windows, _STEP_KEYS, [counts], pl.col("failures"))
        keys = (*_STEP_KEYS, "src_ip", "dst_ip", "proto", "dst_port")
        self._antigens = Tally(windows, keys, [counts, pl.min("src_port"), pl.all("stray")], pl.col("failures"))
        self._tallies += [self._steps, self._antigens]

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        flows = in_tissues(pane).with_columns(STEP, FAILURES, answers=pl.col("answered").cast(pl.Int64))
        self._flows += len(flows)
        contexts = mature_contexts(self._steps.add(flows, now), self._limits)
        sampled = flows.join(contexts, on=_STEP_KEYS, how="semi", maintain_order="left")
        if sampled.is_empty():
            return None
        presented = self._antigens.add(sampled, now).join(
            contexts.select(*EPISODE, "step", "context"), on=_STEP_KEYS, maintain_order="left"
        )
        totals = contexts.group_by(EPISODE).agg(pl.sum("failures", "answers"), peak=pl.max("failures") / STEP_SECONDS)
        findings = _suspects(presented).join(totals, on=EPISODE)
        intensity = 1 + (pl.col("peak") / self._limits.failures_per_second).log10()
        excess = pl.col("share") / self._limits.mature_share
        return findings.with_columns(ratio=pl.when(excess >= 1).then(excess * intensity).otherwise(excess).round(6))

    def explain(self, finding: Finding) -> Evidence:
        failures, answers, share = finding["failures"], finding["answers"], round(100 * finding["share"])
        senders = counted(finding["source_count"], "address")
        peers = f"from {senders}" if finding["is_inbound"] else f"to {hosts_phrase(finding)}"
        what = "unrequested replies" if finding["is_reply"] else "failed attempts"
        span = duration(seconds_of(finding)) if seconds_of(finding) else "under a second"
        deed = f"made a burst of failed attempts on {hosts_phrase(finding)}"
        return self.evidence(
            finding,
            subject=subject_of(finding),
            summary=(
                f"{failures:,} {what} {subject_of(finding)} {peers} in {span}, beside {answers:,} answered. "
                f"{share}% of the senders' traffic was sampled by cells in which danger outweighed safety"
            ),
            techniques=(),
            observations=(
                Observation("mature context", share, "%"),
                self.count(what, failures, "flows"),
                Observation("peak rate", round(finding["peak"]), "flows/s"),
            ),
            **blame(finding, self.site, deed, f"got a burst of {what} from {senders}"),
        )

    @property
    def caveat(self) -> str | None:
        needed = round(self._limits.failures_per_second * STEP_SECONDS)
        if 0 < self._flows < needed:
            return (
                f"{self.name} had little to judge: {counted(self._flows, 'flow')}, and danger takes {needed:,} failures"
            )
        if self.site.is_one_sided:
            return f"{self.name} takes a missing reply for damage, so on one-sided input it may blame busy hosts"
        return None


def _suspects(presented: pl.DataFrame) -> pl.DataFrame:
    """For each episode, the senders that failed where cells matured, and the mature-context share of all they sent."""
    antigens, failures, context = pl.col("failures") + pl.col("answers"), pl.col("failures"), pl.col("context")
    sender = (*EPISODE, "src_ip")
    weighed = presented.with_columns(mature=antigens * context, harm=failures * context).with_columns(
        total_harm=pl.sum("harm").over(sender)
    )
    culprits = weighed.filter(pl.col("total_harm") > _BYSTANDER * pl.max("total_harm").over(EPISODE))
    shares = culprits.group_by(EPISODE).agg(share=pl.sum("mature") / antigens.sum())
    harmful = culprits.filter(pl.col("harm") > 0).group_by(EPISODE)
    traits = {"is_reply": pl.col("stray").mean() > 1 / 3, "speak_once": failures.sum() < 2 * pl.n_unique("src_ip")}
    return harmful.agg(*summarise("failures"), **traits).join(shares, on=EPISODE)
