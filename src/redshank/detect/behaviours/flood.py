"""A host receives far more traffic that leads to no conversation than any honest use explains."""

from datetime import datetime, timedelta

import polars as pl

from redshank.detect.behaviours.load import LoadGauge
from redshank.detect.detector import Detector, Finding, Need, chart, chart_points, most_active, seconds_of, summarise
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import MOST_PARTIES, Evidence, Observation
from redshank.schema.protocols import PROTOCOL_NAMES, TCP, UDP
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration, volume

_LATENESS = timedelta(minutes=10)  # how long after its start a flow may be reported and still join its window
_TOTALS = pl.sum("packets", "bytes", "replies", "syns")
_PEAKS = pl.max("ratio", "rate", "bit_rate")
_MOST_OF_THE_TIME = 0.8


class Flood(Detector):
    name = "flood"
    needs = Need(("src_packets", "src_bytes", "state"), "packet counts", "floods")
    grouped_by = "dst_ip"

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits, self._gauge = settings.flood, LoadGauge(settings.flood, site)
        self._recent = pl.DataFrame()
        keys = ("dst_ip", "src_ip", "proto", "dst_port")
        self._senders = self.tally(keys, _TOTALS, pl.min("src_port"), worth=pl.col("packets"))
        self._windows = self.tally(("dst_ip", "window"), _PEAKS)

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        junk = pl.concat([self._recent, self._gauge.junk(pane)])
        members = self._gauge.in_windows(junk.with_row_index("row"))
        windows = self._gauge.overloaded(members, pane) if len(members) else members
        is_flood = pl.int_range(pl.len()).is_in(
            members.join(windows, on=["dst_ip", "window"], how="semi")["row"].implode()
        )
        recent = junk.filter(~is_flood, pl.col("start") > pl.max("start") - _LATENESS)
        self._recent = recent.tail(self.settings.windows.max_state_rows // 4)
        if windows.is_empty():
            return None
        peaks = self._windows.add(windows, now).join(windows, on="dst_ip", how="semi").sort("window")
        peaks = peaks.group_by("dst_ip").agg(chart_points(pl.col("rate")), _PEAKS, windows=pl.len())
        senders = self._senders.add(junk.filter(is_flood), now).join(peaks, on="dst_ip", how="semi")
        findings = senders.group_by("dst_ip").agg(
            *summarise("bytes"),
            _TOTALS,
            source_ports=pl.n_unique("src_port"),
            source_port=most_active("src_port", "bytes").first(),
        )
        return findings.join(peaks, on="dst_ip").filter(~self._is_feed(), ~self._is_backscatter())

    def _is_feed(self) -> pl.Expr:
        """One-way UDP that goes on for the whole of a long input."""
        limits, seen = self._limits, self.site.seconds
        remembered = min(seen, 3600 * self.settings.windows.memory_hours)
        is_constant = pl.col("windows") * limits.window_seconds / 2 > _MOST_OF_THE_TIME * remembered
        is_one_way = (pl.col("protocols").list.first() == UDP) & (pl.col("replies") == 0)
        return is_constant & is_one_way & (seen >= 3600 * limits.steady_hours)

    def _is_backscatter(self) -> pl.Expr:
        """Replies from just a few servers come from an attack on them, made in this host's name."""
        return (pl.col("replies") > pl.col("packets") / 2) & (pl.col("source_count") < self._limits.min_reflectors)

    def explain(self, finding: Finding) -> Evidence:
        victim, count, packets = address_text(finding["dst_ip"]), finding["source_count"], finding["packets"]
        # Reflectors all answer from the port of the service that is abused, whether or not it is a known one.
        shares_a_port = finding["protocols"][0] == UDP and finding["source_ports"] < count / 2
        is_reflected = count >= self._limits.min_reflectors and (finding["replies"] > packets / 3 or shares_a_port)
        is_forged = not is_reflected and count > MOST_PARTIES and packets < 2 * count
        what = _description(finding, is_reflected)
        senders = counted(count, "reflector" if is_reflected else "probably forged address" if is_forged else "address")
        blame: dict[str, object] = {"action": f"flooded {victim} with {what}"}
        if is_reflected or is_forged:
            direction = self.site.direction(None, finding["dst_ip"])
            blame = {"actor": victim, "action": f"was flooded with {what} from {senders}", "direction": direction}
        if is_forged:
            blame["sources"] = ()  # blocking them would punish strangers
        peak = f"{finding['rate']:,.0f} packets/s" + (
            f" and {volume(finding['bit_rate'], 'bit/s')}" if finding["bytes"] else ""
        )
        return self.evidence(
            finding,
            summary=f"{packets:,} {what} from {senders} in {duration(seconds_of(finding))}, peaking at {peak}",
            techniques=(
                "T1498.002" if is_reflected else "T1499.001" if finding["syns"] > packets / 2 else "T1498.001",
            ),
            observations=(
                self.count("packets", packets, "packets"),
                Observation("peak rate", round(finding["rate"]), "packets/s"),
                self.count("senders", count, "addresses"),
            ),
            chart=chart(finding, "bars", "Packets that led to no conversation", "packets/s"),
            **blame,
        )


def _description(finding: Finding, is_reflected: bool) -> str:
    protocol = finding["protocols"][0]
    name, has_ports = PROTOCOL_NAMES.get(protocol, f"protocol {protocol}"), protocol in (TCP, UDP)
    if is_reflected:
        return f"unrequested {name} replies" + (f" (port {finding['source_port']})" if has_ports else "")
    noun = "SYNs" if finding["syns"] > finding["packets"] / 2 else f"{name} packets"
    return noun + (f" to port {finding['ports'][0]}" if has_ports and finding["port_count"] == 1 else "")
