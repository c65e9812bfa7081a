"""Turns another tool's alerts into evidence."""

from datetime import datetime

import polars as pl

from redshank.detect.detector import LEAD_RATIO, Detector, Finding, hosts_phrase, seconds_of, summarise
from redshank.detect.site import Site
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings
from redshank.schema.tables import swap_sides
from redshank.schema.wording import counted, duration

_RATIO_BY_SEVERITY = {1: 9.0, 2: 2.0}
_CROWD = 10
_CONTEXT_STRENGTH = 0.1
_FAIR_SHARE = 1e9 / pl.col("end").rank("ordinal", descending=True).over("signature_id")
"""Each rule's latest rows are worth most, so a noisy rule cannot evict the hit of a quiet one."""


def is_crowd(site: Site, *rule: str) -> pl.Expr:
    """A rule that a crowd of outsiders sets off, such as a reputation list, is one finding."""
    is_outside = ~site.home.holds("src_ip")
    return is_outside & (pl.col("src_ip").filter(is_outside).n_unique().over(rule) >= _CROWD)


class Signatures(Detector):
    name = "signature"
    table = "alerts"

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        rule = pl.min("signature", "category", "severity", "is_informational", "src_port"), pl.first("techniques")
        keys = "signature_id", "src_ip", "dst_ip", "proto", "dst_port"
        self._alerts = self.tally(keys, pl.sum("alerts"), *rule, worth=_FAIR_SHARE)
        self._totals = self.tally(("signature_id", "culprit"), pl.sum("alerts"))  # outsiders together

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        return self.tallied(pane, now)

    def tallied(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame:
        is_reversed = pl.col("blames_dst").fill_null(False)
        pane = pl.concat([pane.filter(~is_reversed), swap_sides(pane.filter(is_reversed))])
        pane = pane.with_columns(start="time", end="time", alerts=pl.lit(1, pl.Int64))
        insider = pl.when(self.site.home.holds("src_ip")).then("src_ip")
        self._totals.add(pane.select("signature_id", "start", "end", "alerts", culprit=insider), now)
        alerts = self._alerts.add(pane, now).join(pane, on="signature_id", how="semi", nulls_equal=True)
        ratio = pl.col("severity").replace_strict(_RATIO_BY_SEVERITY, default=1.0)
        findings = (
            alerts.group_by("signature_id", culprit=pl.when(~is_crowd(self.site, "signature_id")).then("src_ip"))
            .agg(
                *summarise("alerts"),
                pl.sum("alerts"),
                pl.min("signature", "category", "severity", "is_informational"),
                pl.first("techniques"),
            )
            .with_columns(ratio=pl.when("is_informational").then(LEAD_RATIO).otherwise(ratio), src_ip="culprit")
        )
        return self._with_evicted(findings) if self._alerts.evicted else findings

    def _with_evicted(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Else a finding would start later each time, and pass for a second one."""
        whole = findings.join(self._totals.rows, ["signature_id", "culprit"], "left", nulls_equal=True)
        return whole.with_columns(
            pl.min_horizontal("start", "start_right"), pl.max_horizontal("alerts", "alerts_right")
        ).select(findings.columns)

    def explain(self, finding: Finding) -> Evidence:
        rule = finding["signature"] or f"rule {finding['signature_id']}"
        lasting = f" in {duration(seconds_of(finding))}" if finding["alerts"] > 1 else ""
        number = finding["signature_id"]
        is_made_up = number is not None and number < 0  # for a kind of rule that has no numbers
        shows_number = not is_made_up and finding["signature"]
        about = ", ".join(filter(None, (f"rule {number}" if shows_number else None, finding["category"])))
        return self.evidence(
            finding,
            subject=f"{finding['signature_id']} {finding['culprit']}",
            action=f'set off "{rule}" towards {hosts_phrase(finding)}',
            summary=f'{counted(finding["alerts"], "alert")}{lasting} of "{rule}"' + (f" ({about})" if about else ""),
            techniques=tuple(finding["techniques"] or ()),
            observations=(self.count("alerts", finding["alerts"], "alerts"),),
            **{"strength": _CONTEXT_STRENGTH, "is_context": True} if finding["is_informational"] else {},
        )
