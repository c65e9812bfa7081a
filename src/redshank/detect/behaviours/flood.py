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
from redshank.schema.wording import counted, duration, listed, volume

_LATENESS = timedelta(minutes=10)  # how long after its start a flow may be reported and still join its window
_LULL = timedelta(minutes=15)  # parts two floods of one victim
_SLICE = pl.col("start").dt.truncate(_LULL).alias("slice")
_EPISODE = ("dst_ip", "episode")
_TOTALS = pl.sum("packets", "bytes", "replies", "syns")
_PEAKS = pl.max("ratio", "rate", "bit_rate")


class Flood(Detector):
    name = "flood"
    needs = Need(("src_packets", "src_bytes", "state"), "packet counts", "floods")
    grouped_by = "dst_ip"

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits, self._gauge = settings.flood, LoadGauge(settings.flood, site)
        self._recent = pl.DataFrame()
        keys = ("dst_ip", "slice", "src_ip", "proto", "dst_port")
        self._senders = self.tally(keys, pl.sum("bytes"), pl.min("src_port"), worth=pl.col("bytes"))
        self._totals = self.tally(("dst_ip", "slice"), _TOTALS)  # exact, however many senders there are
        self._windows = self.tally(("dst_ip", "window"), _PEAKS)

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        junk = pl.concat([self._recent, self._gauge.junk(pane)])
        members = self._gauge.in_windows(junk.with_row_index("row"))
        windows = self._gauge.overloaded(members, pane) if len(members) else members
        flooding = members.join(windows, on=["dst_ip", "window"], how="semi")["row"]
        is_flood = pl.int_range(pl.len()).is_in(flooding.implode())
        recent = junk.filter(~is_flood, pl.col("start") > pl.max("start") - _LATENESS)
        self._recent = recent.tail(self.settings.windows.max_state_rows // 4)
        if windows.is_empty():
            return None
        flood = junk.filter(is_flood).with_columns(_SLICE)
        totals = _in_episodes(self._totals.add(flood, now).join(windows, on="dst_ip", how="semi"))
        episodes, slices = totals.select("dst_ip", "slice", "episode"), ["dst_ip", "slice"]
        peaks = self._windows.add(windows, now).with_columns(_SLICE).join(episodes, on=slices).sort("window")
        senders = self._senders.add(flood, now).join(episodes, on=slices)
        source_ports = {
            "source_ports": pl.n_unique("src_port"),
            "source_port": most_active("src_port", "bytes").first(),
        }
        return (
            senders.group_by(_EPISODE)
            .agg(*summarise("bytes"), **source_ports)
            .drop("start", "end")
            .join(totals.group_by(_EPISODE).agg(pl.min("start"), pl.max("end"), _TOTALS), on=_EPISODE)
            .join(peaks.group_by(_EPISODE).agg(chart_points(pl.col("rate")), _PEAKS), on=_EPISODE)
        )

    def explain(self, finding: Finding) -> Evidence:
        count, packets, seconds = finding["source_count"], finding["packets"], seconds_of(finding)
        # Reflectors all answer from the port of the service that is abused, whether or not it is a known one.
        shares_a_port = (
            finding["protocols"][0] == UDP and self._limits.min_reflectors <= count > 2 * finding["source_ports"]
        )
        is_reply = finding["replies"] > packets / 3 or shares_a_port
        what = _description(finding, is_reply)
        senders, blame = self._blame(finding, what, is_reply)
        peak = f"{finding['rate']:,.0f} packets/s"
        peak += f" and {volume(finding['bit_rate'], 'bit/s')}" if finding["bytes"] else ""
        is_syns = finding["syns"] >= packets / 2
        return self.evidence(
            finding,
            summary=(
                f"{finding['syns'] if is_syns else packets:,} {what} from {senders} "
                f"in {duration(seconds) if seconds else 'under a second'}, peaking at {peak}"
            ),
            techniques=("T1498.002" if is_reply else "T1499.001" if is_syns else "T1498.001",),
            observations=(
                Observation("packets", packets, "packets"),
                Observation("peak rate", round(finding["rate"]), "packets/s"),
                self.count("senders", count, "addresses"),
            ),
            chart=chart(finding, "bars", "Packets that led to no conversation", "packets/s"),
            **blame,
        )

    def _blame(self, finding: Finding, what: str, is_reply: bool) -> tuple[str, dict[str, object]]:
        """How to speak of the senders. Forged ones and the senders of backscatter must not be blocked for it."""
        victim, count = address_text(finding["dst_ip"]), finding["source_count"]
        at_least = "at least " * (self._senders.evicted > 0)
        if is_reply and count >= self._limits.min_reflectors:
            senders, named = at_least + counted(count, "reflector"), {}
        elif is_reply:
            addresses = listed([address_text(each) for each in finding["sources"]])
            senders, named = f"{addresses} (perhaps only answering forged requests)", {"sources": ()}
        elif count > MOST_PARTIES and (at_least or finding["packets"] < 2 * count):
            senders, named = at_least + counted(count, "probably forged address"), {"sources": ()}
        else:
            return counted(count, "address"), {"action": f"flooded {victim} with {what}"}
        direction = self.site.direction(None, finding["dst_ip"])
        return senders, {
            "actor": victim,
            "action": f"was flooded with {what} from {senders}",
            "direction": direction,
            **named,
        }


def _in_episodes(totals: pl.DataFrame) -> pl.DataFrame:
    is_first = pl.col("start") - pl.col("end").cum_max().shift() > _LULL
    return totals.sort("slice").with_columns(episode=is_first.fill_null(True).cum_sum().over("dst_ip"))


def _description(finding: Finding, is_reply: bool) -> str:
    protocol, ports = finding["protocols"][0], finding["ports"]
    name, has_ports = PROTOCOL_NAMES.get(protocol, f"protocol {protocol}"), protocol in (TCP, UDP) and ports
    if is_reply:
        return f"unrequested {name} replies" + (
            f" (port {finding['source_port']})" if has_ports and finding["source_count"] > 1 else ""
        )
    if has_ports and ports == [0] and finding["source_port"] == 0:
        return f"{name} fragments"
    noun = "SYNs" if finding["syns"] >= finding["packets"] / 2 else f"{name} packets"
    return noun + (f" to port {ports[0]}" if has_ports and len(ports) == 1 else "")
