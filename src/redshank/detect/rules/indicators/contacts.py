"""Decides who is to blame for traffic that matches an indicator, and how much it matters."""

from datetime import datetime
from typing import TYPE_CHECKING, ClassVar

import polars as pl

from redshank.detect.detector import AT_MOST_A_LEAD, Detector, Finding, hosts_phrase, seconds_of, summarise
from redshank.detect.signatures import is_crowd
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import MOST_PARTIES, Evidence, Kind
from redshank.schema.settings import Settings
from redshank.schema.tables import swap_sides
from redshank.schema.wording import counted, duration

if TYPE_CHECKING:
    from redshank.detect.rules.indicators.lists import Indicators

_REACHED, _TRIED, _VISITED = 9.0, 2.0, 1.5  # ratios to the threshold
_IS_LISTED, _ANSWERED = pl.col("is_listed"), pl.col("answered")


class Contacts(Detector):
    """Whoever opens a flow to something listed is at fault. So is a listed source, but a mere knock is only a lead."""

    name = "indicator"
    unit: ClassVar[str] = "flow"

    def __init__(self, settings: Settings, site: Site, indicators: "Indicators") -> None:
        super().__init__(settings, site)
        self._indicators = indicators
        keys = ("entry", "is_listed", "src_ip", "dst_ip", "proto", "dst_port")
        sums = pl.sum("hits", "answered"), pl.min("list", "name", "src_port")
        self._hits = self.tally(keys, *sums, worth=_ANSWERED + ~_IS_LISTED)

    @property
    def kind(self) -> Kind:
        return "signature"

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        new = self._indicators.hits(self.table, pane)
        if new.is_empty():
            return None
        new = self._as_flows(new).with_columns(_ANSWERED.cast(pl.Int64), hits=pl.lit(1, pl.Int64))
        hits = self._hits.add(new, now)
        is_inside = self.site.home.holds("src_ip")
        hits = hits.with_columns(
            is_knock=_IS_LISTED & ~is_inside & (pl.sum("answered").over("src_ip", "is_listed") == 0),
            topic=pl.when(_IS_LISTED).then("list").otherwise("entry"),
            is_new=pl.col("src_ip").is_in(new["src_ip"].implode()) & pl.col("entry").is_in(new["entry"].implode()),
        )
        topic = ("is_listed", "is_knock", "topic")
        findings = hits.group_by(*topic, culprit=pl.when(~is_crowd(self.site, *topic)).then("src_ip")).agg(
            *summarise("hits"),
            pl.sum("hits", "answered"),
            pl.col("entry", "name").sort_by(-pl.col("hits"), "entry", "name").first(),
            pl.any("is_new"),
            is_inside=is_inside.any(),
        )
        ratio = (
            pl.when("is_knock").then(AT_MOST_A_LEAD)
            .when(_IS_LISTED & ~pl.col("is_inside")).then(_VISITED)
            .when(_ANSWERED > 0).then(_REACHED)
            .otherwise(_TRIED)
        )  # fmt: skip
        return findings.filter("is_new").with_columns(ratio=ratio, src_ip="culprit")

    def explain(self, finding: Finding) -> Evidence:
        listing, name = self._indicators.listing(finding["entry"]), finding["name"]
        addresses = map(address_text, finding["targets"][: MOST_PARTIES - 2])
        lasting = f" in {duration(seconds_of(finding))}" if finding["hits"] > 1 else ""
        example = "for example, " if finding["is_listed"] and finding["source_count"] > 1 else ""
        topic = listing.file if finding["is_listed"] else listing.indicator
        return self.evidence(
            finding,
            subject=f"{self.table} {topic} {finding['is_listed']} {finding['culprit'] or finding['is_knock']}",
            action=self._action(finding, listing.file),
            summary=f"{counted(finding['hits'], self.unit)}{lasting}{self._outcome(finding)}; {example}{listing}",
            techniques=(),
            observations=(self.count("matches", finding["hits"], "flows" if self.table == "flows" else "queries"),),
            **{"targets": tuple(dict.fromkeys((*addresses, name, listing.indicator)))} if name else {},
        )

    def _as_flows(self, hits: pl.DataFrame) -> pl.DataFrame:
        """An empty reply to nothing, such as backscatter, is no deed of the host that it was sent to."""
        is_echo = pl.col("stray") & ((pl.col("dst_data") == 0) | pl.lit(not self.site.is_one_sided))
        is_echo &= pl.col("name").is_null()
        echoes = swap_sides(hits.filter(is_echo, ~_IS_LISTED)).with_columns(is_listed=True)
        return pl.concat([hits.filter(~is_echo), echoes])

    def _action(self, finding: Finding, file: str) -> str:
        if finding["is_listed"]:
            return (
                f"{'knocked at' if finding['is_knock'] else 'contacted'} {hosts_phrase(finding)} while listed in {file}"
            )
        verb = "contacted" if finding["answered"] else "tried to reach"
        return f"{verb} {finding['name'] or hosts_phrase(finding)} (listed in {file})"

    def _outcome(self, finding: Finding) -> str:
        answered = finding["answered"]
        return f", {'' if answered == finding['hits'] else f'{answered:,} ' if answered else 'not '}answered"


class Queries(Contacts):
    table = "dns"
    unit = "DNS query"

    def _as_flows(self, hits: pl.DataFrame) -> pl.DataFrame:
        return hits.with_columns(start="time", end="time", answered=False)

    def _action(self, finding: Finding, file: str) -> str:
        return f"looked up {finding['name']} (listed in {file})"

    def _outcome(self, finding: Finding) -> str:
        return ""
