"""Makes sense of a column of indicators, however they are spelt. Only the unusual spellings pay for being tidied."""

import unicodedata

import polars as pl

from redshank.detect.domains import is_public_suffix, punycode
from redshank.schema.addresses import ADDRESS, IPV4, NO_SINGLE_HOST, PRIVATE
from redshank.sources.address_parsing import parse_addresses

NO_INDICATOR = "is not an address, a network or a domain"
RANGE = r"^[\d.]{7,15}\s*-\s*[\d.]{7,15}|^[\d.]{5,11}\.0[\s,]+[\d.]{5,11}\.255\b"
_SUFFIX = "is a public suffix, so it would match every domain under it"
SINKHOLE = r"^(?:0\.0\.0\.0|127\.0\.0\.1|255\.255\.255\.255|::1?|0|f[ef]0[02]::[0-3](?:%\w+)?)\s+"
_OWN_NAMES = r"^(?:localhost(?:\.localdomain)?|local|broadcasthost|ip6-[a-z]+|0\.0\.0\.0)$"
_DOMAIN = r"^(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}$"
_NETWORK = r"^[0-9a-f.:]+/[0-9.]*$"
_FANGS = {
    **dict.fromkeys(("[.]", "(.)", "{.}", "[dot]", "(dot)", " [.] ", "\\.", "\u3002"), "."),
    "[:]": ":",
    "[://]": "://",
    "[/]": "/",
    '"': "",
    "'": "",
    "\u00a0": " ",
    "\u200b": "",
    "\ufeff": "",
}
_WIDEST_IPV4, _WIDEST_IPV6 = 8, 16
_SIZES = pl.Series([1 << free for free in range(128)], dtype=ADDRESS)
_CELL, _ADDRESS, _FREE = pl.col("cell"), pl.col("address"), pl.col("free")


