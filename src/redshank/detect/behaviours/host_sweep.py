"""One source tries the same port, a ping or an ARP request on many hosts."""

import polars as pl

from redshank.detect.behaviours.probing import FAILED, Probing, contact_counts, during_probing, highest_climb, step
from redshank.detect.detector import LEAD_RATIO, Finding, Need, chart, chart_points, summarise
from redshank.detect.outcomes import IS_ARP, IS_PING, IS_TCP, IS_UDP, QUIC_PORT, WEB_PORTS, port_rank
from redshank.detect.sifting import may_reach
from redshank.schema.addresses import IPV4, Network, prefix_of
from redshank.schema.findings import Evidence
from redshank.schema.protocols import PROTOCOL_NAMES, SERVICE_PORT, TCP, UDP
from redshank.schema.wording import counted, listed

_SUBNET = prefix_of(pl.col("dst_ip"), 24, 112)
_PEER_TO_PEER_PORTS = [*range(6881, 6890), 6969, 51413]


class HostSweep(Probing):
    name = "host_sweep"
    needs = Need(("dst_packets", "dst_bytes", "state"), "record of replies", "sweeps")
    fixed = ("proto", "dst_port")

    def concerns(self) -> pl.Expr:
        # Many firewalls drop QUIC, and browsers try it on every site all the same.
        return IS_TCP | IS_PING | IS_ARP | (IS_UDP & (pl.col("dst_port") != QUIC_PORT))

    def may_convict(self, failures: pl.DataFrame) -> pl.Series:
        scans = self.settings.scans
        in_subnet = may_reach(failures, (*self.series, _SUBNET), self.fewest_failures(scans.targeted_failure_rates))
        return in_subnet | may_reach(failures, self.series, self.fewest_failures(scans.scattered_failure_rates))

    def judge(self, contacts: pl.DataFrame) -> pl.DataFrame:
        walk = (*self.series, "is_dense")
        contacts = contacts.with_columns(is_dense=self._is_dense()).filter(pl.col("is_dense") | self._is_telling())
        total = pl.when(pl.first("is_dense")).then(highest_climb(pl.col("step"))).otherwise(pl.sum("step"))
        walks = contacts.with_columns(step=self._steps(walk)).group_by(walk).agg(ratio=total / self.threshold)
        walks = walks.filter(pl.col("ratio") >= LEAD_RATIO)
        return (
            contacts.join(walks, on=walk, maintain_order="left", nulls_equal=True)
            .pipe(during_probing)
            .group_by("party")
            .agg(
                *summarise("tries"),
                *contact_counts(),
                pl.max("ratio"),
                chart_points(pl.col("dst_ip").is_first_distinct().cum_sum()),
                lowest=pl.min("dst_ip"),
                highest=pl.max("dst_ip"),
                alive=pl.col("dst_ip").filter(~FAILED).n_unique(),
                probes=pl.struct("proto", "dst_port").unique(maintain_order=True),
            )
        )

    def _is_dense(self) -> pl.Expr:
        """Whether the source tried many neighbours of this host. On the web that is just a content network."""
        is_web = pl.col("dst_port").is_in(WEB_PORTS) & self.site.home.holds("src_ip") & ~self.site.home.holds("dst_ip")
        return (pl.len().over(*self.series, _SUBNET) >= self.settings.scans.dense_subnet_hosts) & ~is_web.fill_null(
            False
        )

    def _is_telling(self) -> pl.Expr:
        """Whether failures at scattered hosts mean anything. Nobody sweeps IPv6 at random, but it is often broken."""
        hears_replies = IS_TCP | (not self.site.is_one_sided)
        is_swarm = pl.col("dst_port").is_in(_PEER_TO_PEER_PORTS) & (port_rank("dst_port") < SERVICE_PORT)
        return IPV4.holds(pl.col("dst_ip")) & hears_replies & ~is_swarm.fill_null(False) & ~IS_ARP

    def _steps(self, walk: tuple[str, ...]) -> pl.Expr:
        scans = self.settings.scans
        # A switch hides most ARP replies from the sensor, so only requests in quick succession add up.
        pause = pl.col("start").diff().over(walk).dt.total_microseconds().fill_null(0) / 1e6
        fading = self.threshold * pause / scans.arp_memory_seconds
        return (
            pl.when(IS_ARP)
            .then(step(scans.arbitrary_failure_rates) - fading)
            .when("is_dense")
            .then(step(scans.targeted_failure_rates))
            .otherwise(step(scans.scattered_failure_rates))
        )

    def explain(self, finding: Finding) -> Evidence:
        outcome, failures = self.outcome(finding)
        probes = listed(list(dict.fromkeys(_probe_name(**probe) for probe in finding["probes"])))
        block = Network.around(finding["lowest"], finding["highest"])
        hosts = counted(finding["target_count"], "address")
        if block.last - block.first < 1 << 24:
            hosts += f" in {block}"
        return self.evidence(
            finding,
            action=f"swept {hosts}",
            summary=f"{probes} to {hosts} {outcome}" + (f"; {finding['alive']:,} answered" if finding["alive"] else ""),
            techniques=self.techniques(finding, "T1018"),
            observations=(
                self.count("distinct hosts", finding["target_count"], "hosts"),
                self.count("probes", finding["tries"], "flows"),
                failures,
            ),
            chart=chart(finding, "line", "Addresses tried so far", "addresses"),
        )


def _probe_name(proto: int, dst_port: int | None) -> str:
    return (
        f"{PROTOCOL_NAMES[proto]} port {dst_port}"
        if proto in (TCP, UDP) and dst_port is not None
        else PROTOCOL_NAMES[proto]
    )
