"""Recognises the hosts that speak for others: resolvers, web proxies and NAT gateways."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Literal, TypeAlias, get_args

import polars as pl

from redshank.detect.outcomes import TO_GROUP, WEB_PORTS
from redshank.schema.addresses import ADDRESS, PRIVATE, Network, address_text, within
from redshank.schema.settings import RelaySettings
from redshank.schema.wording import listed

Role: TypeAlias = Literal["resolver", "proxy", "gateway"]
DNS_PORT = 53
PROXY_PORTS = (1080, 3128, 8080, 8118, 8888)
_ONLY_PROXY_PORTS = (1080, 3128, 8118)
_NEIGHBOURHOOD_PORTS = (137, 5353, 5355)  # NetBIOS, mDNS and LLMNR
_SAMPLE_ROWS = 20_000  # a relay is busy, so a stretch of each pane will show it
_MOST_RELAYS = 1000  # of each role; the first to be seen stay
_SEVERAL = 3
_TRANSIT = timedelta(milliseconds=50)
_SOURCE, _LAG = pl.col("src_ip"), pl.col("lag")


class Relays:
    def __init__(self, settings: RelaySettings) -> None:
        self._limits = settings
        self._given = tuple(map(Network.parse, settings.gateways))
        self._found: dict[Role, set[int]] = {role: set() for role in get_args(Role)}

    def roles(self, address: int) -> list[Role]:
        is_given = any(address in network for network in self._given)
        return [role for role, hosts in self._found.items() if address in hosts or (is_given and role == "gateway")]

    def has_forwarded(self) -> pl.Expr:
        """Whether a flow comes from a proxy or gateway that was found."""
        return _SOURCE.is_in(pl.Series([*self._found["proxy"], *self._found["gateway"]], dtype=ADDRESS).implode())

    def __str__(self) -> str:
        """Empty where none was found."""
        found = {role: [address_text(host) for host in sorted(hosts)] for role, hosts in self._found.items() if hosts}
        return "; ".join(f"{role} {listed(hosts)}" for role, hosts in found.items())

    def observe_flows(self, flows: pl.DataFrame) -> None:
        sample = flows.head(_SAMPLE_ROWS).lazy().filter("answered", ~pl.col("to_group"))
        outbound = sample.filter(~pl.col("to_home"))
        resolvers, proxies, *gateways = pl.collect_all(
            [
                self._resolvers(sample.filter("from_home", pl.col("dst_port") == DNS_PORT)),
                _proxies(sample),
                self._translators(outbound),
                self._crowds(outbound),
            ]
        )
        self._add("resolver", resolvers["src_ip"])
        self._add("proxy", proxies["src_ip"])
        self._add("gateway", pl.concat(gateways)["src_ip"])

    def own_queries(self, queries: pl.DataFrame) -> pl.DataFrame:
        """Learn from a pane, and keep what clients asked of DNS servers, less what resolvers merely passed on."""
        is_local = pl.col("dst_port").is_in(_NEIGHBOURHOOD_PORTS).fill_null(False) | TO_GROUP
        queries = queries.filter(pl.col("asked").fill_null(True), ~is_local, pl.col("query").is_not_null())
        resolvers = self._resolvers(queries.lazy().drop_nulls("rcode")).collect()["src_ip"]
        if resolvers.is_empty():
            return queries
        self._add("resolver", resolvers)
        received = queries.filter(pl.col("dst_ip").is_in(resolvers.implode()), pl.col("dst_ip") != _SOURCE)
        return queries.join(
            received.select("query", src_ip="dst_ip"), on=["src_ip", "query"], how="anti", maintain_order="left"
        )

    def _add(self, role: Role, hosts: Iterable[int]) -> None:
        known = self._found[role]
        known.update(sorted(set(hosts) - known)[: _MOST_RELAYS - len(known)])

    def _resolvers(self, answered: pl.LazyFrame) -> pl.LazyFrame:
        """A resolver both answers and asks; or, where its clients are out of sight, asks servers far and wide."""
        pairs = answered.select("src_ip", "dst_ip").unique().filter(pl.col("dst_ip") != _SOURCE)
        is_resolver = _SOURCE.is_in(pl.col("dst_ip").implode()) | (pl.len().over("src_ip") >= self._limits.name_servers)
        return pairs.filter(is_resolver).select(_SOURCE.unique())

    def _translators(self, outbound: pl.LazyFrame) -> pl.LazyFrame:
        """Seen from both sides, most of a gateway's flows repeat another host's, an instant later."""
        deed = pl.struct("dst_ip", "dst_port", "src_data", "dst_data").hash(0)
        flows = outbound.select("src_ip", "dst_ip", "start", "from_home", deed=deed).sort("deed", "start", "src_ip")
        flows = flows.with_columns(flows=pl.len().over("src_ip"))
        twins = pl.concat(
            flows.with_columns(partner=_SOURCE.shift(step), lag=pl.col("start") - pl.col("start").shift(step)).filter(
                pl.col("deed") == pl.col("deed").shift(step),
                pl.col("from_home").shift(step),
                pl.col("partner") != _SOURCE,
                _LAG.is_between(timedelta(0), _TRANSIT),
            )
            for step in (1, -1)
        )
        # Coarse clocks cannot say which of two came later.
        is_outer = (timedelta(0) < _LAG).mean().gt(0.5) | (pl.n_unique("partner") > 1)
        is_wide = is_outer & (pl.n_unique("dst_ip") >= self._limits.repeated_peers)
        is_public_face = (within(pl.col("partner"), PRIVATE) & ~within(_SOURCE, PRIVATE)).all()
        is_gateway = (pl.len() >= pl.first("flows") / 2) & (is_wide | is_public_face)
        return twins.group_by("src_ip").agg(is_gateway=is_gateway).filter("is_gateway").select("src_ip")

    def _crowds(self, outbound: pl.LazyFrame) -> pl.LazyFrame:
        """Seen from outside only, a gateway is most of the site, and visits more servers than one person could."""
        web = outbound.filter("from_home", pl.col("dst_port").is_in(WEB_PORTS))
        hours = web.filter(pl.len().over("src_ip") > pl.len() / 2).group_by("src_ip", pl.col("start").dt.truncate("1h"))
        servers = hours.agg(servers=pl.n_unique("dst_ip"))
        return servers.filter(pl.col("servers") >= self._limits.web_servers_per_hour).select(_SOURCE.unique())


def _proxies(answered: pl.LazyFrame) -> pl.LazyFrame:
    """On the ports that web servers use too, a proxy is asked for several names, or for one that it then visits."""
    requests = answered.filter("from_home", "to_home", pl.col("dst_port").is_in(PROXY_PORTS), pl.col("dst_data") > 0)
    visits = answered.filter("from_home", ~pl.col("to_home")).select("src_ip", "server_name")
    requests = requests.select("dst_port", "server_name", src_ip="dst_ip")
    is_plain = pl.col("dst_port").is_in(_ONLY_PROXY_PORTS) | (
        pl.col("server_name").drop_nulls().n_unique().over("src_ip") > _SEVERAL
    )
    passed_on = requests.join(visits, on=["src_ip", "server_name"], how="semi")
    return pl.concat([requests.filter(is_plain), passed_on]).select(_SOURCE.unique())
