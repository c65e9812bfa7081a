"""A carrier's link: many short flows among many addresses, with most of the bytes in a few."""

import numpy as np

from .addresses import ipv6_twin, public_ipv4
from .conversations import ICMP, UDP, Outcome, conversations
from .packets import SEGMENT_BYTES, SEGMENTS_PER_ACK, expand
from .simulation import Scene
from .sites import made_up_sites, zipf_ranks
from .table import Array, Table, join, take

_MIX = {"tls": 0.38, "http": 0.07, "dns": 0.25, "udp": 0.08, "ping": 0.03, "failed": 0.19}
_IPV6_SHARE = 0.1
_LONGEST_TRANSFER_SECONDS = 30


def carrier_link(rng: np.random.Generator, flows: int, packets: int, seconds: float) -> Scene:
    table = _dual_stack(rng, _flows(rng, flows, seconds))
    sample = take(table, slice(None, None, 1 + flows // 50_000))
    spare = packets - len(expand(sample)["time"]) * flows / len(sample["start"])
    return Scene(_with_downloads(rng, table, max(spare, 0)))


def _flows(rng: np.random.Generator, flows: int, seconds: float) -> Table:
    """The flows, before any data. Those with an exchange are ready to carry some."""
    count = dict(zip(_MIX, rng.multinomial(flows, list(_MIX.values())).tolist(), strict=True))
    sites, users, resolvers = (
        made_up_sites(rng, 1 + flows // 40),
        public_ipv4(rng, 1 + flows // 8),
        public_ipv4(rng, 50),
    )

    def clients(kind: str) -> Array:
        chosen: Array = (rng.random(count[kind]) ** 2 * len(users)).astype(np.int64)
        return users[chosen]

    def site(kind: str) -> Array:
        return sites.by_popularity(rng, count[kind])

    ending = rng.choice([Outcome.COMPLETED, Outcome.ABORTED], count["tls"], p=[0.8, 0.2])
    resolver = resolvers[zipf_ranks(rng, len(resolvers), count["dns"])]
    streams = sites.addresses[site("udp")]
    table = join(
        [
            sites.visits(rng, clients("tls"), site("tls"), outcome=ending),
            sites.visits(rng, clients("http"), site("http"), tls=False),
            sites.lookups(rng, clients("dns"), resolver, 0, site("dns")),
            conversations(rng, clients("udp"), streams, proto=UDP, server_port=3478, padded_to=120, exchanges=1),
            conversations(rng, clients("ping"), sites.addresses[site("ping")], proto=ICMP, padded_to=56),
            _failures(rng, clients("failed"), sites.addresses[site("failed")]),
        ]
    )
    return table | {"start": rng.uniform(0, seconds, flows)}


def _failures(rng: np.random.Generator, client: Array, known_server: Array) -> Table:
    count = len(client)
    refused = rng.random(count) < 0.2
    return conversations(
        rng,
        client,
        np.where(rng.random(count) < 0.5, known_server, public_ipv4(rng, count)),
        server_port=rng.choice([443, 443, 443, 80, 80, 22, 23, 445, 3389, 8080], count),
        outcome=np.where(refused, Outcome.REFUSED, Outcome.UNANSWERED),
        tries=np.where(refused, 1, rng.choice([1, 1, 2, 3], count)),
    )


def _dual_stack(rng: np.random.Generator, table: Table) -> Table:
    ipv6 = rng.random(len(table["start"])) < _IPV6_SHARE
    return table | {end: np.where(ipv6, ipv6_twin(table[end]), table[end]) for end in ("client", "server")}


def _with_downloads(rng: np.random.Generator, table: Table, packets: float) -> Table:
    """Share out `packets` more packets among the flows that carry data, by a Pareto law."""
    weight = np.minimum(rng.pareto(1.2, len(table["start"])), 5000) * table["exchanges"]
    share = rng.multinomial(int(packets), weight / weight.sum()) if weight.any() else weight
    segments = np.where(table["proto"] == UDP, share, np.ceil(share * SEGMENTS_PER_ACK / (SEGMENTS_PER_ACK + 1)))
    size = np.maximum(segments * SEGMENT_BYTES - rng.integers(SEGMENT_BYTES, size=len(share)), 0).astype(np.int64)
    rate = np.maximum(rng.lognormal(np.log(2e5), 1.5, len(size)), size / _LONGEST_TRANSFER_SECONDS)
    return table | {"response_bytes": size, "rate": rate}
