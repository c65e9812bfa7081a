"""What makes a destination suspect, for beacons and uploads alike."""

from datetime import timedelta

import polars as pl

from redshank.detect.detector import Finding
from redshank.detect.outcomes import IS_ICMP, IS_TCP, WEB_PORTS, port_rank
from redshank.detect.relays import PROXY_PORTS
from redshank.detect.site import Site
from redshank.schema.addresses import address_text
from redshank.schema.findings import MOST_PARTIES
from redshank.schema.protocols import SERVICE_PORT
from redshank.schema.settings import DestinationSettings
from redshank.schema.wording import counted

_USUAL_HIGH_PORTS = (*WEB_PORTS, 1194, 1883, 1935, 3478, 4500, 5061, 5222, 5223, 5228, 8883)  # VPN, media, push
_IS_ADDRESS = pl.col("server_name").str.contains(r"^[\d.]+$|:")

IS_PROXIED = (
    pl.col("from_home")
    & pl.col("to_home")
    & pl.col("dst_port").is_in(PROXY_PORTS)
    & pl.col("server_name").is_not_null()
)
LEAVES_HOME = (
    (~pl.col("to_home") | (IS_PROXIED & ~_IS_ADDRESS)).fill_null(False) & ~pl.col("to_group") & ~pl.col("stray")
)
CHANNEL = (
    pl.col("peer")
    ^ pl.col("src_ip").hash(6)
    ^ (pl.col("proto").cast(pl.UInt32) * 65536 + pl.col("dst_port").fill_null(0)).hash(7)
).alias("channel")
"""One client's use of one port of one destination."""


def channel_facts() -> list[pl.Expr]:
    """The aggregates, over one channel's flows, that `with_signs` needs."""
    return [pl.first("src_ip", "proto", "dst_port", "peer", "from_home", "server_name")]


def with_signs(channels: pl.DataFrame, pane: pl.DataFrame, site: Site, limits: DestinationSettings) -> pl.DataFrame:
    """Add a true or false column for each sign."""
    is_outbound, clients = pl.col("from_home"), pl.col("clients")
    arrival = pl.col("client_since").fill_null(pl.lit(site.start))
    is_new = is_outbound & (pl.col("first_seen") >= arrival + timedelta(hours=limits.new_hours))
    is_web = IS_TCP & pl.col("dst_port").is_in(WEB_PORTS)
    is_odd_port = IS_ICMP | ((pl.col("dst_port") >= 1024) & ~pl.col("dst_port").is_in(_USUAL_HIGH_PORTS + PROXY_PORTS))
    is_nameless = is_outbound & is_web & _IS_ADDRESS.fill_null(site.hears_names)
    # A few infected hosts must not vouch for each other.
    is_established = (clients >= limits.popular_clients) & ~(is_new | is_nameless | is_odd_port)
    signs = {
        "is_popular": is_outbound & (is_established | (clients >= limits.common_clients)),
        "is_rare": is_outbound & (clients < limits.popular_clients) & (site.popularity.hosts >= limits.site_hosts),
        "is_new": is_new,
        "is_nameless": is_nameless,
        "is_odd_port": is_odd_port,
        "is_swarm": is_odd_port & pl.col("src_ip").is_in(_swarm_members(pane, limits).implode()),
    }
    return site.popularity.describe(channels).with_columns(
        **{name: sign.fill_null(False) for name, sign in signs.items()}
    )


def _swarm_members(pane: pl.DataFrame, limits: DestinationSettings) -> pl.Series:
    """Peer-to-peer programs talk to many hosts, each on a port of its own."""
    peers = pane.lazy().filter("from_home", ~pl.col("to_home"), "answered", port_rank("dst_port") < SERVICE_PORT)
    variety = peers.group_by("src_ip").agg(peers=pl.min_horizontal(pl.n_unique("dst_ip"), pl.n_unique("dst_port")))
    return variety.filter(pl.col("peers") >= limits.swarm_peers).collect()["src_ip"]


def destination_name(finding: Finding) -> str:
    return str(finding["server_name"] or address_text(finding["targets"][0]))


def destination_targets(finding: Finding) -> tuple[str, ...]:
    """The addresses spoken to, and the name."""
    addresses = map(address_text, finding["targets"][: MOST_PARTIES - 1])
    return tuple(dict.fromkeys((*addresses, destination_name(finding))))


def destination_remarks(finding: Finding) -> str:
    others = finding["clients"] - 1
    remarks = {
        "is_rare": f"only {counted(others + 1, 'host')} here use it" if others else "no other host here uses it",
        "is_new": "it is new here",
        "is_nameless": "no server name was given",
        "is_odd_port": "the port is unusual",
    }
    return "".join(f"; {text}" for sign, text in remarks.items() if finding[sign])
