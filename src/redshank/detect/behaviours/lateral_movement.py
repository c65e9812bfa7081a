"""A host starts to use remote administration on peers that it never did."""

from datetime import datetime, timedelta

import polars as pl

from redshank.detect.behaviours.logins import SERVICE, looks_failed
from redshank.detect.detector import Detector, Finding, Need, chart, chart_points, hosts_phrase, seconds_of, summarise
from redshank.detect.outcomes import IS_TCP
from redshank.detect.popularity import client_bit
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import Evidence
from redshank.schema.settings import Settings
from redshank.schema.wording import counted, duration, listed

_TOOLS = {
    "ssh": ("SSH", "T1021.004"),
    "rdp": ("RDP", "T1021.001"),
    "vnc": ("VNC", "T1021.005"),
    "smb": ("SMB", "T1021.002"),
    "telnet": ("Telnet", "T1021"),
    "winrm": ("WinRM", "T1021.006"),
    "rpc": ("RPC", "T1021.003"),
}
_TOOL_PORTS = {135: "rpc", 5985: "winrm", 5986: "winrm"}
_EVERYDAY_TOOLS = ["smb", "rpc"]  # what every Windows host uses on file servers and domain controllers
_SERVER_CLIENTS = 3
_WORKING_SESSION = 500  # bytes each way


class LateralMovement(Detector):
    name = "lateral_movement"
    needs = Need(("dst_bytes", "dst_payload_bytes"), "byte counts", "lateral movement")

    def __init__(self, settings: Settings, site: Site) -> None:
        super().__init__(settings, site)
        self._limits = settings.lateral_movement
        keys = ("src_ip", "dst_ip", "proto", "dst_port", "service")
        self._sessions = self.tally(keys, pl.sum("sessions"), pl.min("src_port"), is_history=True)
        self._servers = self.tally(("dst_ip",), pl.col("clients").bitwise_or(), is_history=True)

    @property
    def caveat(self) -> str | None:
        hours = self._limits.learning_hours
        if 0 < self.site.seconds <= hours * 3600:
            return f"too short to learn what is usual (it takes {duration(hours * 3600)}): lateral movement not checked"
        return None

    def examine(self, pane: pl.DataFrame, now: datetime) -> pl.DataFrame | None:
        is_working = IS_TCP & (pl.min_horizontal("src_data", "dst_data") >= _WORKING_SESSION)
        inside = pane.lazy().filter("answered", "from_home", "to_home", pl.col("dst_data") > 0).collect()
        if inside.is_empty():
            return None
        servers = self._servers.add(inside.select("start", "end", "dst_ip", clients=client_bit()), now)
        tool = pl.coalesce(pl.col("dst_port").replace_strict(_TOOL_PORTS, default=None), SERVICE)
        has_failed = pl.coalesce(pl.col("login_successes") == 0, looks_failed())
        sessions = inside.filter(is_working).with_columns(service=tool, sessions=1)
        sessions = sessions.filter(pl.col("service").is_in(list(_TOOLS)), ~has_failed)
        if sessions.is_empty():
            return None
        history = self._sessions.add(sessions, now)
        if self.caveat:
            return None
        is_server = pl.col("clients").bitwise_count_ones().fill_null(0) >= _SERVER_CLIENTS
        history = history.join(sessions, on="src_ip", how="semi")
        history = history.join(servers.select("dst_ip", is_server=is_server), on="dst_ip", how="left")
        return self._judge(history.filter(~(pl.col("is_server") & pl.col("service").is_in(_EVERYDAY_TOOLS))), now)

    def _judge(self, history: pl.DataFrame, now: datetime) -> pl.DataFrame:
        limits, began = self._limits, pl.lit(self.site.start)
        first = pl.min("start").over("src_ip", "dst_ip")
        is_new = first >= pl.max_horizontal(began + timedelta(hours=limits.learning_hours), now - timedelta(days=1))
        # Until a whole day has been seen, an administrator's first visit to each server is new as well.
        is_excused = pl.col("is_server") & (first < began + timedelta(days=1))
        moves = history.with_columns(
            usual_peers=pl.col("dst_ip").filter(~is_new).n_unique().over("src_ip"),
            weight=pl.when(is_excused).then(limits.early_server_share).otherwise(1),
        )
        is_first = pl.col("dst_ip").is_first_distinct()
        return (
            moves.filter(is_new)
            .sort("start", "dst_ip", "dst_port")
            .group_by("src_ip")
            .agg(
                *summarise("sessions"),
                chart_points(is_first.cum_sum()),
                pl.first("usual_peers"),
                services=pl.col("service").unique(maintain_order=True),
                ratio=pl.col("weight").filter(is_first).sum() / (limits.new_peers + pl.first("usual_peers")),
            )
        )

    def explain(self, finding: Finding) -> Evidence:
        tools, techniques = zip(*(_TOOLS[name] for name in finding["services"]), strict=True)
        peers = tuple(map(address_text, finding["targets"]))
        before = counted(finding["usual_peers"], "host") if finding["usual_peers"] else "no host"
        return self.evidence(
            finding,
            action=f"moved on to {hosts_phrase(finding)} over {listed(tools)}",
            summary=(
                f"first {listed(tools)} sessions with {listed(peers, finding['target_count'])} "
                f"in {duration(seconds_of(finding))}; before, it administered {before}"
            ),
            techniques=tuple(dict.fromkeys(("T1021", *techniques))),
            observations=(self.count("newly administered hosts", finding["target_count"], "hosts", 0),),
            chart=chart(finding, "line", "Newly administered hosts so far", "hosts"),
            entered=peers,
        )
