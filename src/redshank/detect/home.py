"""Works out which addresses are the defended network's own."""

from functools import lru_cache

import polars as pl

from redshank.schema.addresses import IPV4, PRIVATE, Network, prefix_of, within
from redshank.schema.tables import SIDES

_MIN_SHARE = 0.3  # of the conversations between public addresses
_MOST_PAIRS = 20_000
_SAMPLE = 40_000  # flows of each pane


class HomeNetwork:
    """Private addresses, and public blocks that take part in so many conversations that the sensor must be theirs."""

    def __init__(self, given: tuple[str, ...]) -> None:
        self.given = tuple(map(Network.parse, given))
        self._private_seen: set[Network] = set()
        self._pairs = pl.DataFrame()
        self._public: list[Network] = []
        self._earlier: tuple[Network, ...] = ()
        self._origin = "as given"

    @property
    def networks(self) -> tuple[Network, ...]:
        return self.given or (*PRIVATE, *self.public)

    @property
    def public(self) -> tuple[Network, ...]:
        return (*self._earlier, *self._public)

    def resume(self, given: tuple[Network, ...], public: tuple[Network, ...]) -> None:
        """From a saved baseline, which has seen more than one short capture can show. Networks given now prevail."""
        if not self.given:
            self.given, self._earlier, self._origin = given, public, "as given in training"

    def __contains__(self, address: int) -> bool:
        return any(address in network for network in self.networks)

    def holds(self, column: str) -> pl.Expr:
        return _holds(column, self.networks)

    def __str__(self) -> str:
        if self.given:
            return f"{', '.join(map(str, self.given))} ({self._origin})"
        if found := sorted({*self._private_seen, *self.public}):
            return f"{', '.join(map(str, found))} (inferred; overrule with --home-net)"
        return "none stands out, so all traffic counts as external (set it with --home-net)"

    def observe(self, flows: pl.DataFrame) -> None:
        if self.given:
            return
        flows = flows["src_ip", "dst_ip", "answered", "to_group"].gather_every(len(flows) // _SAMPLE + 1)
        flows = flows.filter(~pl.col("to_group"))
        unseen = [network for network in PRIVATE if network not in self._private_seen]
        seen = flows.select(
            (network.holds(pl.col("src_ip")) | network.holds(pl.col("dst_ip"))).any().alias(str(network))
            for network in unseen
        )
        self._private_seen.update(network for network in unseen if seen[str(network)].item())
        public = flows.filter(~within(pl.col("src_ip"), PRIVATE), ~within(pl.col("dst_ip"), PRIVATE))
        if self._private_seen:  # forged sources must not make their outside victim look like home
            public = public.filter("answered")
        if len(public):
            self._add_pairs(public)

    def _add_pairs(self, flows: pl.DataFrame) -> None:
        """Keep the pairs with the smallest hashes: a fair sample, and one that merges."""
        pairs = flows.select("src_ip", "dst_ip", draw=pl.col("src_ip").hash(1) ^ pl.col("dst_ip").hash(2))
        if len(self._pairs) == _MOST_PAIRS:
            pairs = pairs.filter(pl.col("draw") < self._pairs["draw"].max())
        self._pairs = pl.concat([self._pairs, pairs]).unique("draw").bottom_k(_MOST_PAIRS, by="draw")
        is_ipv4 = IPV4.holds(pl.col("src_ip"))
        self._public = [block for family in (is_ipv4, ~is_ipv4) for block in _cover(self._pairs.filter(family))]


@lru_cache(maxsize=16)
def _holds(column: str, networks: tuple[Network, ...]) -> pl.Expr:
    """Its 128-bit literals take milliseconds to build, and many detectors ask in every pane."""
    return within(pl.col(column), networks)


def _cover(pairs: pl.DataFrame) -> list[Network]:
    """Greedily take the /16 (or /48) in most pairs, narrowed to the addresses seen. On a tie: one host, or a server."""
    blocks: list[Network] = []
    enough = _MIN_SHARE * len(pairs)
    while len(pairs) > enough:
        ends = pl.concat(
            pairs.select(
                "draw", address=f"{side}_ip", block=prefix_of(pl.col(f"{side}_ip"), 16, 48), served=side == "dst"
            )
            for side in SIDES
        )
        address = pl.col("address")
        best = (
            ends.group_by("block")
            .agg(pl.n_unique("draw"), pl.sum("served"), lowest=address.min(), highest=address.max())
            .top_k(1, by=["draw", pl.col("lowest") == pl.col("highest"), "served", "block"])
            .row(0, named=True)
        )
        if best["draw"] < enough:
            break
        blocks.append(Network.around(best["lowest"], best["highest"]))
        pairs = pairs.filter(~blocks[-1].holds(pl.col("src_ip")), ~blocks[-1].holds(pl.col("dst_ip")))
    return blocks
