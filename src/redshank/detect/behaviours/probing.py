"""What port scans and host sweeps share: a sequential test on whether first contacts fail.

After the threshold random walk of Jung, Paxson, Berger and Balakrishnan (2004). Honest clients mostly reach what they
ask for, and scanners mostly do not. Each new port or host adds the log of the likelihood ratio of its outcome to a
sum; the sum counts contacts and not their pace, so a slow scan is found as surely as a fast one.
"""

import math
from abc import abstractmethod
from datetime import datetime, timedelta
from typing import ClassVar

import polars as pl

from redshank.detect.detector import LEAD_RATIO, Detector, Finding, seconds_of
from redshank.detect.outcomes import IS_TCP, IS_UDP, LARGE_PACKET
from redshank.detect.site import Site
from redshank.schema.findings import Observation
from redshank.schema.settings import Settings
from redshank.schema.wording import duration

CONTACT = ("src_ip", "dst_ip", "proto", "dst_port")
FAILED = pl.col("answered") == 0
_MARGIN = timedelta(minutes=1)
_ORDINARY_TRIES = 4  # a client that keeps coming back wants that one service, and is not exploring


class Probing(Detector):
    series: ClassVar[tuple[str, ...]]
    """The columns that stay the same while a scanner steps through the remaining one."""

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self.threshold = -math.log(settings.scans.false_alarm_odds)
        sums = pl.sum("tries", "answered", "refused"), pl.min("src_port"), pl.col("src_flags").bitwise_or()
        self._contacts = self.tally(CONTACT, *sums, worth=pl.len().over(self.series))
        steepest = max(math.log(scanner / honest) for honest, scanner in self._failure_rates())
        self._fewest_failures = LEAD_RATIO * self.threshold / steepest

    @abstractmethod
    def concerns(self) -> pl.Expr:
        """Which flows this kind of scan could consist of."""

    @abstractmethod
    def judge(self, contacts: pl.DataFrame) -> pl.DataFrame:
        """Give findings from the contacts, in order of time, of every series with some failures."""

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        flows = pane.lazy().filter(
            self.concerns(), ~pl.col("stray"), ~pl.col("to_group"), pl.col("piece").fill_null(0) == 0
        )
        flows = flows.with_columns(
            tries=pl.lit(1, pl.Int64),
            refused=(~pl.col("answered") & (pl.col("dst_packets") > 0)).cast(pl.Int64),
            answered=pl.col("answered").cast(pl.Int64),
        )
        failures = _without_group_replies(flows.filter(FAILED, self._could_be_probe()).collect(), pane)
        if failures.is_empty():
            return None
        # Successes are most of the traffic, and matter only to series that have failures to outweigh.
        contacts = self._contacts.add(failures, now)
        suspects = contacts.filter(FAILED).group_by(self.series).len().filter(pl.col("len") >= self._fewest_failures)
        suspects = suspects.join(failures.select("src_ip"), on="src_ip", how="semi")
        if suspects.is_empty():
            return None
        successes = flows.filter(~FAILED).join(suspects.lazy(), on=self.series, how="semi", nulls_equal=True)
        contacts = self._contacts.add(successes.collect(), now)
        contacts = contacts.join(suspects, on=self.series, how="semi", nulls_equal=True)
        return self.judge(contacts.sort("start", *CONTACT))

    def _could_be_probe(self) -> pl.Expr:
        """A stream that nobody answers is no probe, and nor is data from the middle of a connection."""
        is_small = pl.col("src_data") <= LARGE_PACKET * pl.col("src_packets")
        is_brief = is_small & (pl.col("src_packets") <= self.settings.scans.max_probe_packets)
        return (is_brief | ~(IS_TCP | IS_UDP)) & ~(IS_TCP & (pl.col("src_data") > 0) & (pl.col("state") == "OTH"))

    def _failure_rates(self) -> list[tuple[float, float]]:
        scans = self.settings.scans
        return [scans.targeted_failure_rates, scans.arbitrary_failure_rates, scans.scattered_failure_rates]

    def outcome(self, finding: Finding) -> tuple[str, Observation]:
        """How long it took and how it went: the end of the summary, and the observation behind it."""
        failed = 100 * finding["failed"] / finding["contacts"]
        verb = "refused" if finding["refused"] >= finding["failed"] / 2 else "unanswered"
        text = f"in {duration(seconds_of(finding))}, {math.floor(failed)}% {verb}"
        return text, Observation("failed contacts", round(failed, 1), "%", 100 * self._failure_rates()[0][0])

    def techniques(self, finding: Finding, inside: str) -> tuple[str]:
        return (inside if finding["src_ip"] in self.site.home else "T1595",)


def step(failure_rates: tuple[float, float]) -> pl.Expr:
    """The log likelihood ratio of one contact's outcome."""
    honest, scanner = failure_rates
    persistence = (pl.col("tries") / _ORDINARY_TRIES).ceil()
    return (
        pl.when(FAILED).then(math.log(scanner / honest) / persistence).otherwise(math.log((1 - scanner) / (1 - honest)))
    )


def highest_climb(steps: pl.Expr) -> pl.Expr:
    """The walk restarts whenever it falls to zero (Page's CUSUM), so earlier honest use cannot buy cover."""
    walk = steps.cum_sum()
    return (walk - walk.cum_min().clip(upper_bound=0)).max()


def during_probing(contacts: pl.DataFrame) -> pl.DataFrame:
    """Leave out what the source did before and after, so that its everyday use does not stretch the scan's times."""
    first, last = pl.col("start").filter(FAILED).min().over("src_ip"), pl.col("end").filter(FAILED).max().over("src_ip")
    contacts = contacts.filter(pl.col("end") >= first - _MARGIN, pl.col("start") <= last + _MARGIN)
    return contacts.with_columns(pl.col("start", "end").clip(first, last))


def contact_counts() -> list[pl.Expr]:
    return [
        pl.len().alias("contacts"),
        FAILED.sum().alias("failed"),
        (FAILED & (pl.col("refused") > 0)).sum().alias("refused"),
        pl.sum("tries"),
    ]


def _without_group_replies(failures: pl.DataFrame, pane: pl.DataFrame) -> pl.DataFrame:
    """Answers to a multicast search come from a new address to the searcher's port, and so look like probes."""
    searches = pane.lazy().filter(IS_UDP, "to_group").select("proto", dst_ip="src_ip", dst_port="src_port").collect()
    return failures.join(searches, on=searches.columns, how="anti") if len(searches) else failures
