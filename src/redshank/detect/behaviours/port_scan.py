"""One source tries many ports on a host."""

from datetime import datetime, timedelta

import polars as pl

from redshank.detect.behaviours.probing import FAILED, Probing, contact_counts, during_probing, highest_climb, step
from redshank.detect.detector import LEAD_RATIO, Finding, Need, chart, chart_points, hosts_phrase, summarise
from redshank.detect.outcomes import IS_TCP, IS_TRACEROUTE, IS_UDP, port_rank
from redshank.detect.sifting import may_reach
from redshank.schema.findings import Evidence
from redshank.schema.protocols import ACK, FIN, PROTOCOL_NAMES, PSH, SCTP, SERVICE_PORT, SYN, URG
from redshank.schema.wording import counted, listed

_STYLES = {0: "NULL", FIN: "FIN", ACK: "ACK", FIN | ACK: "FIN-ACK", FIN | PSH | URG: "Xmas", SYN: "SYN"}
_LONGEST_REMEMBERED = 28  # contacts of one slow scan: twice what it takes, by default


class PortScan(Probing):
    name = "port_scan"
    needs = Need(("dst_port",), "ports", "port scans")
    fixed = ("dst_ip", "proto")

    def concerns(self) -> pl.Expr:
        return IS_TCP | (pl.col("proto") == SCTP) | (IS_UDP & ~IS_TRACEROUTE)

    def may_convict(self, failures: pl.DataFrame) -> pl.Series:
        scans = self.settings.scans
        return may_reach(
            failures,
            self.series,
            min(map(self.fewest_failures, (scans.targeted_failure_rates, scans.arbitrary_failure_rates))),
        )

    def unfinished(self, contacts: pl.DataFrame, now: datetime) -> pl.Series | bool:
        """A source that tries a few new ports in every window is followed until it has tried enough."""
        since, keys = now - timedelta(hours=self.settings.windows.memory_hours), ("src_ip", *self.fixed)
        is_at_stake = (pl.col("end") < since) & (port_rank("dst_port") >= SERVICE_PORT)
        if contacts.is_empty() or not (at_stake := contacts.select(is_at_stake).to_series()).any():
            return False
        goes_on = may_reach(contacts, keys, 1, (FAILED & (pl.col("start") >= since)).cast(pl.Int64))
        return at_stake & goes_on & ~may_reach(contacts, keys, _LONGEST_REMEMBERED + 1)

    def judge(self, contacts: pl.DataFrame) -> pl.DataFrame:
        scans = self.settings.scans
        # FTP data, media and games negotiate arbitrary ports, and often fail behind a firewall.
        steps = (
            pl.when(port_rank("dst_port") >= SERVICE_PORT)
            .then(step(scans.targeted_failure_rates))
            .otherwise(step(scans.arbitrary_failure_rates))
        )
        walks = (
            contacts.with_columns(step=steps)
            .group_by(self.series)
            .agg(ratio=highest_climb(pl.col("step")) / self.threshold)
        )
        walks = walks.filter(pl.col("ratio") >= LEAD_RATIO)
        return (
            contacts.join(walks, on=self.series, maintain_order="left")
            .pipe(during_probing)
            .group_by("party")
            .agg(
                *summarise("tries"),
                *contact_counts(),
                pl.max("ratio"),
                chart_points(pl.col("dst_port")),
                open_ports=pl.col("dst_port").filter(~FAILED).unique().sort(),
                flags=pl.col("src_flags").filter(FAILED).drop_nulls().mode().min(),
            )
        )

    def explain(self, finding: Finding) -> Evidence:
        outcome, failures = self.outcome(finding)
        protocols = listed([PROTOCOL_NAMES[number] for number in finding["protocols"]])
        summary = f"{counted(finding['port_count'], f'{protocols} port')} on {hosts_phrase(finding)} {outcome}"
        if style := _STYLES.get(finding["flags"]):
            summary += f" ({style} probes)"
        if finding["open_ports"]:
            summary += f"; open: {listed(finding['open_ports'], most=8)}"
        return self.evidence(
            finding,
            action=f"scanned {counted(finding['port_count'], 'port')} on {hosts_phrase(finding)}",
            summary=summary,
            techniques=self.techniques(finding, "T1046"),
            observations=(
                self.count("distinct ports", finding["port_count"], "ports"),
                self.count("probes", finding["tries"], "flows"),
                failures,
            ),
            chart=chart(finding, "points", "Ports probed over time", "port"),
        )
