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
from redshank.detect.outcomes import IS_TCP, IS_UDP, LARGE_PACKET, port_rank, sent
from redshank.detect.site import Site
from redshank.schema.findings import Observation
from redshank.schema.protocols import RST, SERVICE_PORT, SYN
from redshank.schema.settings import Settings
from redshank.schema.tables import SIDES, swap_sides
from redshank.schema.wording import duration

CONTACT = ("src_ip", "dst_ip", "proto", "dst_port")
FAILED = pl.col("answered") == 0
_MARGIN = timedelta(minutes=1)
_MAY_BE_REPLY = IS_UDP & (port_rank("src_port") >= SERVICE_PORT) & (pl.col("src_data") > 0)
_CALL_PACKETS = 20
_ORDINARY_TRIES = 4  # a client that keeps coming back wants that one service, and is not exploring


class Probing(Detector):
    series: ClassVar[tuple[str, ...]]
    """The columns that stay the same while a scanner steps through the remaining one."""

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self.threshold = -math.log(settings.scans.false_alarm_odds)
        sums = pl.sum("tries", "answered", "refused", "used"), pl.min("src_port"), pl.col("src_flags").bitwise_or()
        self._contacts = self.tally(CONTACT, *sums, worth=pl.len().over(pl.struct(self.series).hash()))

    @abstractmethod
    def concerns(self) -> pl.Expr:
        """Which flows this kind of scan could consist of."""

    @abstractmethod
    def judge(self, contacts: pl.DataFrame) -> pl.DataFrame:
        """Give findings from the contacts, in order of time, of every series with some failures."""

    @abstractmethod
    def may_convict(self, failures: pl.DataFrame) -> pl.Series:
        """Which failed contacts belong to a series that has enough of them for a lead."""

    def fewest_failures(self, failure_rates: tuple[float, float]) -> float:
        return LEAD_RATIO * self.threshold / math.log(failure_rates[1] / failure_rates[0])

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        is_contact = self.concerns() & ~pl.col("to_group") & (pl.col("piece").fill_null(0) == 0)
        is_failure = is_contact & ~pl.col("answered") & self._could_be_probe()
        failures = _contacts(pane, is_failure & ~pl.col("stray") & ~_MAY_BE_REPLY)
        failures = pl.concat([failures, _disguised_probes(pane, is_failure)])
        if failures.is_empty():
            return None
        remembered = self._contacts.add(_without_open_sockets(failures, pane), now).filter(FAILED)
        suspects = remembered.filter(self.may_convict(remembered)).select(self.series).unique()
        if suspects.is_empty() or (suspects := suspects.join(failures, on="src_ip", how="semi")).is_empty():
            return None
        # Successes are most of the traffic, and matter only to series that have failures to outweigh.
        successes = _contacts(
            pane, is_contact & pl.col("answered") & pl.col("src_ip").is_in(suspects["src_ip"].implode())
        )
        self._contacts.add(
            successes.join(suspects, on=self.series, how="semi", nulls_equal=True, maintain_order="left"), now
        )
        contacts = self._contacts.rows.join(suspects, on=self.series, how="semi", nulls_equal=True)
        return self.judge(contacts.sort("start", *CONTACT))

    def _could_be_probe(self) -> pl.Expr:
        """A stream that nobody answers is no probe, and nor is data from the middle of a connection."""
        packets, data = pl.col("src_packets"), pl.col("src_data")
        is_brief = packets <= self.settings.scans.max_probe_packets
        is_midstream = (data > 0) & (packets > 2) & (pl.col("state") == "OTH")
        return (
            pl.when(IS_TCP)
            .then(is_brief & ~is_midstream.fill_null(False) & (data <= 2 * LARGE_PACKET * packets))
            .when(IS_UDP)
            .then(is_brief & (data <= LARGE_PACKET * packets))
            .otherwise(True)
        )

    def outcome(self, finding: Finding) -> tuple[str, Observation]:
        """How long it took and how it went: the end of the summary, and the observation behind it."""
        failed = 100 * finding["failed"] / finding["contacts"]
        verb = "refused" if finding["refused"] >= finding["failed"] / 2 else "unanswered"
        text = f"in {duration(seconds_of(finding))}, {math.floor(failed)}% {verb}"
        return text, Observation(
            "failed contacts", round(failed, 1), "%", 100 * self.settings.scans.targeted_failure_rates[0]
        )

    def techniques(self, finding: Finding, inside: str) -> tuple[str]:
        return (inside if finding["src_ip"] in self.site.home else "T1595",)


def step(failure_rates: tuple[float, float]) -> pl.Expr:
    """The log likelihood ratio of one contact's outcome. A connection that is opened and left unused says nothing."""
    honest, scanner = failure_rates
    persistence = (pl.col("tries") / _ORDINARY_TRIES).ceil()
    return (
        pl.when(FAILED)
        .then(math.log(scanner / honest) / persistence)
        .otherwise(math.log((1 - scanner) / (1 - honest)) * (pl.col("used") > 0))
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


def _contacts(pane: pl.DataFrame, chosen: pl.Expr) -> pl.DataFrame:
    answered = pl.col("answered")
    outcomes = {
        "tries": pl.lit(1),
        "answered": answered,
        "refused": ~answered & (pl.col("dst_packets") > 0),
        "used": answered & (~IS_TCP | (pl.col("src_data") + pl.col("dst_data") > 0) | (pl.col("src_bytes") == 0)),
    }
    counts = (outcome.cast(pl.Int64).alias(name) for name, outcome in outcomes.items())
    return pane.lazy().filter(chosen).select("start", "end", *CONTACT, "src_port", "src_flags", *counts).collect()


def _disguised_probes(pane: pl.DataFrame, is_failure: pl.Expr) -> pl.DataFrame:
    """Probes from a port such as 53 pass for replies. But replies go to clients' ports, and never to services'."""
    strays = pane.lazy().filter("stray", IS_UDP | (IS_TCP & ~sent("dst", SYN | RST))).collect()
    replies = pl.concat([swap_sides(strays), pane.filter(_MAY_BE_REPLY & ~pl.col("stray") & ~pl.col("answered"))])
    at_service, sender = port_rank("dst_port") >= SERVICE_PORT, ("src_ip", "src_port")
    # Backscatter goes to random ports, a few of which belong to services; but it has content, and a probe need not.
    is_empty = (pl.col("src_data") == 0) & (at_service.sum().over(sender) >= 3)
    is_disguised = is_empty | (at_service.mean().over(sender) >= 0.2)
    return _contacts(replies, is_failure & is_disguised)


def _without_open_sockets(failures: pl.DataFrame, pane: pl.DataFrame) -> pl.DataFrame:
    """Answers to a multicast search go to the searcher's port, and RTCP to the one above a call's."""
    if not failures.select(IS_UDP.any()).item():
        return failures
    in_use = pane.lazy().filter(
        IS_UDP, pl.col("to_group") | (pl.col("answered") & (pl.col("src_packets") > _CALL_PACKETS))
    )
    sockets = pl.concat(in_use.select(socket=_port_pair(side)) for side in SIDES)
    is_in_use = _port_pair("dst").is_in(sockets.collect().to_series().implode())
    return failures.filter(~(IS_UDP & is_in_use).fill_null(False))


def _port_pair(side: str) -> pl.Expr:
    return pl.col(f"{side}_ip").hash() + pl.col(f"{side}_port") // 2