class Entries:
    """Each frame has the `line` and the `cell` that a row came from."""

    def __init__(self, cells: pl.DataFrame) -> None:
        self._networks: list[pl.DataFrame] = []
        self._domains: list[pl.DataFrame] = []
        self._faults: list[pl.DataFrame] = []
        rest = self._take(cells.select("line", _CELL.str.strip_prefix("0.0.0.0 ")))
        rest = self._take(_tidied(rest))
        self._faults.append(rest.with_columns(fault=_why_not()))

    @property
    def networks(self) -> pl.DataFrame:
        """With the first `address`, and how many bits of it are `free`."""
        return pl.concat(self._networks)

    @property
    def domains(self) -> pl.DataFrame:
        return pl.concat(self._domains)

    @property
    def faults(self) -> pl.DataFrame:
        """With the `fault`, as the rest of a sentence about the cell."""
        return pl.concat(self._faults).sort("line", maintain_order=True)

    def _take(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Keep those that are plainly spelt, and give back the rest."""
        is_domain = cells["cell"].str.contains(_DOMAIN)
        domains, cells = cells.filter(is_domain), cells.filter(~is_domain)
        is_suffix = is_public_suffix(domains["cell"])
        self._domains.append(domains.filter(~is_suffix))
        self._refuse(domains.filter(is_suffix), _SUFFIX)

        cells = cells.with_columns(address=parse_addresses(cells["cell"]))
        hosts, cells = cells.filter(_ADDRESS.is_not_null()), cells.filter(_ADDRESS.is_null()).drop("address")
        is_unset = hosts.select((_ADDRESS == 0) | (pl.lit(IPV4.first, ADDRESS) == _ADDRESS)).to_series()
        self._networks.append(hosts.filter(~is_unset).with_columns(free=pl.lit(0, pl.UInt8)))
        self._refuse(hosts.filter(is_unset), "is no host's address")

        is_network = cells["cell"].str.contains(_NETWORK)
        return pl.concat([cells.filter(~is_network), self._take_networks(cells.filter(is_network))])

    def _take_networks(self, cells: pl.DataFrame) -> pl.DataFrame:
        parts = cells["cell"].str.split_exact("/", 1).struct.unnest()
        cells = cells.with_columns(address=parse_addresses(parts[:, 0]), bits=parts[:, 1].cast(pl.Int32, strict=False))
        is_dotted = ~_CELL.str.contains(":", literal=True)
        cells = cells.with_columns(free=pl.when(is_dotted).then(32).otherwise(128) - pl.col("bits"))
        is_sound = (_ADDRESS.is_not_null() & (_FREE >= 0)).fill_null(False)
        size = pl.lit(_SIZES).gather(_FREE.clip(0, 127))
        networks = cells.filter(is_sound).with_columns(_ADDRESS - _ADDRESS % size, size=size)
        networks = networks.with_columns(fault=_too_wide())
        self._faults.append(networks.drop_nulls("fault").select("line", "cell", "fault"))
        sound = networks.filter(pl.col("fault").is_null())
        self._networks.append(sound.select("line", "cell", "address", _FREE.cast(pl.UInt8)))
        return cells.filter(~is_sound).select("line", "cell")

    def _refuse(self, cells: pl.DataFrame, fault: str) -> None:
        self._faults.append(cells.select("line", "cell").with_columns(fault=pl.lit(fault)))


def _too_wide() -> pl.Expr:
    """Lists for firewalls include the private ranges, which on this side of the firewall are everyone."""
    last = _ADDRESS + (pl.col("size") - 1)
    covers = (
        (pl.lit(block.first, ADDRESS) >= _ADDRESS) & (last >= pl.lit(block.last, ADDRESS))
        for block in (*PRIVATE, *NO_SINGLE_HOST)
    )
    widest = pl.when(IPV4.holds(_ADDRESS)).then(32 - _WIDEST_IPV4).otherwise(128 - _WIDEST_IPV6)
    return (
        pl.when(pl.col("bits") == 0)
        .then(pl.lit("would match every address"))
        .when(pl.any_horizontal(covers))
        .then(pl.lit("covers a whole private or reserved range, so it would match the site's own traffic"))
        .when(widest < _FREE)
        .then(pl.lit(f"is wider than a /{_WIDEST_IPV4} (in IPv6, a /{_WIDEST_IPV6}), so it would match too much"))
    )


def _tidied(cells: pl.DataFrame) -> pl.DataFrame:
    """A row for each indicator in each cell, without whatever else was written around it."""
    text = _CELL.str.to_lowercase().str.replace_many(_FANGS, leftmost=True).str.strip_chars()
    cells = cells.with_columns(text.str.replace(r"(?:#|\s//|\s;).*", ""))
    cells = cells.with_columns(_CELL.str.replace(SINKHOLE, ""), is_hosts_line=_CELL.str.contains(SINKHOLE + r"\S"))
    words = (
        pl.when(_CELL.str.contains(RANGE)).then(pl.concat_list(_CELL)).otherwise(_CELL.str.extract_all(r"[^\s,;|]+"))
    )
    is_enumeration = _CELL.str.contains(r"^(?:[^\s,;|/]+[.:][^\s,;|]+(?:[\s,;|]+|$))+$") & ~_CELL.str.contains("://")
    words = pl.when(is_enumeration | pl.col("is_hosts_line")).then(words).otherwise(words.list.head(1))
    cells = cells.with_columns(cell=words).explode("cell", empty_as_null=True).with_columns(_CELL.fill_null(""))
    cells = cells.filter(~(pl.col("is_hosts_line") & _CELL.str.contains(_OWN_NAMES))).select("line", "cell")
    host = (
        _CELL.str.replace(r"^[a-z]+://(?:[^/?@]*@)?", "")
        .str.replace(r"[/?].*|\^$", "")
        .str.replace(r"^(?:\[(.*)\](?::\d+)?|([^:]*):\d+)$", "${1}${2}")
        .str.strip_prefix("*.")
        .str.strip_chars(".")
    )
    is_whole = _CELL.str.contains(r"^[0-9a-f.:]+/-?[0-9.]*$") & ~_CELL.str.contains(r"^[^:]*[a-f][^:]*$|^[^:]*:\d+/")
    cells = cells.with_columns(cell=pl.when(is_whole).then(_CELL).otherwise(host))
    is_foreign = _CELL.str.len_bytes() != _CELL.str.len_chars()
    foreign = cells.filter(is_foreign, _CELL.str.contains(r"^[^\s.]+\.\S+$"), _CELL.str.len_chars() < 254)[
        "cell"
    ].unique()
    return cells.with_columns(_CELL.replace(foreign, pl.Series(map(_as_on_the_wire, foreign), dtype=pl.String)))


def _as_on_the_wire(name: str) -> str:
    return ".".join(map(punycode, unicodedata.normalize("NFKC", name).split(".")))


def _why_not() -> pl.Expr:
    reasons = {
        RANGE: "is a range; write it as networks, such as 192.0.2.0/24",
        r"^[0-9a-f]{32,128}$": "is a file's hash, which flows do not show",
        r"^[0-9a-f.:]+/-?[0-9.]*$": "is not a network such as 192.0.2.0/24",
        r"^\d+(?:\.\d+){2,}$": "is not a valid address",
        r"^[^@]+@[^@]+$": "is an e-mail address, which flows do not show",
    }
    found = (pl.when(_CELL.str.contains(pattern)).then(pl.lit(reason)) for pattern, reason in reasons.items())
    is_top = pl.when(_CELL.map_batches(is_public_suffix, pl.Boolean))
    return pl.coalesce(*found, is_top.then(pl.lit(_SUFFIX)), pl.lit(NO_INDICATOR))
