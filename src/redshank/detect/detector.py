"""The pattern that every detector follows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, TypeAlias

import polars as pl

from redshank.detect.site import Site
from redshank.detect.tally import Tally
from redshank.schema.addresses import address_text
from redshank.schema.findings import KINDS, MOST_PARTIES, Chart, Endpoints, Evidence, Kind, Observation, Traffic
from redshank.schema.protocols import SCTP, TCP, UDP
from redshank.schema.settings import Settings
from redshank.schema.tables import ENDPOINTS, Table
from redshank.schema.verdicts import Lessons
from redshank.schema.wording import counted

Finding: TypeAlias = dict[str, Any]
LEAD_RATIO = 0.5  # a finding that gets this share of the way to its threshold is kept as weak evidence
AT_MOST_A_LEAD = 0.9
_CHART_POINTS = 240
_FILTER_TERMS = 4


class Need(NamedTuple):
    """A detector is blind unless its table has a value in one of these columns. The rest is for saying so."""

    columns: tuple[str, ...]
    lacking: str
    unchecked: str


class Detector(ABC):
    name: ClassVar[str]
    table: ClassVar[Table] = "flows"
    grouped_by: ClassVar[str] = "src_ip"
    """The column that its findings are about."""
    splits: ClassVar[bool] = False
    """Whether it judges each value of that column apart from the rest, and keeps only the rows that are `own`."""
    needs: ClassVar[Need | None] = None
    takes_raw: ClassVar[bool] = False
    """Whether it wants its panes as they were read, with nothing filled in or turned round."""

    def __init__(self, settings: Settings, site: Site) -> None:
        self.settings, self.site = settings, site
        self._tallies: list[Tally] = []

    @abstractmethod
    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        """Take in a pane that starts at `now`, and judge the window that ends with it.

        Returns a row for each suspect that was active in the pane, with the columns of `summarise` and a `ratio`: the
        test's statistic over its threshold.
        """

    @abstractmethod
    def explain(self, finding: Finding) -> Evidence:
        """Put one such row into words, by way of `evidence`."""

    def finish(self) -> pl.DataFrame | None:
        """The input has ended: judge whatever was still open."""
        return None

    def teach(self, lessons: Lessons) -> None:  # noqa: B027
        """Analysts' verdicts, for a detector that can learn from them. They replace those that it was given before."""

    @property
    def kind(self) -> Kind:
        """Of its evidence. A detector that is not named after a kind only knows that something is unusual."""
        return next((kind for kind in KINDS if kind == self.name), "anomaly")

    @property
    def own(self) -> pl.Expr:
        """Which rows are for this engine, where several share the work."""
        return self.site.share.holds(self.grouped_by)

    @property
    def inside(self) -> pl.Expr:
        """Which rows have their source in the home network."""
        return self.site.home.holds("src_ip")

    @property
    def caveat(self) -> str | None:
        """Why it could not judge this input, other than for want of a column."""
        return None

    @property
    def caveats(self) -> list[str]:
        return [self.caveat] if self.caveat else []

    @property
    def evicted(self) -> int:
        return sum(tally.evicted for tally in self._tallies)

    def tally(
        self, keys: Sequence[str], *sums: pl.Expr, worth: pl.Expr | None = None, is_history: bool = False
    ) -> Tally:
        self._tallies.append(Tally(self.settings.windows, keys, sums, worth, is_history))
        return self._tallies[-1]

    def count(self, name: str, seen: float, unit: str, usual: float | None = None) -> Observation:
        """An observation that eviction may have made too low."""
        return Observation(name, seen, unit, usual, estimate=self.evicted > 0)

    def evidence(self, finding: Finding, **particulars: Any) -> Evidence:
        """Fill in all that follows from the columns of `summarise`; `particulars` add the rest, or overrule."""
        sources, targets, example = finding["sources"], finding["targets"], Endpoints(**finding["example"])
        is_alone = finding["source_count"] == 1
        usual: dict[str, Any] = {
            "kind": self.kind,
            "detector": self.name,
            "sources": tuple(map(address_text, sources)),
            "targets": tuple(map(address_text, targets)),
            **{name: finding[name] for name in ("source_count", "target_count", "start", "end")},
            "subject": str(finding[self.grouped_by]),
            "actor": address_text(sources[0]) if is_alone else counted(finding["source_count"], "address"),
            "direction": self.site.direction(sources[0] if sources else None, targets[0]),
            "strength": finding["ratio"] / (1 + finding["ratio"]),
            "traffic": _traffic(finding),
            "example": example,
        }
        return Evidence(**usual | particulars)


def summarise(activity: str) -> list[pl.Expr]:
    """The aggregates that every finding has, over rows with a time span, endpoints and a column of `activity`."""
    return [
        pl.min("start"),
        pl.max("end"),
        most_active("src_ip", activity).alias("sources"),
        most_active("dst_ip", activity).alias("targets"),
        most_active("dst_port", activity).alias("ports"),
        most_active("proto", activity).alias("protocols"),
        pl.n_unique("src_ip").alias("source_count"),
        pl.n_unique("dst_ip").alias("target_count"),
        pl.n_unique("dst_port").alias("port_count"),
        pl.struct(*ENDPOINTS).sort_by("start", *ENDPOINTS).first().alias("example"),
    ]


def most_active(column: str, activity: str) -> pl.Expr:
    ranked = pl.col(column).sort_by(pl.sum(activity).over(column), column, descending=[True, False])
    return ranked.unique(maintain_order=True).drop_nulls().head(MOST_PARTIES)


def chart_points(value: pl.Expr, time: str = "start") -> pl.Expr:
    """An aggregate that thins out rows, which are in order of time, to as many as a picture can show."""
    position = pl.int_range(pl.len())
    is_kept = (position % (pl.len() // _CHART_POINTS + 1) == 0) | (position == pl.len() - 1)
    return pl.struct(time=pl.col(time), value=value).filter(is_kept).alias("chart")


def chart(finding: Finding, style: Any, title: str, unit: str, usual: float | None = None) -> Chart:
    times, values = (tuple(point[field] for point in finding["chart"]) for field in ("time", "value"))
    return Chart(style, title, unit, times, values, usual)


def seconds_of(finding: Finding) -> float:
    return float((finding["end"] - finding["start"]).total_seconds())


def hosts_phrase(finding: Finding) -> str:
    count = finding["target_count"]
    return address_text(finding["targets"][0]) if count == 1 else counted(count, "host")


def _traffic(finding: Finding) -> Traffic:
    """As narrow as can be said in a few terms."""

    def few(name: str, count: int) -> tuple[int, ...]:
        return tuple(sorted(finding[name])) if count <= _FILTER_TERMS else ()

    protocols = few("protocols", len(finding["protocols"]))
    has_ports = protocols and set(protocols) <= {TCP, UDP, SCTP} and 0 not in finding["ports"]
    hosts, peers = few("sources", finding["source_count"]), few("targets", finding["target_count"])
    return Traffic(
        hosts or peers, peers if hosts else (), protocols, few("ports", finding["port_count"]) if has_ports else ()
    )
